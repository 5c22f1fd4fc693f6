/*
 * call_library [FIELD=VALUE...] FUNCTION ARGUMENT...
 *
 * Makes one call of the shared library, and prints its result and findings, with tabs between
 * fields. The functions are `convert BINARY FORMAT OUTPUT RECORDING...`, `open PATH`,
 * `merge OUTPUT INPUT...` and `overlap A B`. An argument "null" is NULL. Without any FIELD the
 * options are NULL. `size` stands for a program of another release, and `later` fills the last
 * field of such a program's struct.
 */
#include <inttypes.h>
#include <pgokit/pgokit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_WEIGHTS = 8 };

struct fields {
	char **words;
	int count;
};

static const char *text(struct fields fields, const char *name)
{
	size_t length = strlen(name);
	for (int i = 0; i < fields.count; i++)
		if (strncmp(fields.words[i], name, length) == 0 && fields.words[i][length] == '=')
			return fields.words[i] + length + 1;
	return NULL;
}

static uint64_t number(struct fields fields, const char *name)
{
	const char *value = text(fields, name);
	return value ? strtoull(value, NULL, 0) : 0;
}

/* A copy in just as many bytes as it claims, so that a sanitizer sees any read beyond them. */
static void *resized(struct fields fields, const void *options, size_t our_size)
{
	if (fields.count == 0)
		return NULL;
	size_t size = text(fields, "size") ? number(fields, "size") : our_size;
	char *copy = calloc(1, size < sizeof(size) ? sizeof(size) : size);
	if (!copy)
		abort();
	memcpy(copy, options, size < our_size ? size : our_size);
	memcpy(copy, &size, sizeof(size));
	if (size > our_size)
		copy[size - 1] = (char)number(fields, "later");
	return copy;
}

struct call {
	struct fields fields;
	const char *const *arguments;
	size_t count;
	void *options;
	struct pgokit_findings *findings;
};

static struct pgokit_error *call_convert(struct call *call)
{
	struct pgokit_convert_options options = {
		.flags = number(call->fields, "flags"),
		.jobs = number(call->fields, "jobs"),
		.pid = number(call->fields, "pid"),
		.gcc_version = number(call->fields, "gcc_version"),
		.debug_file = text(call->fields, "debug_file"),
		.debug_dir = text(call->fields, "debug_dir"),
		.original = text(call->fields, "original"),
		.linker = text(call->fields, "linker"),
	};
	call->options = resized(call->fields, &options, sizeof(options));
	return pgokit_convert(call->arguments[0], call->arguments + 3, call->count - 3,
			      call->arguments[1], call->arguments[2], call->options,
			      call->findings);
}

static struct pgokit_error *call_open(struct call *call)
{
	struct pgokit_open_options options = {.binary = text(call->fields, "binary")};
	call->options = resized(call->fields, &options, sizeof(options));
	struct pgokit_profile *profile;
	struct pgokit_error *error =
		pgokit_profile_open(call->arguments[0], &profile, call->options, call->findings);
	if (profile)
		printf("profile\t%s\t%" PRIu64 "\n", pgokit_profile_format(profile),
		       pgokit_profile_total(profile));
	const struct pgokit_function *function;
	for (size_t i = 0; profile && (function = pgokit_profile_function_at(profile, i)); i++)
		printf("function\t%s\t%" PRIu64 "\t%" PRIu64 "\n", pgokit_function_name(function),
		       pgokit_function_hash(function), pgokit_function_total(function));
	pgokit_profile_close(profile);
	return error;
}

static struct pgokit_error *call_merge(struct call *call)
{
	uint64_t weights[MAX_WEIGHTS] = {0};
	const char *digits = text(call->fields, "weights");
	for (size_t i = 0; digits && i < MAX_WEIGHTS && digits[i]; i++)
		weights[i] = (uint64_t)(digits[i] - '0');
	struct pgokit_merge_options options = {
		.flags = number(call->fields, "flags"),
		.jobs = number(call->fields, "jobs"),
		.format = text(call->fields, "format"),
		.weights = digits ? weights : NULL,
		.llvm_version = number(call->fields, "llvm_version"),
		.gcc_version = number(call->fields, "gcc_version"),
		.binary = text(call->fields, "binary"),
	};
	call->options = resized(call->fields, &options, sizeof(options));
	return pgokit_merge(call->arguments + 1, call->count - 1, call->arguments[0], call->options,
			    call->findings);
}

static struct pgokit_error *call_overlap(struct call *call)
{
	struct pgokit_overlap_options options = {.flags = number(call->fields, "flags"),
						 .binary = text(call->fields, "binary")};
	call->options = resized(call->fields, &options, sizeof(options));
	double percent;
	struct pgokit_error *error = pgokit_overlap(call->arguments[0], call->arguments[1],
						    &percent, call->options, call->findings);
	printf("overlap\t%g\n", percent);
	return error;
}

static void print_error(const char *role, const struct pgokit_error *error)
{
	static const char *const severities[] = {"note", "warning", "error"};
	printf("%s\t%s\t%s\t%s\t%s\n", role, pgokit_error_id(error),
	       severities[pgokit_error_severity(error)], pgokit_error_message(error),
	       pgokit_error_fix(error) ? "has a fix" : "");
}

int main(int count, char **words)
{
	int at = 1;
	while (at < count && strchr(words[at], '='))
		at++;
	if (at == count)
		return 2;
	const char *function = words[at];
	for (int i = at + 1; i < count; i++)
		if (strcmp(words[i], "null") == 0)
			words[i] = NULL;

	struct call call = {{words + 1, at - 1},
			    (const char *const *)words + at + 1,
			    (size_t)(count - at - 1),
			    .findings = pgokit_findings_create()};
	struct pgokit_error *error = strcmp(function, "convert") == 0 ? call_convert(&call)
				     : strcmp(function, "open") == 0  ? call_open(&call)
				     : strcmp(function, "merge") == 0 ? call_merge(&call)
								      : call_overlap(&call);
	if (error)
		print_error("error", error);
	const struct pgokit_error *finding;
	for (size_t i = 0; (finding = pgokit_findings_at(call.findings, i)); i++)
		print_error("finding", finding);
	pgokit_error_destroy(error);
	pgokit_findings_destroy(call.findings);
	free(call.options);
	return 0;
}
