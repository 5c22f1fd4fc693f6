#include "flow/weigh.h"

#include "binary/plt.h"
#include "flow/walk.h"

/* Keeps the mean of a long block with one sample apart from that of a short one. */
enum { POINT_SCALE = 32, USUAL_BLOCK_LENGTH = 4 };

/* The edge by which the block before runs on into that of instruction `first`, or NULL. */
static struct flow_edge *fall_through_into(const struct flow_function *function, size_t first)
{
	const struct flow_block *block = &function->blocks.items[function->block_of.items[first]];
	if (first == 0 || block->first != first || block[-1].first_edge == block[-1].end_edge)
		return NULL;
	struct flow_edge *edge = &function->edges.items[block[-1].end_edge - 1];
	return edge->kind == EDGE_FALL_THROUGH ? edge : NULL;
}

/* Leaves each count as the difference from the one before, and each edge less what was jumped. */
static void add_range(struct flow_function *function, const struct trace *trace)
{
	size_t first, last;
	if (!trace_has_range(trace) ||
	    !use_range(&function->usage, &function->code, trace, &first, &last))
		return;
	function->has_run |= trace->count > 0;
	function->counts.items[first] += trace->count;
	function->counts.items[last + 1] -= trace->count;
	struct flow_edge *edge = function->blocks.count ? fall_through_into(function, first) : NULL;
	if (edge && !runs_on_into(function, trace, first))
		edge->count -= trace->count;
}

struct error *weigh_ranges(struct flow_function *function, const trace_vec *traces)
{
	number_vec *counts = &function->counts;
	TRY_ALLOC(vec_reset(counts, function->code.instructions.count + 1));
	function->has_run = false;
	vec_each(part, &function->parts)
		vec_each_within(trace, traces, to, part->start, part->end)
			add_range(function, trace);
	counts->count--;
	for (size_t i = 1; i < counts->count; i++)
		counts->items[i] += counts->items[i - 1];

	vec_each(block, &function->blocks) {
		block->count = counts->items[block->first];
		struct flow_edge *edge = fall_through_into(function, block->first);
		if (edge)
			edge->count += block->count;
	}
	return NULL;
}

static uint64_t range_weight(const trace_vec *traces, uint64_t start, uint64_t size)
{
	uint64_t weight = 0;
	vec_each_within(trace, traces, to, start, saturating_add(start, size))
		weight += trace_has_range(trace) ? trace->count : 0;
	return weight;
}

uint64_t total_range_weight(const trace_vec *traces, const struct elf *elf)
{
	uint64_t weight = range_weight(traces, 0, UINT64_MAX);
	vec_each(section, &elf->sections)
		if (plt_is_section(section))
			weight -= MIN(weight, range_weight(traces, section->header.sh_addr,
							   section->header.sh_size));
	return weight;
}

struct point_weigher {
	struct placed_counts *counts;
	uint64_t mean_period;
};

/* The point's samples by their periods, times POINT_SCALE. */
static uint64_t weight_of(const struct point *point, uint64_t mean)
{
	return mean ? (uint64_t)(((__uint128_t)point->periods * POINT_SCALE + mean - 1) / mean)
		    : point->count * POINT_SCALE;
}

static struct error *weigh_points(void *self, struct flow_function *function)
{
	const struct point_weigher *weigher = self;
	uint64_t start = function->entry;
	TRY(graph_build(function, BLOCKS_OF_BOLT | START_ELSE_JUMP | START_AFTER_UNREACHABLE));
	const struct instruction *all = function->code.instructions.items;
	vec_each(block, &function->blocks) {
		uint64_t weight = 0, length = block->end - block->first;
		uint64_t end = all[block->end - 1].address + all[block->end - 1].size;
		vec_each_within(point, &weigher->counts->points, address, start, end)
			weight += weight_of(point, weigher->mean_period);
		start = end;
		block->count = (weight + length - 1) / length;
	}
	return NULL;
}

/*
 * A range stops at a call, though the block goes on. The first range is given a branch from
 * outside, since how often it ran says how often the function was entered.
 */
static struct error *add_traces(void *self, struct flow_function *function)
{
	trace_vec *traces = &((struct point_weigher *)self)->counts->traces;
	const struct instruction *all = function->code.instructions.items;
	vec_each(block, &function->blocks)
		for (size_t start = block->first, i = start; i < block->end && block->count; i++) {
			if (i + 1 < block->end && falls_through(all[i].kind))
				continue;
			TRY_ALLOC(vec_push(traces, (struct trace){.to = all[start].address,
								  .end = all[i].address,
								  .count = block->count,
								  .is_only_range = start > 0}));
			start = i + 1;
		}
	return NULL;
}

struct error *points_to_traces(struct placed_counts *counts, struct image *image)
{
	struct point_weigher weigher = {counts, mean_period(counts)};
	TRY(walk_sampled_symbols(image, counts,
				 (struct visitor){&weigher, weigh_points, add_traces, NULL}));
	vec_each(point, &counts->points)
		if (!symbols_function_at(&image->symbols, point->address))
			TRY_ALLOC(vec_push(
				&counts->traces,
				(struct trace){.to = point->address,
					       .end = point->address,
					       .count = weight_of(point, weigher.mean_period) /
							USUAL_BLOCK_LENGTH,
					       .is_only_range = true}));
	vec_deinit(&counts->points);
	TRY_ALLOC(vec_sort_by(&counts->traces, to));
	return NULL;
}
