/* What a sampled event counts, which decides what its samples say about the code. */
#pragma once

#include "base/common.h"

/* The numbers are stored. */
enum measure {
	MEASURE_NONE, /* there is no event, or there are unlike ones */
	MEASURE_BRANCHES,
	MEASURE_INSTRUCTIONS,
	MEASURE_CYCLES,
	MEASURE_TIME,
	MEASURE_UNKNOWN,
	/* Misses, faults and the like. They show where those happen, not how often code runs. */
	MEASURE_INCIDENTS,
	MEASURES,
};

/* Goes by the words that perf and the processors' makers use. */
enum measure measure_of_name(const char *name);

/* Periods add up only if they count the same thing. */
static inline enum measure common_measure(enum measure a, enum measure b)
{
	return a == b ? a : MEASURE_NONE;
}
