/*
 * What was counted in one function, by place and context. Of traces that is each stretch:
 * instructions in a row that have one place in the source.
 */
#pragma once

#include "convert/conversion.h"
#include "flow/function.h"

struct leaf {
	uint32_t place; /* in its function's group */
	uint32_t context;
	uint64_t count;
};

struct leaves {
	VEC(struct leaf) list; /* in order of context, and then of place */
	number_vec periods;    /* for each, if they are plain samples */
};

struct counted_instruction {
	uint64_t count;	      /* of the stretch that starts here, in the context in hand */
	uint32_t stretch_end; /* the instruction after the last that it may have */
	uint32_t place;
	bool starts_stretch; /* one that ran */
};

struct counted_range {
	uint64_t context, count;
	uint32_t first, end;
};

struct counted_point {
	uint64_t context, place, count, periods;
};

/* One thread's, for one function after another. A zeroed one is ready. */
struct leaf_counter {
	const struct flow_function *function;
	VEC(struct counted_instruction) instructions;
	size_t starts; /* how many of those start a stretch */
	VEC(struct counted_range) ranges;
	VEC(struct counted_point) points;
	VEC(struct leaf) stretches; /* with an instruction for each place */
	size_t next_trace;
};

/* Call these in this order, and give addresses in order. `function` is NULL for other code. */
MUST_CHECK struct error *leaf_counter_begin(struct leaf_counter *counter,
					    const struct flow_function *function);
/* Those that start at `address`. */
MUST_CHECK struct error *leaf_counter_add_ranges(struct leaf_counter *counter,
						 const trace_vec *traces, uint64_t address,
						 struct range_usage *usage);
/* Afterwards, set the place of each instruction that starts a stretch. */
MUST_CHECK struct error *leaf_counter_split_ranges(struct leaf_counter *counter);
MUST_CHECK struct error *leaf_counter_add_points(struct leaf_counter *counter,
						 const struct placed_counts *counts,
						 uint64_t address, uint32_t place);
MUST_CHECK struct error *leaf_counter_end(struct leaf_counter *counter, struct leaves *leaves);

void leaf_counter_deinit(struct leaf_counter *counter);
void leaves_deinit(struct leaves *leaves);
