/*
 * fail_allocations BINARY FORMAT WORKERS CONTEXTS OUTPUT RECORDING...
 *
 * Converts once for each allocation that a conversion makes, failing that one. Every run must give
 * the usual result, or a lack of memory and no output, and must leave no memory or file open.
 * The linker's --wrap leads the library's calls here. Prints the number of runs.
 *
 * CONTEXTS is "usual", or names options of `pgokit convert`, such as "full-contexts,trim-cold".
 * If BINARY is "merge", the files are profiles, which are compared and merged instead; if it is
 * "report", they are reported on.
 */
#include "analysis/loss.h"
#include "analysis/merge.h"
#include "convert/convert.h"
#include "report/report.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_DESCRIPTOR = 64 };

static atomic_long calls, live;
static long failing_call; /* from 1; 0 for none */

static bool may_allocate(void)
{
	if (++calls != failing_call)
		return true;
	errno = ENOMEM;
	return false;
}

static void *counted(void *memory)
{
	live += memory != NULL;
	return memory;
}

// NOLINTBEGIN(bugprone-reserved-identifier)
#define WRAP(name) __typeof__(name) __real_##name, __wrap_##name
WRAP(malloc);
WRAP(calloc);
WRAP(realloc);
WRAP(free);
WRAP(strdup);
WRAP(strndup);
WRAP(asprintf);
WRAP(vasprintf);
WRAP(pthread_create);

void *__wrap_malloc(size_t size)
{
	return may_allocate() ? counted(__real_malloc(size)) : NULL;
}

void *__wrap_calloc(size_t count, size_t size)
{
	return may_allocate() ? counted(__real_calloc(count, size)) : NULL;
}

void *__wrap_realloc(void *old, size_t size)
{
	if (!old)
		return __wrap_malloc(size);
	return may_allocate() ? __real_realloc(old, size) : NULL;
}

void __wrap_free(void *memory)
{
	live -= memory != NULL;
	__real_free(memory);
}

char *__wrap_strdup(const char *text)
{
	return may_allocate() ? counted(__real_strdup(text)) : NULL;
}

char *__wrap_strndup(const char *text, size_t length)
{
	return may_allocate() ? counted(__real_strndup(text, length)) : NULL;
}

int __wrap_vasprintf(char **text, const char *format, va_list values)
{
	int length = may_allocate() ? __real_vasprintf(text, format, values) : -1;
	live += length >= 0;
	return length;
}

int __wrap_asprintf(char **text, const char *format, ...)
{
	va_list values;
	va_start(values, format);
	int length = __wrap_vasprintf(text, format, values);
	va_end(values);
	return length;
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			  void *(*start)(void *), void *argument)
{
	return may_allocate() ? __real_pthread_create(thread, attributes, start, argument) : EAGAIN;
}
// NOLINTEND(bugprone-reserved-identifier)

struct outcome {
	const char *error; /* its id, or "" */
	uint64_t output;   /* a hash, or 0 for no file */
	size_t warnings;
};

static uint64_t take_output(const char *path)
{
	FILE *file = fopen(path, "rb");
	if (!file)
		return 0;
	uint64_t hash = 1;
	for (int byte; (byte = getc(file)) != EOF;)
		hash = hash_mix(hash, (uint64_t)byte);
	(void)fclose(file);
	unlink(path);
	return hash;
}

static int count_descriptors(void)
{
	int count = 0;
	for (int fd = 0; fd < MAX_DESCRIPTOR; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

static void check(bool condition, const char *problem, const struct outcome *outcome)
{
	if (condition)
		return;
	(void)fprintf(stderr, "failing allocation %ld: %s (error '%s')\n", failing_call, problem,
		      outcome->error);
	exit(1);
}

static struct error *compare_and_merge(const struct convert_options *options,
				       struct warnings *warnings)
{
	SCOPED(comparison_deinit) struct comparison comparison = {0};
	SCOPED(loss_deinit) struct loss loss = {0};
	TRY(compare_profiles(&comparison, options->recordings, 2, warnings));
	TRY(explain_loss(&loss, &comparison));

	SCOPED(merge_inputs_deinit) struct merge_inputs inputs = {0};
	SCOPED(merge_report_deinit) struct merge_report report = {0};
	for (size_t i = 0; i < options->recording_count; i++)
		TRY(merge_inputs_add(&inputs, options->recordings[i], (struct weight){i + 1, 1}));
	return merge(&inputs,
		     &(struct merge_options){.output = options->output,
					     .format = *options->format ? options->format : NULL,
					     .workers = options->workers,
					     .keep_going = true},
		     &report);
}

static struct error *report_on(const struct convert_options *options)
{
	struct report_options request = {.output = options->output};
	for (size_t i = 0; i < MIN(options->recording_count, MAX_REPORTED_PROFILES); i++)
		request.paths[request.count++] = options->recordings[i];
	SCOPED(report_deinit) struct report report = {0};
	return write_report(&request, &report);
}

static struct error *work(const struct convert_options *options, struct convert_report *report)
{
	if (strcmp(options->binaries[0], "merge") == 0)
		return compare_and_merge(options, &report->warnings);
	if (strcmp(options->binaries[0], "report") == 0)
		return report_on(options);
	return convert(options, report);
}

static struct outcome run(const struct convert_options *options)
{
	int descriptors = count_descriptors();
	struct convert_report report = {0};
	calls = 0;
	struct error *error = work(options, &report);
	struct outcome outcome = {error ? finding_name(error->id) : "",
				  take_output(options->output), report.warnings.list.count};
	/* Without memory, a page may keep a name mangled or lack a remedy. */
	if (strcmp(options->binaries[0], "report") == 0)
		outcome.output = outcome.output != 0;
	error_destroy(error);
	convert_report_deinit(&report);
	check(live == 0, "memory is leaked", &outcome);
	check(count_descriptors() == descriptors, "a file is left open", &outcome);
	return outcome;
}

int main(int count, char **words)
{
	if (count < 7)
		return 2;
	struct convert_options options = {
		.binaries = (const char *const *)words + 1,
		.binary_count = 1,
		.ip_samples = strstr(words[4], "ip-samples"),
		.original = strstr(words[4], "original"),
		.second_output = strcmp(words[2], "propeller") == 0 ? "/dev/null" : NULL,
		.format = words[2],
		.workers = strtoul(words[3], NULL, 10),
		.output = words[5],
		.recordings = (const char *const *)words + 6,
		.recording_count = (size_t)count - 6,
		.symbol_list = strcmp(words[2], "llvm") == 0,
		.ignore_probes = strstr(words[4], "ignore-probes"),
		.trim_cold = strstr(words[4], "trim-cold"),
		.contexts = DEFAULT_CONTEXT_OPTIONS,
	};
	options.contexts.ignore_chains = strstr(words[4], "ignore-call-chains");
	options.contexts.no_preinliner = strstr(words[4], "no-preinliner");
	options.contexts.full = strstr(words[4], "full-contexts");
	struct outcome usual = run(&options);
	while (calls >= failing_call) {
		failing_call++;
		struct outcome outcome = run(&options);
		if (strcmp(outcome.error, finding_name(FINDING_OUT_OF_MEMORY)) == 0)
			check(!outcome.output, "there is an output", &outcome);
		else
			check(strcmp(outcome.error, usual.error) == 0 &&
				      outcome.output == usual.output &&
				      outcome.warnings == usual.warnings,
			      "the result differs", &outcome);
	}
	printf("%ld %s\n", failing_call, usual.error);
	return 0;
}
