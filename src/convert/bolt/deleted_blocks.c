/*
 * BOLT deletes a block that is only padding or a jump, so an edge of the rewritten code can pass
 * over one. llvm-bolt finds the way round when it is one arm of a decision. After a conditional
 * jump out of the function, as to GCC's cold parts, it does not, and takes the function for stale.
 */
#include "convert/bolt/edges.h"

/* All that stays in the function from `block` must go to `next`, which follows its jump. */
static struct error *reroute(struct bolt_edges *edges, const struct bat_function *table,
			     uint64_t block, uint64_t next, edge_vec *added)
{
	uint64_t origin = bolt_edges_origin(table);
	vec_each_within(edge, &edges->list, from, origin + block, origin + next) {
		if (edge->to - origin > UINT32_MAX || edge->to == origin + next ||
		    numbers_include(&edges->rewritten_calls, edge->from))
			continue;
		TRY_ALLOC(vec_push(added, (struct edge){origin + next, edge->to, edge->count, 0}));
		edge->to = origin + next;
	}
	return NULL;
}

static struct error *restore_in(struct bolt_edges *edges, const struct bat_function *table,
				edge_vec *added)
{
	SCOPED(vec_deinit) VEC(struct bat_entry) by_input = {0};
	TRY_ALLOC(vec_append(&by_input, table->entries.items, table->entries.count) &&
		  vec_sort_by(&by_input, input));
	uint64_t block = 0;
	for (size_t i = 1; i < by_input.count; i++) {
		const struct bat_entry *next = &by_input.items[i], *last = next - 1;
		block = last->is_branch ? block : last->input;
		if (next->is_branch || !last->is_branch || last->input == next->input)
			continue;
		struct instruction jump;
		TRY(bat_instruction(&edges->bat, last, &jump));
		if (jump.kind == INSTRUCTION_CONDITIONAL_JUMP &&
		    !range_at(&table->parts, jump.target))
			TRY(reroute(edges, table, block, next->input, added));
	}
	return NULL;
}

struct error *bolt_edges_restore_deleted_blocks(struct bolt_edges *edges)
{
	SCOPED(vec_deinit) edge_vec added = {0};
	vec_each(table, &edges->bat.functions)
		TRY(restore_in(edges, *table, &added));
	TRY_ALLOC(vec_append(&edges->list, added.items, added.count));
	return added.count ? edges_combine(&edges->list) : NULL;
}
