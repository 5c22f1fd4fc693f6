/* Who called whom: a profile's calls, added up by caller and callee. */
#pragma once

#include "profile/call_tree.h"

/* For the end of a call that a profile does not name. */
#define UNKNOWN_FUNCTION "[unknown]"

struct call_end {
	const char *key; /* the function's label */
	/* Counts in the function itself, wherever it was inlined; and with all that lies below. */
	uint64_t own, cumulative;
};

/* A kind may know one measure or both. They have different units, and never add up. */
struct weighed_call {
	struct weighed_call_key {
		uint32_t caller, callee; /* indexes of functions */
	} key;
	uint64_t weight;  /* the profile's counts that lie below the call */
	uint64_t inlined; /* the part of `weight` for which the callee was inlined */
	uint64_t calls;	  /* how often the call was seen */
};

/* A zeroed one is empty. */
struct call_list {
	MAP(struct call_end) functions;
	MAP(struct weighed_call) edges;
	struct string_pool names;
};

/* Finds the edge, adding it if need be. It lasts until the next is added. */
MUST_CHECK struct error *call_list_edge(struct call_list *list, const char *caller,
					const char *callee, struct weighed_call **edge);
MUST_CHECK struct error *call_list_count(struct call_list *list, const char *caller,
					 const char *callee, uint64_t calls);
/*
 * Weighs functions and calls as pprof does: a count goes once to each that lies above it, however
 * often recursion repeats that, and a function's call of itself gets none.
 */
MUST_CHECK struct error *call_list_add_tree(struct call_list *list, const struct call_tree *tree);
void call_list_deinit(struct call_list *list);
