/*
 * The counts of a function and of the calls inlined in it. It is much smaller than a
 * struct function_samples, which matters since most counts are repeated for each inlined callee.
 */
#pragma once

#include "base/error.h"

/* In a count's target: a call of a tail, whose own counts are to take its place. */
#define TAIL_TARGET (UINT32_C(1) << 31)

/* A location is as in the file: a line above a discriminator. Names are numbers from 1. */
struct tree_count {
	uint64_t key; /* a location, above the target of a call or 0 for the line itself */
	uint64_t count;
};

static inline uint64_t tree_key(uint32_t location, uint32_t name)
{
	return (uint64_t)location << 32 | name;
}

static inline uint32_t key_location(uint64_t key)
{
	return (uint32_t)(key >> 32);
}

static inline uint32_t key_name(uint64_t key)
{
	return (uint32_t)key;
}

struct tree_node {
	uint32_t name, location; /* of the call */
	uint32_t first_count, end_count;
	uint32_t first_child, next_sibling; /* or 0 */
};

/* Node 0 is the function itself, and a caller comes before its callees. */
struct count_tree {
	VEC(struct tree_node) nodes;
	VEC(struct tree_count) counts;
};

/* Takes no more memory than it needs. `copy` starts zeroed. */
MUST_CHECK struct error *count_tree_copy(struct count_tree *copy, const struct count_tree *tree);
void count_tree_deinit(struct count_tree *tree);

/* A share of one node's counts, and of all below it. */
struct addend {
	uint64_t key; /* a location, above a name */
	const struct count_tree *tree;
	uint32_t node;
	uint32_t tails; /* how many calls of tails led to it */
	double share;
};

/* One thread's. Set what applies of the first two fields, and zero the rest. */
struct tree_summer {
	const struct piece *pieces; /* what TAIL_TARGET numbers */
	const uint32_t *new_names;  /* for each name */
	VEC(struct addend) addends, children;
	VEC(uint32_t) addend_ends; /* for each node of the sum */
	VEC(struct tree_count) counts;
	/* Counts and children are in order of key, without repeats. Each call has its line. */
	struct count_tree sum;
};

MUST_CHECK static inline bool tree_summer_add(struct tree_summer *summer,
					      const struct count_tree *tree, uint32_t node,
					      double share)
{
	return vec_push(&summer->addends, (struct addend){.tree = tree, node, 0, share});
}

/* Replaces `sum` with that of what was added since the last time. */
MUST_CHECK struct error *tree_summer_finish(struct tree_summer *summer, uint32_t name);
void tree_summer_deinit(struct tree_summer *summer);
