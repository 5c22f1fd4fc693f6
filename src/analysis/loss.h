/* Why two profiles overlap by less than 100%. */
#pragma once

#include "analysis/overlap.h"

enum loss_cause {
	LOSS_SHIFTED,	   /* the function ran in both, in other proportions */
	LOSS_ONLY_HERE,	   /* it ran in one profile only */
	LOSS_HASH_CHANGED, /* the other profile has it in another shape */
	LOSS_RENAMED,	   /* in the same shape, under a name that a rebuild changed */
	LOSS_CAUSES,
	/* Parts of LOSS_SHIFTED, which are told apart only for .iprof files. */
	LOSS_MOVED = LOSS_CAUSES, /* the same counts, at other offsets */
	LOSS_INLINED,		  /* the same counts, under other callers */
	LOSS_UNPAIRED, /* changed code that has no counterpart, so the cause is not known */
	ALL_LOSS_CAUSES,
};

struct culprit {
	uint64_t key;
	const char *name;
	enum loss_cause cause;
	double parts[ALL_LOSS_CAUSES]; /* of `loss`; `cause` is that of the largest */
	double shares[2];	       /* of each profile */
	double loss; /* the mean of what it costs the two, so that all add up to the whole */
};

/* A zeroed one is ready for use. It borrows the comparison's names. */
struct loss {
	/* For each profile, these and the overlap add up to 100. */
	double shares[ALL_LOSS_CAUSES][2];
	/* What the overlap would be if nothing had been renamed. */
	double overlap_ignoring_renames;
	/* If builds could be compared: what it would be, had both been of one build. */
	bool has_compared_builds;
	double overlap_ignoring_builds;
	MAP(struct culprit) culprits; /* from the costliest down */
};

/* Of two profiles. What the builds of two .iprof files explain does not count as shifted. */
MUST_CHECK struct error *explain_loss(struct loss *loss, const struct comparison *comparison);
void loss_deinit(struct loss *loss);
