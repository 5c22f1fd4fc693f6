#include "convert/bolt/edges.h"

#include "base/workers.h"
#include "convert/range_usage.h"
#include "flow/weigh.h"

#include <stdatomic.h>

/* No address has these top bits. The function's index and the offset follow. */
enum { ORIGINAL_MARK = 1, MARK_SHIFT = 62, FUNCTION_SHIFT = 32 };

uint64_t bolt_edges_origin(const struct bat_function *function)
{
	return (uint64_t)ORIGINAL_MARK << MARK_SHIFT | function->index << FUNCTION_SHIFT;
}

/*
 * As BoltAddressTranslation::translate. Instructions may have changed within a block, so a source
 * is only as exact as the entry before it.
 */
static uint64_t translate(const struct bat_function *function, uint64_t address, bool is_source)
{
	const struct bat_entry *entry = bat_entry_at(function, address);
	uint64_t offset = !entry      ? address - range_at(&function->parts, address)->start
			  : is_source ? entry->input
				      : entry->input + (address - entry->address);
	return bolt_edges_origin(function) | (uint32_t)offset;
}

/* Makes an address that has no name 0, so that edges to all such places can be combined. */
static struct error *make_end(struct bolt_edges *edges, uint64_t *address, bool is_source)
{
	TRY(bat_want(&edges->bat, *address));
	const struct bat_function *function = bat_function_at(&edges->bat, *address);
	size_t index;
	TRY(bolt_names_want(&edges->names, function ? function->address : *address, &index));
	*address = index == NO_NAME ? 0
		   : function	    ? translate(function, *address, is_source)
				    : *address;
	return NULL;
}

/*
 * A jump that BOLT added has no entry. It belongs to the block before it, unless that cannot run
 * on: then it is in a block that BOLT added too, and `*source` becomes 0. The entry just before it
 * may be of another block, whose tail call BOLT has folded into a conditional jump.
 */
static struct error *place_added_jump(struct bolt_edges *edges, uint64_t address, uint64_t *source)
{
	const struct bat_function *function = bat_function_at(&edges->bat, address);
	const struct bat_entry *entry = function ? bat_entry_at(function, address) : NULL;
	if (!entry || entry->address == address)
		return NULL;
	struct instruction before;
	TRY(bat_instruction(&edges->bat, entry, &before));
	const struct bat_entry *block = bat_block_at(function, address);
	if (!falls_through(before.kind) && !is_call(before.kind))
		*source = 0;
	else if (block && is_direct_jump(before.kind) && !range_at(&function->parts, before.target))
		*source = bolt_edges_origin(function) | block->input;
	return NULL;
}

/* BOLT has no use for returns. */
static bool makes_edge(const struct trace *trace)
{
	return trace_has_branch(trace) && trace->kind != INSTRUCTION_RETURN;
}

static struct error *add_branch(struct bolt_edges *edges, const struct trace *trace)
{
	struct edge edge = {trace->from, trace->to, trace->count, trace->mispredicted};
	TRY(make_end(edges, &edge.to, false));
	if (!makes_edge(trace))
		return NULL;
	TRY(make_end(edges, &edge.from, true));
	bool has_source = edge.from;
	TRY(place_added_jump(edges, trace->from, &edge.from));
	if (edge.from || (edge.to && !has_source))
		TRY_ALLOC(vec_push(&edges->list, edge));
	if (is_call(trace->kind) && edge.from >> MARK_SHIFT == ORIGINAL_MARK)
		TRY_ALLOC(vec_push(&edges->rewritten_calls, edge.from));
	return NULL;
}

/* Nearly all traces lead from a function to a function, and all threads make their edges. */
struct plain_branches {
	struct bolt_edges *edges;
	VEC(atomic_bool) is_wanted; /* for each function */
	pthread_mutex_t lock;	    /* over the list of edges, and: */
	number_vec others;	    /* the indexes of the other traces */
};

static void plain_branches_deinit(struct plain_branches *plain)
{
	vec_deinit(&plain->is_wanted);
	vec_deinit(&plain->others);
}

static bool want_function(struct plain_branches *plain, uint64_t address,
			  const struct symbol **recent)
{
	const struct symbols *symbols = &plain->edges->names.image->symbols;
	if (*recent && address - (*recent)->address < (*recent)->size)
		return true;
	*recent = symbols_function_at(symbols, address);
	if (*recent)
		atomic_store_explicit(&plain->is_wanted.items[*recent - symbols->functions.items],
				      true, memory_order_relaxed);
	return *recent;
}

static struct error *list_plain_branches(void *self, size_t first, size_t end)
{
	struct plain_branches *plain = self;
	SCOPED(vec_deinit) edge_vec list = {0};
	SCOPED(vec_deinit) number_vec others = {0};
	const struct symbol *to = NULL, *from = NULL;
	for (size_t i = first; i < end; i++) {
		const struct trace *trace = &plain->edges->conversion->counts.traces.items[i];
		if (plain->edges->bat.parts.count > 0 || !want_function(plain, trace->to, &to) ||
		    (makes_edge(trace) && !want_function(plain, trace->from, &from)))
			TRY_ALLOC(vec_push(&others, i));
		else if (makes_edge(trace))
			TRY_ALLOC(
				vec_push(&list, (struct edge){trace->from, trace->to, trace->count,
							      trace->mispredicted}));
	}
	SCOPED(release_lock) pthread_mutex_t *held = take_lock(&plain->lock);
	TRY_ALLOC(vec_append(&plain->edges->list, list.items, list.count) &&
		  vec_append(&plain->others, others.items, others.count));
	return NULL;
}

static struct error *list_branches(struct bolt_edges *edges)
{
	const trace_vec *traces = &edges->conversion->counts.traces;
	const symbol_vec *functions = &edges->names.image->symbols.functions;
	SCOPED(plain_branches_deinit) struct plain_branches plain = {edges, .lock = BRIEF_LOCK};
	TRY_ALLOC(vec_reset(&plain.is_wanted, functions->count));
	TRY(workers_for_stretches(traces->count, list_plain_branches, &plain));
	for (size_t i = 0, index; i < functions->count; i++)
		if (plain.is_wanted.items[i])
			TRY(bolt_names_want(&edges->names, functions->items[i].address, &index));
	TRY_ALLOC(numbers_sort_unique(&plain.others));
	vec_each(other, &plain.others)
		TRY(add_branch(edges, &traces->items[*other]));
	TRY_ALLOC(numbers_sort_unique(&edges->rewritten_calls));
	return NULL;
}

static struct error *list_points(struct bolt_edges *edges)
{
	vec_each(point, &edges->conversion->counts.points) {
		uint64_t end = point->address;
		TRY(make_end(edges, &end, false));
		TRY_ALLOC(!end || vec_push(&edges->list, (struct edge){end, end, point->count, 0}));
		edges->nameless.part += end ? 0 : point->count;
		edges->nameless.whole += point->count;
	}
	return NULL;
}

struct error *bolt_edges_list(struct bolt_edges *edges)
{
	struct image *image = edges->conversion->image;
	TRY(image_load_symbols(image));
	edges->names.image = image;
	/* BOLT has changed the order by which `local/1` is numbered. */
	edges->names.names_files = image->is_rewritten;
	TRY(bat_read(&edges->bat, image));
	return has_plain_samples(edges) ? list_points(edges) : list_branches(edges);
}

struct error *bolt_edges_weigh(const struct bolt_edges *edges, struct flow_function *function)
{
	const trace_vec *traces = &edges->conversion->counts.traces;
	if (!bat_function_at(&edges->bat, function->entry)) {
		graph_note_traces(function, traces);
		TRY(graph_build(function, BLOCKS_OF_BOLT));
	}
	return weigh_ranges(function, traces);
}

/* As BoltAddressTranslation::getFallthroughsInTrace: from each block's start to the next one's. */
static struct error *run_through_blocks(const struct bat_function *table,
					const struct flow_function *part, const struct trace *trace,
					edge_vec *list)
{
	size_t first, last;
	if (!code_find_range(&part->code, trace->to, trace->end, &first, &last))
		return NULL;
	/* What comes from outside may be no return but an exception, at the landing pad after a
	 * call. */
	bool runs_on = first > 0 && trace->from && runs_on_into(part, trace, first);
	const struct bat_entry *from = bat_block_at(table, trace->to - runs_on);
	uint64_t origin = bolt_edges_origin(table);
	for (const struct bat_entry *to; from && (to = bat_next_block(table, from, trace->end));
	     from = to)
		TRY_ALLOC(vec_push(list, (struct edge){origin | from->input, origin | to->input,
						       trace->count, 0}));
	return NULL;
}

struct error *bolt_edges_list_fall_throughs(const struct bolt_edges *edges,
					    const struct flow_function *function, edge_vec *list)
{
	const struct bat_function *table = bat_function_at(&edges->bat, function->entry);
	if (table)
		vec_each_within(trace, &edges->conversion->counts.traces, to, function->entry,
				function->parts.items->end)
			TRY(run_through_blocks(table, function, trace, list));
	const struct instruction *all = function->code.instructions.items;
	vec_each(edge, &function->edges)
		if (edge->kind == EDGE_FALL_THROUGH && edge->count && !function->code.has_invalid)
			TRY_ALLOC(vec_push(list,
					   (struct edge){bolt_source_address(&all[edge->source]),
							 all[edge->source + 1].address, edge->count,
							 0}));
	return NULL;
}

const struct named_code *bolt_edges_locate(const struct bolt_edges *edges, uint64_t end,
					   uint64_t *offset)
{
	size_t index = (uint32_t)(end << 2 >> (FUNCTION_SHIFT + 2));
	bool is_original = end >> MARK_SHIFT == ORIGINAL_MARK && index < edges->bat.functions.count;
	const struct named_code *code = bolt_names_at(
		&edges->names, is_original ? edges->bat.functions.items[index]->address : end);
	*offset = is_original ? (uint32_t)end : code ? end - code->origin : 0;
	return code;
}

struct error *bolt_edges_judge(const struct bolt_edges *edges, size_t functions)
{
	struct conversion *conversion = edges->conversion;
	if (functions > 0)
		TRY(warn_of_unusable_ranges(conversion, &edges->usage));
	return check_symbol_usage(conversion, functions,
				  has_plain_samples(edges)
					  ? percent(edges->nameless.part, edges->nameless.whole)
					  : range_usage_unplaced(conversion, &edges->usage));
}

void bolt_edges_deinit(struct bolt_edges *edges)
{
	bolt_names_deinit(&edges->names);
	bat_deinit(&edges->bat);
	vec_deinit(&edges->list);
	vec_deinit(&edges->rewritten_calls);
}
