/*
 * How alike profiles are: the sum over sites of min(a/A, b/B), where a and b are a site's counts,
 * and A and B the totals. Every share here is in percent.
 */
#pragma once

#include "analysis/weights.h"

/* The matrix grows with its square. */
enum { MAX_COMPARED_PROFILES = 1024 };

/* A zeroed one is ready for use. */
struct comparison {
	bool by_function; /* even where the sites could be compared */
	struct profiled_binary binary;
	VEC(struct weights) profiles;
	VEC(double) matrix;
	struct string_pool names;
};

/* Reads the profiles one at a time, and fills the matrix. */
MUST_CHECK struct error *compare_profiles(struct comparison *comparison, const char *const *paths,
					  size_t count, struct warnings *warnings);
/* Refuses a binary that none of them needs. */
MUST_CHECK struct error *check_binary_was_used(const struct comparison *comparison);
void comparison_deinit(struct comparison *comparison);

static inline double overlap_of(const struct comparison *comparison, size_t a, size_t b)
{
	return comparison->matrix.items[a * comparison->profiles.count + b];
}

/* Whether a site of the one means nothing in the other, or the user said so. */
bool compares_by_function(const struct comparison *comparison, size_t a, size_t b);

/*
 * Splits the profiles into groups within which every two overlap by `minimum` or more, joining the
 * most alike first. Gives each profile the index of its group's first.
 */
MUST_CHECK struct error *group_profiles(const struct comparison *comparison, double minimum,
					number_vec *groups);

double round_overlap(double percent);
/* `shared_by_function` is NULL, or gets the part of each function of `a`. */
double overlap_of_sites(const site_vec *a, const site_vec *b, double *shared_by_function);
