/* Timing shell commands against each other: in rounds, each of which runs all in a random order. */
#pragma once

#include "timing/child.h"
#include "timing/speedup.h"

enum { DEFAULT_TIME_LIMIT = 50 };

struct expected_run {
	int status;
	double time_limit; /* 0 for none */
};

struct timed_command {
	/* Run one after the other, and timed as one. Each command has as many. */
	const char *const *parts;

	/* If a part ended otherwise than was expected, the command takes no further part. */
	struct error *failure;
	double_vec wall, cpu, unqueued; /* by round; the last is without waits for a processor */
	double first_thread_cpu, all_cpu;
	/* Against the first command. */
	struct speedup speedup, cpu_speedup;
	double median_wall, median_cpu;
};

struct timing {
	VEC(struct timed_command) commands;
	size_t part_count;
	const struct expected_run *expected; /* for each part */
	double time_limit;		     /* MIN_PAIRS rounds are run in any case */
	double precision;		     /* see is_narrow */
	bool survives_failures;		     /* of any but the first command */

	size_t rounds;
	bool is_narrow;
	/* Every command is one thread, so its waits for a processor were others' doing. */
	bool discounts_queueing;
};

MUST_CHECK struct error *time_interleaved(struct runner *runner, struct timing *timing);
void timing_deinit(struct timing *timing);
