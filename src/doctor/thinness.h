/* Whether a profile has counts enough. */
#pragma once

#include "analysis/overview.h"

enum thickness_measure { BY_DENSITY, BY_SAMPLES, BY_BRANCHES, BY_EXECUTIONS };

/* Starts zeroed, and stays so for a profile whose counts say nothing of the run's length. */
struct thickness {
	enum thickness_measure measure;
	double value, wanted;
	bool can_merge;	  /* its kind can be added up */
	bool is_weighted; /* and `value` is what it was before */
};

/* The profile is not empty. */
MUST_CHECK struct error *measure_thickness(struct thickness *thickness,
					   const struct profile *profile,
					   const struct overview *overview);
MUST_CHECK struct error *warn_of_thinness(const struct thickness *thickness,
					  struct warnings *findings);
