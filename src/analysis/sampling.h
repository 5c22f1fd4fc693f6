/* How a profile's counts came about, as far as the file shows. */
#pragma once

#include "profile/profile.h"

enum sampling_method {
	SAMPLING_UNKNOWN,
	SAMPLING_NONE,	       /* the counts are exact */
	SAMPLING_PLAIN,	       /* a sample adds to one site */
	SAMPLING_BRANCHES,     /* a branch stack adds to each branch or line that it passes */
	SAMPLING_INSTRUCTIONS, /* the same, once for each instruction of a site */
};

enum { SMALLEST_COUNTS = 3 };

/* Starts zeroed, but for `method`. */
struct sampling {
	enum sampling_method method;
	double total;
	size_t sites, smallest_sites; /* all, and those with the smallest count */
	uint64_t common_factor;
	uint64_t smallest[SMALLEST_COUNTS]; /* different ones, ascending; 0 if there are fewer */
};

enum sampling_method find_sampling_method(const struct profile *profile,
					  const struct profile_facts *facts);
/* `count` is not 0. */
void sampling_add(struct sampling *sampling, uint64_t count);
/* The share of the total, from 0 to 1, that one hit adds to a site, after any period or weight. */
double share_of_one_hit(const struct sampling *sampling);
/* The share of the sites that have a single hit. */
double share_of_lone_hits(const struct sampling *sampling);
