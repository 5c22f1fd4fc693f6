/* Whether two profiles differ by more than sampling would cause. docs/overlap.md has the model. */
#pragma once

#include "analysis/overlap.h"

enum noise_verdict {
	NOISE_NOT_SAMPLES, /* not known: a profile does not count what ran, or does not say how */
	NOISE_UNLIKE,	   /* not known: the two count different things */
	NOISE_TOO_THIN,	   /* not known: chance could cost half of the overlap */
	NOISE_NONE,	   /* the counts are exact */
	NOISE_WITHIN,
	NOISE_EXCEEDED,
	NOISE_VERDICTS,
};

/* In percent. The figures are set only if `is_estimated`. */
struct noise {
	enum noise_verdict verdict;
	bool is_estimated;
	/* Of two recordings of one workload, of these sizes: what is usual, and what is the least.
	 */
	double expected_overlap, least_overlap;
	/* The weight by which one profile's sites pass twice the other's, and the most by chance.
	 */
	double lopsided, most_lopsided;
};

/* The comparison must be of two profiles. */
struct noise estimate_noise(const struct comparison *comparison);
