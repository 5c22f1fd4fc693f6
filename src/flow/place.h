/* Counts by file offset become traces or points by address, checked against the code. */
#pragma once

#include "binary/image.h"
#include "binary/instruction.h"
#include "counts/counts.h"
#include "counts/measure.h"

/* A struct trace_count, with the binary's addresses for its offsets, and 0 for OUTSIDE. */
struct trace {
	uint64_t from, to, end;
	uint64_t count, mispredicted;
	/* Of the instruction at `from`; INSTRUCTION_INVALID if it cannot have made this branch. */
	enum instruction_kind kind : 8;
	bool is_only_range; /* the branch that led to it is not known */
	bool is_single;	    /* sampled alone, as by Arm SPE, and perhaps not taken */
	bool runs_on;	    /* past `end`, into the next symbol: see split_run_ons */
	uint32_t context;
};

typedef VEC(struct trace) trace_vec;

/* A struct point_count, with an address for its offset, and 0 for OUTSIDE. */
struct point {
	uint64_t address, count, periods;
	uint32_t context;
};

/* A struct context, with an address for its offset. */
struct call_context {
	uint64_t call;
	uint32_t parent;
};

/* A zeroed one is empty. */
struct placed_counts {
	trace_vec traces;		   /* in order of `to`, then of `from` */
	VEC(struct point) points;	   /* in order of address; only if there are no traces */
	VEC(struct call_context) contexts; /* by number */
	enum measure period_unit; /* of the points; MEASURE_NONE if their periods say nothing */
	uint64_t chains[CHAIN_OUTCOMES];
	/* The branches that are at branch instructions, or the points at instructions. */
	struct share fitting;
};

/* Destroys `*counts`. */
MUST_CHECK struct error *place_counts(struct placed_counts *placed, struct image *image,
				      struct counts **counts);
void placed_counts_deinit(struct placed_counts *placed);

/* Adds every end of a trace, every point and every call to `addresses`, which end up in order. */
MUST_CHECK struct error *list_sampled_addresses(const struct placed_counts *placed,
						number_vec *addresses);
/* Of the points; 0 if they have no periods, or periods of unlike events. */
uint64_t mean_period(const struct placed_counts *placed);

/* Puts traces back in their order. False without memory. */
MUST_CHECK static inline bool sort_traces(trace_vec *traces)
{
	return vec_sort_by(traces, from) && vec_sort_by(traces, to);
}

static inline bool trace_has_branch(const struct trace *trace)
{
	return !trace->is_only_range && (trace->from == 0 || is_branch(trace->kind));
}

/* Whether its range was entered by a return, or from outside, which may have been one. */
static inline bool trace_follows_return(const struct trace *trace)
{
	return trace->kind == INSTRUCTION_RETURN || (trace->from == 0 && !trace->is_only_range);
}

/* Whether its range was entered by running on past the conditional jump at `from`. */
static inline bool trace_follows_untaken(const struct trace *trace)
{
	return trace->is_only_range && trace->kind == INSTRUCTION_CONDITIONAL_JUMP;
}

static inline bool trace_has_range(const struct trace *trace)
{
	return trace->to != 0 && trace->end != 0;
}

/* Whether a trace to a function's entry calls it. A tail call does, and a loop does not. */
static inline bool trace_enters(const struct trace *trace, bool is_from_within)
{
	return trace_has_branch(trace) && trace->kind != INSTRUCTION_RETURN &&
	       (!is_from_within || is_call(trace->kind));
}
