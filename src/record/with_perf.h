/* Leaving a recording to `perf record`, on a machine with branch hardware. */
#pragma once

#include "record/record.h"

struct perf_command {
	VEC(char *) words; /* ends with NULL */
};

/*
 * Makes the command for `options` from one of the form "perf record OPTIONS -- COMMAND", and checks
 * in a trial run that perf takes it. A frequency becomes a period, by `events_per_second`.
 */
MUST_CHECK struct error *perf_command_prepare(struct perf_command *command, const char *form,
					      uint64_t events_per_second, const char *output,
					      const struct record_options *options);
/*
 * The same for one that writes to standard output, and that perf_command_attach completes. It takes
 * commands, and answers them, on the socket `control`.
 */
MUST_CHECK struct error *perf_command_prepare_pipe(struct perf_command *command, const char *form,
						   uint64_t events_per_second,
						   const struct record_options *options);
MUST_CHECK struct error *perf_command_attach(struct perf_command *command, pid_t pid, int control);
/* Replaces this process, and so returns only on failure. */
RETURNS_ERROR struct error *perf_command_run(const struct perf_command *command);
void perf_command_deinit(struct perf_command *command);
