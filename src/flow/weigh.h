/* How often each part of a function ran, from the ranges of traces or from plain samples. */
#pragma once

#include "flow/graph.h"

/* Finds the instructions at the ends of the trace's range, and counts it as used or impossible. */
static inline bool use_range(struct range_usage *usage, const struct code *code,
			     const struct trace *trace, size_t *first, size_t *last)
{
	bool is_possible = code_find_range(code, trace->to, trace->end, first, last);
	*(is_possible ? &usage->used : &usage->impossible) += trace->count;
	return is_possible;
}

/* A call ends no block, so coming back from one is running on from it. So is a jump not taken. */
static inline bool runs_on_into(const struct flow_function *function, const struct trace *trace,
				size_t first)
{
	return trace_follows_untaken(trace) ||
	       (trace_follows_return(trace) &&
		is_call(function->code.instructions.items[first - 1].kind));
}

/* Sets `counts` and `has_run`; and, if there is a graph, its blocks and fall-through edges. */
MUST_CHECK struct error *weigh_ranges(struct flow_function *function, const trace_vec *traces);

/* The weight of all ranges. PLT stubs are left out: no way of building gives them a source. */
uint64_t total_range_weight(const trace_vec *traces, const struct elf *elf);

/*
 * Replaces the points with a trace for each basic block that has any. A block's instructions all
 * run equally often, and each has its chance to be sampled, so their mean is a better measure than
 * the one that happened to be slow.
 */
MUST_CHECK struct error *points_to_traces(struct placed_counts *counts, struct image *image);
