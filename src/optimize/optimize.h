/* From a source tree to a program that is proved faster. docs/optimize.md has the rules. */
#pragma once

#include "optimize/routes.h"

struct candidate {
	const char *name;
	const struct candidate *base; /* what a post-link route was built on */
	bool is_wanted;
	struct error *failure; /* why it was left out, or what went wrong */

	struct recipe recipe;
	struct build build;
	struct applied applied;
	bool is_timed;
	struct speedup speedup;
};

/* Set the project's first two fields, and zero the rest. */
struct optimization {
	struct project project;
	struct candidate baseline, candidates[ROUTES];
	struct layout_base layout;
	struct error *cannot_record;

	/* The fastest in the timing of all. Its `speedup` is from a later timing of its own. */
	const struct candidate *winner;
	/* The winner if that is surely faster, and else the baseline. */
	const struct candidate *best;
	size_t rounds;
	bool discounts_queueing;
};

/* Refuses a list with a name that is no route's. */
MUST_CHECK struct error *check_route_names(const char *names);
/* The candidates tell what became of each route, even after a failure. */
MUST_CHECK struct error *optimize(struct optimization *run);
/* Such as "bolt on instrumented". */
const char *candidate_title(struct project *project, const struct candidate *candidate);
void optimization_deinit(struct optimization *run);
