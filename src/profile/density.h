/*
 * Profile density, as llvm-profgen defines it. A function's density is its mean count for each line
 * or probe, those of its inlinees included. The profile's is the least among the densest functions
 * that make up 99% of the counts.
 */
#pragma once

#include "profile/summary.h"

/* Below this, llvm-profgen asks for more samples, in proportion. */
enum { WANTED_DENSITY = 50 };

struct function_density {
	uint64_t count, sites;
};

typedef VEC(struct function_density) density_vec;

/* Reorders `functions`. Gives 0 if nothing ran. */
double profile_density(density_vec *functions);
/* To one decimal, and down, so that one that falls short does not look like enough. */
double shown_density(double density);
/* Rounds an estimate up, to a whole number of at most two digits that are not 0. */
double round_up_estimate(double factor);
