/* One function of a binary: its code, its source, its graph, and how often each part ran. */
#pragma once

#include "binary/dwarf/function.h"
#include "binary/image.h"

#define NO_BLOCK UINT32_MAX

/* Instructions from `first` up to `end`, and the edges that leave them. */
struct flow_block {
	uint32_t first, end, first_edge, end_edge;
	uint64_t count;
};

/* A block's jumps come first, in order of source and then of target. Calls make no edges. */
struct flow_edge {
	enum { EDGE_JUMP, EDGE_CASE, EDGE_FALL_THROUGH } kind;
	uint32_t source; /* an instruction */
	uint32_t to;	 /* a block, or NO_BLOCK if the edge leaves the function */
	uint64_t count;
};

/* The weight of the ranges that were put onto code, and of those that cannot have run there. */
struct range_usage {
	uint64_t used, impossible;
	size_t undecodable_functions;
};

/* One thread's, for one function after another. Set `image`, and zero the rest. */
struct flow_function {
	const struct image *image;
	/* At most one of these is set. */
	const struct symbol *symbol;
	struct debug_function *debug;
	size_t index;  /* among the functions of a walk */
	size_t worker; /* of a walk: below workers_available, for what each thread keeps */
	uint64_t entry;
	range_vec parts; /* in order of address */
	struct code code;
	source_location_vec locations; /* for each instruction; only with `debug` */

	/* See graph.h. */
	VEC(uint8_t) starts; /* for each instruction: why a block may start there */
	number_vec jumps;    /* the instruction of each, above that of its target or NO_BLOCK */
	VEC(struct flow_block) blocks;
	VEC(struct flow_edge) edges;
	VEC(uint32_t) block_of; /* for each instruction */

	/* See weigh.h. */
	number_vec counts; /* for each instruction */
	bool has_run;
	struct range_usage usage; /* of all functions so far */
};

/* Decodes the code of `symbol` or of `debug`, in place of the function before. Both may be NULL. */
MUST_CHECK struct error *flow_load(struct flow_function *function, const struct symbol *symbol,
				   struct debug_function *debug);
void flow_function_deinit(struct flow_function *function);

static inline bool flow_holds(const struct flow_function *function, uint64_t address)
{
	return range_at(&function->parts, address);
}

/* Moves to the call that the location's scope was inlined at. False in the function itself. */
static inline bool flow_step_out(const struct flow_function *function,
				 struct source_location *location)
{
	if (location->scope == 0)
		return false;
	*location = scope_call(&function->debug->scopes.items[location->scope]);
	return true;
}
