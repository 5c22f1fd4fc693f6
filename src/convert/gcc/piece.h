/* The counts of one function of the binary, which may be one of several that GCC made of one. */
#pragma once

#include "convert/gcc/names.h"
#include "flow/function.h"

/* A line under a chain of inlined calls. The line counts from that of its function. */
struct piece_place {
	uint32_t instance;
	uint16_t line, discriminator;
	uint32_t copy; /* of code that was duplicated, as by unrolling */
};

/* The function itself, which is instance 0, or an inlined call. A caller comes first. */
struct piece_instance {
	struct instance_key {
		const char *name;
		struct piece_place call;
		uint32_t is_inlined;
	} key;
};

struct piece_line {
	struct piece_place key;
	uint64_t count;
};

/* Any branch to a function's entry from elsewhere, so that tail calls count. */
struct entering_branch {
	uint64_t from, count;
	struct piece *callee;
	bool is_direct;
};

typedef VEC(struct entering_branch) entering_branch_vec;

struct piece_call {
	struct piece_place place;
	const struct entering_branch *branch;
};

struct piece {
	const char *name;
	bool is_tail; /* foo.part.0: what is left of foo after its first few tests */
	bool has_discriminators, has_copies;
	uint64_t entries;
	uint64_t entries_from_own_head; /* of a tail */
	MAP(struct piece_instance) instances;
	MAP(struct piece_line) lines; /* none if it did not run */
	VEC(struct piece_call) calls;
};

/* `branches` are in order of `from`. */
MUST_CHECK struct error *piece_count(struct piece *piece, const struct flow_function *function,
				     const entering_branch_vec *branches, struct gcc_names *names);
void piece_deinit(struct piece *piece);
