#include "cli/terminal.h"

#include "base/clock.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define RED "\033[1;31m"
#define YELLOW "\033[1;33m"
#define GREEN "\033[1;32m"
#define CYAN "\033[1;36m"
#define PLAIN "\033[0m"
#define ERASE_LINE "\r\033[K"

static bool is_terminal(FILE *out)
{
	const char *kind = getenv("TERM");
	return isatty(fileno(out)) && !(kind && strcmp(kind, "dumb") == 0);
}

static bool wants_colour(FILE *out)
{
	const char *no_colour = getenv("NO_COLOR");
	return is_terminal(out) && !(no_colour && *no_colour);
}

static void print_line(FILE *out, const char *colour, const char *label, const char *text,
		       size_t repeats)
{
	SCOPED(writer_deinit) struct writer line = {0};
	put_printable(&line, text);
	if (repeats)
		put_format(&line, " (and %zu more like it)", repeats);
	bool coloured = *colour && wants_colour(out);
	(void)fprintf(out, "%s%s%s %s\n", coloured ? colour : "", label, coloured ? PLAIN : "",
		      writer_text(&line));
}

static void print_fix(FILE *out, const struct error *problem)
{
	const char *label = "  fix:";
	for (const char *at = problem->fix; at && *at; label = "      ") {
		size_t length = problem->fix_has_lines ? strcspn(at, "\n") : strlen(at);
		SCOPED(free_pointer) char *line = strndup(at, length);
		print_line(out, GREEN, label, line ? line : at, 0);
		at += length + (at[length] != '\0');
	}
}

/* On standard output, a problem is a line of a report, and has its id. */
static void print_problem(FILE *out, enum severity severity, const struct error *problem)
{
	const char *colour = severity == SEVERITY_ERROR	    ? RED
			     : severity == SEVERITY_WARNING ? YELLOW
							    : CYAN;
	char label[80];
	if (out == stdout)
		(void)snprintf(label, sizeof(label), "%s [%s]:", severity_name(severity),
			       finding_name(problem->id));
	else
		(void)snprintf(label, sizeof(label), "pgokit: %s:", severity_name(severity));
	print_line(out, colour, label, problem->message, problem->repeats);
	print_fix(out, problem);
}

const char *severity_name(enum severity severity)
{
	return severity == SEVERITY_ERROR     ? "error"
	       : severity == SEVERITY_WARNING ? "warning"
					      : "note";
}

const char *verdict_name(enum severity worst)
{
	return worst == SEVERITY_ERROR ? "unusable" : worst == SEVERITY_WARNING ? "weak" : "good";
}

static void print_worst_first(FILE *out, const struct warnings *warnings)
{
	const struct error *warning;
	for (size_t i = 0; (warning = warnings_at(warnings, i)); i++)
		print_problem(out, warning->severity, warning);
}

void print_findings(const struct warnings *findings)
{
	if (findings->list.count > 0)
		putchar('\n');
	print_worst_first(stdout, findings);
}

void print_note(const char *format, ...)
{
	va_list values;
	va_start(values, format);
	char *text;
	if (vasprintf(&text, format, values) >= 0) {
		print_line(stderr, "", "pgokit:", text, 0);
		free(text);
	}
	va_end(values);
}

void print_finding(const struct error *finding)
{
	print_problem(stderr, finding->severity, finding);
}

void print_warnings(const struct warnings *warnings)
{
	print_worst_first(stderr, warnings);
}

static void (*rescuer)(const struct error *error);

void before_failing(void (*rescue)(const struct error *error))
{
	rescuer = rescue;
}

int finish(struct error *error)
{
	if (error && rescuer)
		rescuer(error);
	if (!error && (fflush(stdout) != 0 || ferror(stdout)))
		error = error_from_errno("write", "standard output");
	if (!error)
		return EXIT_DONE;
	print_problem(stderr, SEVERITY_ERROR, error);
	error_destroy(error);
	return EXIT_NOT_DONE;
}

void progress_bar_update(void *bar, const char *label, uint64_t done, uint64_t total)
{
	static const char full[] = "##############################";
	const double delay = 0.5, interval = 0.1;
	struct progress_bar *self = bar;
	double now = clock_seconds();
	if (self->started == 0)
		self->started = now;
	if (now - self->started < delay || now - self->drawn < interval || !is_terminal(stderr))
		return;

	self->drawn = now;
	int width = (int)strlen(full);
	double share = percent(MIN(done, total), total);
	if (total)
		(void)fprintf(stderr, ERASE_LINE "%s [%-*.*s] %3.0f%%", label, width,
			      (int)(share * width / 100), full, share);
	else
		(void)fprintf(stderr, ERASE_LINE "%s: %" PRIu64 " MiB", label, done / MIB);
}

void progress_bar_show_seconds(struct progress_bar *bar, double seconds)
{
	double now = clock_seconds();
	if (seconds < 1 || now - bar->drawn < 0.5 || !is_terminal(stderr))
		return;
	bar->drawn = now;
	(void)fprintf(stderr, ERASE_LINE "  %u:%02u", (unsigned)seconds / 60,
		      (unsigned)seconds % 60);
}

void progress_bar_clear(struct progress_bar *bar)
{
	if (bar->drawn != 0)
		(void)fputs(ERASE_LINE, stderr);
	bar->drawn = 0;
}
