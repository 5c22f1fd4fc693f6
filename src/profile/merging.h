/* The arithmetic of merging, which is the same for every kind, and what a merge has to report. */
#pragma once

#include "base/error.h"
#include "base/string_pool.h"

#include <math.h>

/* A fraction above zero. */
struct weight {
	uint64_t numerator, denominator;
};

/* A function whose versions could not be added up. */
struct conflict {
	const char *function;
	const char *outcome; /* the cause, and what was kept and what dropped */
};

/* One thread's. A zeroed one is ready for use. */
struct merging {
	bool saturated;
	/* Of the counts scaled by a fraction: their exact sum, and what rounding moved. */
	double scaled, rounded_away;
	struct string_pool texts;
	VEC(struct conflict) conflicts;
};

static inline uint64_t common_divisor(uint64_t a, uint64_t b)
{
	while (b != 0) {
		uint64_t rest = a % b;
		a = b;
		b = rest;
	}
	return a;
}

static inline uint64_t at_most(struct merging *merging, __uint128_t count, uint64_t maximum)
{
	merging->saturated |= count > maximum;
	return count > maximum ? maximum : (uint64_t)count;
}

/* Rounds to the nearest, but what ran never becomes 0. `maximum` is the format's largest count. */
static inline uint64_t weigh(struct merging *merging, uint64_t count, struct weight weight,
			     uint64_t maximum)
{
	__uint128_t product = (__uint128_t)count * weight.numerator;
	if (weight.denominator != 1 && count > 0) {
		double exact = (double)product / (double)weight.denominator;
		product = MAX((product + weight.denominator / 2) / weight.denominator, 1);
		merging->scaled += exact;
		merging->rounded_away += fabs((double)product - exact);
	}
	return at_most(merging, product, maximum);
}

static inline uint64_t add_counts_up_to(struct merging *merging, uint64_t a, uint64_t b,
					uint64_t maximum)
{
	uint64_t sum;
	if (LIKELY(!__builtin_add_overflow(a, b, &sum) && sum <= maximum))
		return sum;
	merging->saturated = true;
	return maximum;
}

MUST_CHECK PRINTF_LIKE(3) struct error *report_conflict(struct merging *merging,
							const char *function,
							const char *outcome_format, ...);
/* Each text completes "the file is ...", as in "an IR profile". The caller names the files. */
RETURNS_ERROR struct error *unlike_profiles(const char *into_is, const char *from_is);
void merging_deinit(struct merging *merging);
