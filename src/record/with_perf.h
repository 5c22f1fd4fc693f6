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
/* Replaces this process, and so returns only on failure. */
RETURNS_ERROR struct error *perf_command_run(const struct perf_command *command);
void perf_command_deinit(struct perf_command *command);
