#include "flow/edges.h"

struct error *edges_combine(edge_vec *edges)
{
	TRY_ALLOC(vec_sort_by(edges, to));
	TRY_ALLOC(vec_sort_by(edges, from));
	size_t kept = 0;
	vec_each(edge, edges) {
		struct edge *last = kept ? &edges->items[kept - 1] : NULL;
		if (last && last->from == edge->from && last->to == edge->to) {
			add_to(&last->count, edge->count);
			add_to(&last->mispredicted, edge->mispredicted);
		} else {
			edges->items[kept++] = *edge;
		}
	}
	edges->count = kept;
	return NULL;
}

static bool is_near(const struct flow_function *function, const struct edge *edge)
{
	const struct code *code = &function->code;
	size_t from = bolt_find_instruction(code, edge->from);
	if (from == NO_INSTRUCTION || bolt_find_instruction(code, edge->to) == NO_INSTRUCTION)
		return false;
	enum instruction_kind kind = code->instructions.items[from].kind;
	return kind != INSTRUCTION_RETURN && !(is_call(kind) && edge->to == function->entry);
}

static void note_end(struct flow_function *function, const struct edge *edge, bool is_target,
		     struct traffic *traffic, struct share *found)
{
	size_t at = bolt_find_instruction(&function->code, is_target ? edge->to : edge->from);
	add_to(&found->whole, edge->count);
	if (at == NO_INSTRUCTION)
		return;
	add_to(&found->part, edge->count);
	bool near = is_near(function, edge);
	if (is_target)
		add_to(near ? &traffic[at].near_in : &traffic[at].far_in, edge->count);
	else
		add_to(near ? &traffic[at].near_out : &traffic[at].far_out, edge->count);
	if (is_target && near)
		function->starts.items[at] |= START_SEEN;
}

struct error *find_traffic(struct flow_function *function, const struct sorted_edges *edges,
			   traffic_vec *traffic, struct share *found)
{
	TRY_ALLOC(vec_reset(traffic, function->code.instructions.count));
	vec_each(part, &function->parts) {
		vec_each_within(edge, &edges->by_source, from, part->start, part->end)
			note_end(function, edge, false, traffic->items, found);
		vec_each_within(edge, &edges->by_target, to, part->start, part->end)
			note_end(function, edge, true, traffic->items, found);
	}
	return NULL;
}

/* BOLT may put the source of an edge anywhere in its block. */
static uint64_t count_jumps(const struct flow_function *function, const struct flow_block *block,
			    const edge_vec *leaving, uint64_t target)
{
	const struct instruction *all = function->code.instructions.items;
	uint64_t count = 0;
	vec_each_within(edge, leaving, from, all[block->first].address,
			all[block->end - 1].address + 1)
		if (edge->to == target && is_near(function, edge))
			add_to(&count, edge->count);
	return count;
}

/*
 * Samples do not balance, and some edges are never recorded, so a block ran as often as the most
 * that any of its edges show. Gives what it passes on to the next block without an edge.
 */
static uint64_t weigh_block(struct flow_function *function, struct flow_block *block,
			    const edge_vec *leaving, const struct traffic *traffic)
{
	const struct instruction *all = function->code.instructions.items;
	bool is_entry = all[block->first].address == function->entry;
	uint64_t count = saturating_add(traffic[block->first].near_in,
					is_entry ? traffic[block->first].far_in : 0),
		 out = 0;
	for (size_t i = block->first; i < block->end; i++) {
		count = MAX(count, MAX(traffic[i].far_in, traffic[i].far_out));
		add_to(&out, traffic[i].near_out);
		add_to(&out, is_direct_jump(all[i].kind) ? traffic[i].far_out : 0);
	}
	block->count = MAX(block->count, MAX(count, out));
	for (size_t i = block->first; i < block->end; i++)
		function->counts.items[i] = block->count;

	struct flow_edge *taken = block_decision(function, block);
	if (!taken) {
		/* A call that ends a block may well never return. */
		enum instruction_kind last = all[block->end - 1].kind;
		bool runs_on = falls_through(last) && last != INSTRUCTION_NOP &&
			       block->end < function->starts.count &&
			       !(function->starts.items[block->end] & START_OF_PART);
		return runs_on && out == 0 ? block->count : 0;
	}
	struct flow_edge *other = taken + 1;
	taken->count = taken->to == NO_BLOCK
			       ? traffic[taken->source].far_out
			       : count_jumps(function, block, leaving, all[taken->source].target);
	other->count = out - MIN(taken->count, out);
	/* Instrumentation has no edge for the arm of a conditional tail call that stays. */
	bool lacks_edge = other->count == 0 && taken->to == NO_BLOCK;
	if (lacks_edge)
		other->count = block->count - taken->count;
	if (other->kind == EDGE_JUMP)
		function->counts.items[other->source] = other->count;
	return lacks_edge ? other->count : 0;
}

struct error *weigh_traffic(struct flow_function *function, const struct sorted_edges *edges,
			    const traffic_vec *traffic)
{
	TRY(graph_build(function, (BLOCKS_OF_DIRECT_JUMPS & ~START_ELSE_JUMP) | START_SEEN));
	TRY_ALLOC(vec_reset(&function->counts, traffic->count));
	uint64_t passed_on = 0;
	vec_each(block, &function->blocks) {
		block->count = passed_on;
		passed_on = weigh_block(function, block, &edges->by_source, traffic->items);
	}
	return NULL;
}
