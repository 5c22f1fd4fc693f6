/*
 * A function that leaves by a tail call is in no call chain. Where the sampled tail calls offer
 * exactly one way from a call to the next frame, that way is put back.
 */
#pragma once

#include "flow/probe_index.h"

/* Functions are known by the address of their interned name. */
struct tail_call_edge {
	uint64_t key; /* for a call its address, for a tail call its function */
	uint64_t address;
	const char *callee;
};

struct tail_query {
	uint64_t call;
	const char *callee;
};

struct tail_answer {
	struct tail_query key;
	size_t first, count; /* in `paths` */
};

struct tail_reach {
	const char *key;
	enum { REACH_OPEN, REACH_NONE, REACH_ONE, REACH_MANY } ways;
	const struct tail_call_edge *next; /* on the one way */
};

struct tail_calls {
	const struct probe_index *index;
	VEC(struct tail_call_edge) calls, tail_calls; /* in order of key */
	MAP(struct tail_answer) answers;
	number_vec paths;
	MAP(struct tail_reach) reach; /* scratch */
};

MUST_CHECK struct error *tail_calls_init(struct tail_calls *graph, const struct probe_index *index,
					 const trace_vec *traces);
/* Sets `out` to `calls`, with the tail calls that lie between them and before `leaf`. */
MUST_CHECK struct error *tail_calls_restore(struct tail_calls *graph, const number_vec *calls,
					    const struct probed_code *leaf, number_vec *out);
void tail_calls_deinit(struct tail_calls *graph);
