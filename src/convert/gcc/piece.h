/* The counts of one function of the binary, which may be one of several that GCC made of one. */
#pragma once

#include "convert/gcc/names.h"
#include "convert/gcc/tree.h"
#include "flow/function.h"

#include <stdatomic.h>

struct piece {
	uint32_t name;
	bool is_tail; /* foo.part.0: what is left of foo after its first few tests */
	bool has_discriminators, has_copies;
	bool has_lines;
	uint64_t entries;
	_Atomic uint64_t entries_from_own_head; /* of a tail */
	/* Empty if it did not run. Copies of code, as from unrolling, have not been added up yet.
	 */
	struct count_tree tree;
};

typedef VEC(struct piece) piece_vec;

/* Any branch to a function's entry from elsewhere, so that tail calls count. */
struct entering_branch {
	uint64_t from, count;
	uint32_t callee; /* a piece */
	bool is_direct;
};

typedef VEC(struct entering_branch) entering_branch_vec;

/* A line or a call, under a chain of inlined calls. */
struct piece_entry {
	uint64_t place;	  /* a node, above a location */
	uint64_t variant; /* a call's target, above the number of a line's copy */
	uint64_t count;
};

/* One thread's. Set the first three fields, and zero the rest. */
struct piece_counter {
	struct piece *pieces;
	const entering_branch_vec *branches; /* in order of `from` */
	struct gcc_names *names;
	VEC(uint32_t) nodes; /* for each scope */
	VEC(struct piece_entry) entries;
	struct count_tree tree;
};

/* Fills the piece with the function's index. */
MUST_CHECK struct error *piece_count(struct piece_counter *counter,
				     const struct flow_function *function);
void piece_counter_deinit(struct piece_counter *counter);
