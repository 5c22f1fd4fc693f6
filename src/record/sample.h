#pragma once

#include "recording/format.h"

enum { BRANCH_STACK_DEPTH = 32, MAX_CALL_CHAIN_DEPTH = 127 };

struct recorded_sample {
	uint64_t ip;
	uint64_t period; /* the nanoseconds of user time that it stands for */
	struct perf_branch branches[BRANCH_STACK_DEPTH]; /* newest first */
	size_t branch_count;
	uint64_t callers[MAX_CALL_CHAIN_DEPTH - 1]; /* return addresses, innermost first */
	size_t caller_count;
};
