#include "record/with_perf.h"

#include "advice/command_line.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MILLISECONDS_PER_SECOND = 1000 };

void perf_command_deinit(struct perf_command *command)
{
	vec_each(word, &command->words)
		free(*word);
	vec_deinit(&command->words);
}

PRINTF_LIKE(2) static bool add(struct perf_command *command, const char *format, ...)
{
	if (!vec_reserve(&command->words, 2))
		return false;
	va_list values;
	va_start(values, format);
	bool has_room = vasprintf(&command->words.items[command->words.count], format, values) >= 0;
	va_end(values);
	command->words.count += has_room;
	command->words.items[command->words.count] = NULL;
	return has_room;
}

/* `words` ends with NULL, or is that. */
static bool add_all(struct perf_command *command, const char *const *words)
{
	for (; words && *words; words++)
		if (!add(command, "%s", *words))
			return false;
	return true;
}

static struct error *add_options(struct perf_command *command, const char *form, uint64_t period,
				 const struct record_options *options)
{
	bool is_period = false;
	for (const char *word = form; !starts_with(word, "-- "); word += strcspn(word, " ") + 1) {
		if (is_period)
			TRY_ALLOC(add(command, "%" PRIu64, period));
		else
			TRY_ALLOC(add(command, "%.*s", (int)strcspn(word, " "), word));
		is_period = period && starts_with(word, "-c ");
	}
	if (options->call_chains)
		TRY_ALLOC(add(command, "--call-graph=fp"));
	if (options->duration && options->command)
		TRY_ALLOC(add(command, "--delay=0-%" PRIu64,
			      options->duration * MILLISECONDS_PER_SECOND));
	return NULL;
}

static struct error *add_subject(struct perf_command *command, const char *output,
				 const struct record_options *options)
{
	TRY_ALLOC(add(command, "-o") && add(command, "%s", output));
	if (options->command) {
		TRY_ALLOC(add(command, "--"));
		for (char **word = options->command; *word; word++)
			TRY_ALLOC(add(command, "%s", *word));
		return NULL;
	}
	TRY_ALLOC(add(command, "-p") && add(command, "%d", options->pid));
	if (options->duration)
		TRY_ALLOC(add(command, "--") && add(command, "sleep") &&
			  add(command, "%" PRIu64, options->duration));
	return NULL;
}

/* Gives an errno. */
static int run_silently(char **words, int *status)
{
	posix_spawn_file_actions_t actions;
	int failure = posix_spawn_file_actions_init(&actions);
	if (failure)
		return failure;
	for (int fd = STDIN_FILENO; !failure && fd <= STDERR_FILENO; fd++)
		failure = posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
	/* Where SIGCHLD is ignored, the kernel drops exit statuses. */
	struct sigaction old;
	sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &old);
	pid_t pid;
	if (!failure)
		failure = posix_spawnp(&pid, words[0], &actions, NULL, words, environ);
	if (!failure && waitpid(pid, status, 0) < 0)
		failure = errno;
	sigaction(SIGCHLD, &old, NULL);
	posix_spawn_file_actions_destroy(&actions);
	return failure;
}

static struct error *cannot_run_perf(int failure)
{
	return error_fix(error_new(FINDING_PERF_FAILED, "cannot run perf: %s", strerror(failure)),
			 "install it (Debian: linux-perf), or use --software");
}

static struct error *try_out(const char *form, uint64_t period, const char *const *extra,
			     const struct record_options *options)
{
	SCOPED(perf_command_deinit) struct perf_command trial = {0};
	TRY(add_options(&trial, form, period, options));
	TRY_ALLOC(add_all(&trial, extra));
	TRY(add_subject(&trial, "-",
			&(struct record_options){.command = (char *[]){"true", NULL}}));
	int status = 0, failure = run_silently(trial.words.items, &status);
	if (failure)
		return cannot_run_perf(failure);
	if (status == 0)
		return NULL;
	return error_fix(error_new(FINDING_PERF_FAILED, "a trial run of `%s` failed", form),
			 "run it to see perf's reason, and `pgokit doctor`; or use --software");
}

/* Converters give all samples one weight, but under -F the kernel varies the period. */
static uint64_t period_for(uint64_t events_per_second, const struct record_options *options)
{
	return options->frequency && events_per_second
		       ? prime_from(MAX((double)events_per_second / (double)options->frequency,
					(double)TINY_PERIOD))
		       : 0;
}

struct error *perf_command_prepare(struct perf_command *command, const char *form,
				   uint64_t events_per_second, const char *output,
				   const struct record_options *options)
{
	uint64_t period = period_for(events_per_second, options);
	TRY(try_out(form, period, NULL, options));
	TRY(add_options(command, form, period, options));
	return add_subject(command, output, options);
}

struct error *perf_command_prepare_pipe(struct perf_command *command, const char *form,
					uint64_t events_per_second,
					const struct record_options *options)
{
	const struct record_options sampling = {.call_chains = options->call_chains};
	uint64_t period = period_for(events_per_second, options);
	/* A pipe has no table of build ids. Linux before 5.12 cannot put them in the mappings. */
	static const char *const wanted[] = {"--buildid-mmap", "--no-bpf-event", NULL};
	const char *const *extra = wanted;
	struct error *error = try_out(form, period, extra, &sampling);
	if (error) {
		error_destroy(error);
		TRY(try_out(form, period, ++extra, &sampling));
	}
	TRY(add_options(command, form, period, &sampling));
	TRY_ALLOC(add_all(command, extra) && add(command, "-o") && add(command, "-"));
	return NULL;
}

struct error *perf_command_attach(struct perf_command *command, pid_t pid, int control)
{
	TRY_ALLOC(add(command, "--control=fd:%d,%d", control, control) && add(command, "-p") &&
		  add(command, "%d", pid));
	return NULL;
}

struct error *perf_command_run(const struct perf_command *command)
{
	execvp(command->words.items[0], command->words.items);
	return cannot_run_perf(errno);
}
