/* Puts the pieces of each function together again, and finds what its profile is the sum of. */
#pragma once

#include "convert/gcc/piece.h"

/* A function itself, or a call of it that was inlined. */
struct instance {
	uint64_t name;
	uint32_t tree, node;
	uint64_t entries;
};

typedef VEC(struct instance) instance_vec;

/* A zeroed one is empty. */
struct gcc_functions {
	VEC(struct count_tree) trees;
	instance_vec instances;	   /* in no fixed order */
	VEC(atomic_bool) has_name; /* for each name: whether a tree has it */
};

/*
 * Works on all cores, and frees the pieces' trees.
 *
 * Before release 16, GCC loses the counts of any call that it does not inline again early. It does
 * that one level at a time, by each callee's own profile, and never for a callee that is known only
 * by its unmangled name. So for those, each function's own profile also gets the counts of its
 * inlined copies.
 */
MUST_CHECK struct error *gcc_functions_join(struct gcc_functions *functions, piece_vec *pieces,
					    const struct gcc_names *names);
void gcc_functions_deinit(struct gcc_functions *functions);
