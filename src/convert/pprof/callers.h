/*
 * The caller that a stack lacks. Branch stacks without call chains have none, and a chain of frame
 * pointers skips the caller of a function without a frame, as Go's small leaf functions are.
 */
#pragma once

#include "convert/pprof/places.h"
#include "flow/call_map.h"

/* A call that was seen: among the branches or, for plain samples, in the chains. */
struct call_edge {
	struct call_edge_key {
		uint64_t call, callee;
	} key;
	uint64_t count;
};

struct likely_caller {
	uint64_t call, weight;
};

typedef VEC(struct likely_caller) likely_caller_vec;

/* Set the first two fields, and zero the rest. */
struct callers {
	const struct places *places;
	const struct call_map *call_map;
	bool has_branches;
	VEC(struct call_edge) by_callee; /* of branches; then in order of call */
	VEC(struct call_edge) by_call;	 /* of chains; then in order of callee */
};

/* The places of all the conversion's addresses must be known. */
MUST_CHECK struct error *callers_read(struct callers *callers, const struct conversion *conversion);
/*
 * Lists the calls that may have led to `callee`, if the one at `call` did not. `call` is 0 for a
 * stack without callers.
 */
MUST_CHECK struct error *callers_find(const struct callers *callers, struct known_place callee,
				      uint64_t call, likely_caller_vec *found);

/* All that the answer of callers_find depends on. */
struct caller_question {
	uint64_t function, call;
	const struct function_calls *symbol;
	uint64_t lacks_frame;
};

struct caller_question callers_question(const struct callers *callers, struct known_place callee,
					uint64_t call);
/* How many calls of `function` were among the branches. */
size_t callers_count(const struct callers *callers, uint64_t function);
/* Whether the function at `leaf` made `call` between a precise sample and its chain. */
bool callers_is_later_call(const struct callers *callers, struct known_place leaf, uint64_t call);
void callers_deinit(struct callers *callers);
