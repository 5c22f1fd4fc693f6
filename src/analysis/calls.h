/* Each function's callers and callees, for `show --function` and `report`. */
#pragma once

#include "profile/profile.h"

enum call_side { CALLERS, CALLEES, CALL_SIDES };

/* A call, as one of its two functions lists it. */
struct listed_call {
	uint64_t function; /* the index of that one */
	const char *other;
	const struct weighed_call *edge;
};

struct listed_calls {
	const struct listed_call *items;
	size_t count;
};

/* A zeroed one is ready for use. */
struct calls {
	/* For people: what an edge's two measures are in this kind. NULL for one that it lacks. */
	const char *weight_meaning, *calls_meaning;
	struct call_list list;
	VEC(struct listed_call) sides[CALL_SIDES];
};

/* `contexts` is the profile's tree if that is at hand, or NULL. */
MUST_CHECK struct error *calls_make(struct calls *calls, const struct profile *profile,
				    const struct call_tree *contexts);
/* NULL if the function is in no call or context. */
const struct call_end *calls_find(struct calls *calls, const char *label);
/* From the heaviest down. */
struct listed_calls calls_of(const struct calls *calls, const struct call_end *function,
			     enum call_side side);
void calls_deinit(struct calls *calls);
