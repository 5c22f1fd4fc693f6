/* The boxes of an icicle graph: a profile's heaviest contexts. */
#pragma once

#include "analysis/overview.h"

/* Enough for every function of a large program, and few enough to load at once. */
enum { MAX_BOXES = 100000 };

struct box {
	const struct call_node *node;
	uint64_t total; /* with all that lies below, kept or not */
	size_t parent;	/* its index plus one, or CALL_TREE_ROOT */
};

/* A zeroed one is ready for use. */
struct icicle {
	struct call_tree tree;
	VEC(struct box) boxes; /* from the heaviest down, and a parent before its children */
	size_t contexts;       /* that ran, of which `boxes` are the first */
};

/* A kind without contexts gets a box for each function. */
MUST_CHECK struct error *icicle_make(struct icicle *icicle, const struct profile *profile,
				     const struct overview *overview);
void icicle_deinit(struct icicle *icicle);
