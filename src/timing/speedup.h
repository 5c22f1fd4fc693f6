/* How much faster one command is than another, from pairs of runs. */
#pragma once

#include "base/error.h"

typedef VEC(double) double_vec;

/* In percent: 100 × (the baseline's time / its time − 1), with a 95% interval. */
struct speedup {
	double estimate, low, high;
};

/* Fewer pairs give no interval. */
enum { MIN_PAIRS = 7 };

/* The i-th times of the two were taken in the same round, in random order. */
MUST_CHECK struct error *estimate_speedup(const double_vec *baseline, const double_vec *other,
					  struct speedup *speedup);
/* Whether more than these `pairs` would tell little more. `precision` is a half-width in percent.
 */
bool is_narrow(struct speedup speedup, size_t pairs, double precision);
/* Sorts `values`. */
double median(double_vec *values);
