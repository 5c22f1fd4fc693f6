#include "profile/gcda/flow.h"

/* In one file. The search is quadratic for a line with very many loops. */
enum { MAX_SEARCH_STEPS = 1 << 28 };

static int compare_arcs(const void *a, const void *b)
{
	const struct flow_arc *x = a, *y = b;
	return COMPARE(x->from, y->from) ?: COMPARE(x->to, y->to);
}

static void toggle_unknown(struct flow *flow, uint32_t index, uint32_t change)
{
	const struct flow_arc *arc = &flow->arcs.items[index];
	const uint32_t ends[] = {arc->from, arc->to};
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		flow->blocks.items[ends[i]].unknown_count += change;
		flow->blocks.items[ends[i]].unknown_arcs ^= index;
	}
}

static void add_known(struct flow *flow, const struct flow_arc *arc)
{
	struct flow_block *blocks = flow->blocks.items;
	blocks[arc->from].surplus -= arc->count;
	blocks[arc->to].surplus += arc->count;
	blocks[arc->to].count += arc->count;
	if (arc->from == GCNO_ENTRY_BLOCK)
		blocks[arc->from].count += arc->count;
}

static struct error *build_graph(struct flow *flow, const struct gcno_function *function,
				 const uint64_t *counters)
{
	flow->arcs.count = 0;
	vec_each(noted, &function->arcs) {
		struct flow_arc arc = {noted->from, noted->to, .is_fake = noted->flags & GCNO_FAKE,
				       .is_known = !(noted->flags & GCNO_DERIVED)};
		arc.count = arc.is_known && counters ? *counters++ : 0;
		TRY_ALLOC(vec_push(&flow->arcs, arc));
	}
	vec_sort(&flow->arcs, compare_arcs);
	TRY_ALLOC(vec_reset(&flow->blocks, function->block_count));
	for (uint32_t i = 0; i < flow->arcs.count; i++) {
		const struct flow_arc *arc = &flow->arcs.items[i];
		struct flow_block *from = &flow->blocks.items[arc->from];
		if (from->end_arc == 0)
			from->first_arc = i;
		from->end_arc = i + 1;
		if (arc->is_known)
			add_known(flow, arc);
		else
			toggle_unknown(flow, i, 1);
	}
	return NULL;
}

/* The arcs without counters form a tree. At a leaf, what enters and leaves gives the last one. */
struct error *flow_solve(struct flow *flow, const struct gcno_function *function,
			 const uint64_t *counters)
{
	TRY(build_graph(flow, function, counters));
	for (uint32_t first = 0; first < flow->blocks.count; first++) {
		for (uint32_t leaf = first;
		     leaf > GCNO_EXIT_BLOCK && flow->blocks.items[leaf].unknown_count == 1;) {
			const struct flow_block *block = &flow->blocks.items[leaf];
			struct flow_arc *arc = &flow->arcs.items[block->unknown_arcs];
			arc->count = arc->from == leaf ? block->surplus : -block->surplus;
			/* As LLVM's propagateCounts: clang has no arcs for calls that exit. */
			if (function->is_by_clang && arc->count > GCDA_MAX_COUNT)
				arc->count = -arc->count;
			arc->is_known = true;
			toggle_unknown(flow, block->unknown_arcs, UINT32_MAX);
			add_known(flow, arc);
			leaf = arc->from == leaf ? arc->to : arc->from;
		}
	}
	bool is_solved = function->block_count > 0;
	vec_each(arc, &flow->arcs)
		is_solved &= arc->is_known;
	return is_solved ? NULL
			 : error_damaged(function->offset, "the flow graph of %s cannot be solved",
					 function->name);
}

/* Leaves on the stack the arcs of a loop through `head` and later blocks of its line, or none. */
static struct error *find_loop(struct flow *flow, uint32_t head)
{
	struct flow_block *blocks = flow->blocks.items;
	uint64_t mark = ++flow->last_mark;
	flow->stack.count = 0;
	blocks[head].next_arc = blocks[head].first_arc;
	for (uint32_t at = head; ++flow->search_steps <= MAX_SEARCH_STEPS;) {
		if (blocks[at].next_arc == blocks[at].end_arc) {
			if (flow->stack.count == 0)
				return NULL;
			at = flow->arcs.items[flow->stack.items[--flow->stack.count]].from;
			continue;
		}
		uint32_t index = blocks[at].next_arc++;
		const struct flow_arc *arc = &flow->arcs.items[index];
		struct flow_block *to = &blocks[arc->to];
		if (arc->unspent == 0 || arc->to < head ||
		    to->line_mark != blocks[head].line_mark || to->search_mark == mark)
			continue;
		TRY_ALLOC(vec_push(&flow->stack, index));
		if (arc->to == head)
			return NULL;
		to->search_mark = mark;
		to->next_arc = to->first_arc;
		at = arc->to;
	}
	return error_fix(error_new(FINDING_LIMIT, "a source line has too many loops to count"),
			 "break the line, or the macro that it uses, into several");
}

static struct error *add_loops(struct flow *flow, uint32_t head, uint64_t *count)
{
	for (;;) {
		TRY(find_loop(flow, head));
		if (flow->stack.count == 0)
			return NULL;
		uint64_t turns = UINT64_MAX;
		vec_each(index, &flow->stack)
			turns = MIN(turns, flow->arcs.items[*index].unspent);
		vec_each(index, &flow->stack)
			flow->arcs.items[*index].unspent -= turns;
		*count += turns;
	}
}

static void note_inner_arcs(struct flow *flow, const struct flow_block *block)
{
	flow->search_steps += block->end_arc - block->first_arc;
	for (uint32_t i = block->first_arc; i < block->end_arc; i++) {
		struct flow_arc *arc = &flow->arcs.items[i];
		struct flow_block *to = &flow->blocks.items[arc->to];
		arc->unspent = flow_at_least_zero(arc->count);
		if (to->line_mark == block->line_mark) {
			to->from_line += arc->count;
			to->is_loop_head |= arc->to <= arc->from;
		}
	}
}

struct error *flow_count_line(struct flow *flow, const number_vec *blocks, uint64_t *count)
{
	uint64_t mark = ++flow->last_mark;
	vec_each(index, blocks) {
		struct flow_block *block = &flow->blocks.items[*index];
		block->line_mark = mark;
		block->from_line = 0;
		block->is_loop_head = false;
	}
	vec_each(index, blocks)
		if (index == blocks->items || index[-1] != *index)
			note_inner_arcs(flow, &flow->blocks.items[*index]);

	*count = 0;
	vec_each(index, blocks) {
		const struct flow_block *block = &flow->blocks.items[*index];
		*count += block->count - block->from_line;
		if (block->is_loop_head)
			TRY(add_loops(flow, (uint32_t)*index, count));
	}
	return NULL;
}

void flow_deinit(struct flow *flow)
{
	vec_deinit(&flow->arcs);
	vec_deinit(&flow->blocks);
	vec_deinit(&flow->stack);
}
