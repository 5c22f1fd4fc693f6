#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

static const struct error no_memory = {
	.id = FINDING_OUT_OF_MEMORY,
	.message = "out of memory",
	.fix = "free some memory, or use fewer threads (-j)",
};

struct error *error_no_memory(void)
{
	return (struct error *)&no_memory;
}

__attribute__((format(printf, 1, 0))) static char *format_text(const char *format, va_list values)
{
	char *text;
	return vasprintf(&text, format, values) < 0 ? NULL : text;
}

struct error *error_new(enum finding_id id, const char *format, ...)
{
	va_list values;
	va_start(values, format);
	char *message = format_text(format, values);
	va_end(values);

	struct error *error = message ? malloc(sizeof(*error)) : NULL;
	if (!error) {
		free(message);
		return error_no_memory();
	}
	*error = (struct error){.id = id, .message = message};
	return error;
}

static const char *remedy_for(int number)
{
	switch (number) {
	case ENOENT:
	case ENOTDIR:
	case EISDIR:
		return "check the path";
	case EACCES:
	case EPERM:
		return "check the owner and permissions (what `sudo perf record` writes belongs to "
		       "root)";
	case ENOSPC:
	case EDQUOT:
		return "free some space, or write to another disk";
	case EFBIG:
		return "raise the file size limit (ulimit -f), or write to another disk";
	case EROFS:
		return "write to another folder";
	case EMFILE:
		return "raise the limit on open files (ulimit -n)";
	default:
		return NULL;
	}
}

struct error *error_from_errno(const char *action, const char *path)
{
	int number = errno;
	if (number == ENOMEM)
		return error_no_memory();

	char buffer[128];
	const char *remedy = remedy_for(number);
	struct error *error = error_new(FINDING_IO, "cannot %s %s: %s", action, path,
					strerror_r(number, buffer, sizeof(buffer)));
	return remedy ? error_fix(error, "%s", remedy) : error;
}

struct error *error_fix(struct error *error, const char *format, ...)
{
	if (error == &no_memory)
		return error;

	va_list values;
	va_start(values, format);
	char *fix = format_text(format, values);
	va_end(values);

	free(error->fix);
	error->fix = fix;
	return error;
}

struct error *with_severity(enum severity severity, struct error *error)
{
	if (error != &no_memory)
		error->severity = severity;
	return error;
}

struct error *error_at(struct error *error, const char *format, ...)
{
	if (!error || error == &no_memory)
		return error;

	va_list values;
	va_start(values, format);
	char *place = format_text(format, values);
	va_end(values);

	char *message;
	if (place && asprintf(&message, "%s: %s", place, error->message) >= 0) {
		free(error->message);
		error->message = message;
	}
	free(place);
	return error;
}

struct error *error_in_file(struct error *error, const char *path)
{
	return error && error->id != FINDING_IO ? error_at(error, "%s", path) : error;
}

void error_destroy(struct error *error)
{
	if (!error || error == &no_memory)
		return;
	free(error->message);
	free(error->fix);
	free(error);
}

struct error *error_fix_damage(struct error *error, const char *fix)
{
	return error_is_damage(error) && !error->fix ? error_fix(error, "%s", fix) : error;
}

bool error_is_damage(const struct error *error)
{
	return error && error->id == FINDING_DAMAGED;
}

struct error *warn(struct warnings *warnings, struct error *warning)
{
	vec_each(earlier, &warnings->list) {
		if ((*earlier)->id == warning->id) {
			bool is_worse = warning->severity > (*earlier)->severity;
			struct error *kept = is_worse ? warning : *earlier;
			kept->repeats = (*earlier)->repeats + 1 + warning->repeats;
			error_destroy(is_worse ? *earlier : warning);
			*earlier = kept;
			return NULL;
		}
	}
	if (warning != &no_memory && vec_push(&warnings->list, warning))
		return NULL;
	error_destroy(warning);
	return error_no_memory();
}

struct error *warnings_absorb(struct warnings *warnings, struct warnings *more)
{
	struct error *error = NULL;
	vec_each(warning, &more->list)
		error = first_error(error, warn(warnings, *warning));
	vec_deinit(&more->list);
	return error;
}

/* The list is short: it has each id once. */
const struct error *warnings_at(const struct warnings *warnings, size_t index)
{
	for (int severity = SEVERITY_ERROR; severity >= SEVERITY_NOTE; severity--)
		vec_each(warning, &warnings->list)
			if ((*warning)->severity == severity && index-- == 0)
				return *warning;
	return NULL;
}

enum severity warnings_worst(const struct warnings *warnings)
{
	enum severity worst = SEVERITY_NOTE;
	vec_each(warning, &warnings->list)
		worst = MAX(worst, (*warning)->severity);
	return worst;
}

void warnings_deinit(struct warnings *warnings)
{
	vec_each(warning, &warnings->list)
		error_destroy(*warning);
	vec_deinit(&warnings->list);
}
