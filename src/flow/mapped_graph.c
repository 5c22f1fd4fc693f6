#include "flow/mapped_graph.h"

struct place {
	uint64_t address;
	uint32_t block, first_of_id;
	uint64_t runs; /* of the ranges through its start */
};

struct graph_builder {
	struct mapped_graph *graph;
	VEC(struct place) places; /* in order of address */
	MAP(struct edge_index {
		uint64_t key; /* the source, above the target */
		uint64_t count;
	}) edges,
		calls;
};

static void graph_builder_deinit(struct graph_builder *builder)
{
	vec_deinit(&builder->places);
	map_deinit(&builder->edges);
	map_deinit(&builder->calls);
}

static const struct mapped_block *block_of(const struct graph_builder *builder,
					   const struct place *place)
{
	return &builder->graph->map.blocks.items[place->block];
}

static bool in_one_function(const struct graph_builder *builder, const struct place *one,
			    const struct place *other)
{
	const uint32_t *functions = builder->graph->function_of.items;
	return one && other && functions[one->block] == functions[other->block];
}

static bool is_entry(const struct graph_builder *builder, const struct place *place)
{
	const struct mapped_graph *graph = builder->graph;
	return graph->map.functions.items[graph->function_of.items[place->block]].first ==
	       place->block;
}

static struct error *list_places(struct graph_builder *builder)
{
	struct mapped_graph *graph = builder->graph;
	const struct address_map *map = &graph->map;
	TRY_ALLOC(vec_reset(&graph->function_of, map->blocks.count) &&
		  vec_reset(&graph->counts, map->blocks.count) &&
		  vec_reset(&graph->is_copy, map->blocks.count));
	for (uint32_t index = 0; index < map->functions.count; index++) {
		SCOPED(map_deinit)
		MAP(struct first_of_id {
			uint32_t key;
			uint32_t block;
		}) ids = {0};
		for (uint32_t i = map->functions.items[index].first;
		     i < map->functions.items[index].end; i++) {
			size_t known = ids.count;
			struct first_of_id *first = map_insert(&ids, &map->blocks.items[i].id);
			TRY_ALLOC(first);
			first->block = ids.count > known ? i : first->block;
			graph->function_of.items[i] = index;
			graph->is_copy.items[i] = first->block != i;
			TRY_ALLOC(vec_push(
				&builder->places,
				(struct place){map->blocks.items[i].address, i, first->block, 0}));
		}
	}
	TRY_ALLOC(vec_sort_by(&builder->places, address));
	return NULL;
}

/* The block whose code holds `address`, or NULL. */
static struct place *holder_of(const struct graph_builder *builder, uint64_t address)
{
	size_t after = vec_upper_bound(&builder->places, address, address);
	while (after > 0 && block_of(builder, &builder->places.items[after - 1])->size == 0)
		after--;
	struct place *place = after ? &builder->places.items[after - 1] : NULL;
	return place && address - place->address < block_of(builder, place)->size ? place : NULL;
}

/* A jump leads to the first of the empty blocks that share its target. */
static struct place *target_at(const struct graph_builder *builder, uint64_t address)
{
	struct place *holder = holder_of(builder, address);
	vec_each_with(place, &builder->places, address, address)
		if (!holder || in_one_function(builder, place, holder))
			return place;
	return holder;
}

static struct error *add_edge(struct graph_builder *builder, const struct place *from,
			      const struct place *to, uint64_t count)
{
	uint64_t key = (uint64_t)from->first_of_id << 32 | to->first_of_id;
	struct edge_index *edge =
		map_insert(is_entry(builder, to) ? &builder->calls : &builder->edges, &key);
	TRY_ALLOC(edge);
	edge->count += count;
	return NULL;
}

static bool can_run_through(const struct graph_builder *builder, const struct place *first,
			    const struct place *last)
{
	for (; first < last; first++)
		if (!(block_of(builder, first)->flags & BLOCK_CAN_FALL_THROUGH) ||
		    !in_one_function(builder, first, first + 1))
			return false;
	return first == last;
}

/* The range starts within `first`, or just after it if that ends in a call or an untaken jump. */
static struct error *add_range(struct graph_builder *builder, const struct trace *trace,
			       struct place *first)
{
	struct place *last = holder_of(builder, trace->end);
	if (!last || trace->end < trace->to || !can_run_through(builder, first, last)) {
		builder->graph->usage.impossible += trace->count;
		return NULL;
	}
	builder->graph->usage.used += trace->count;
	if (trace->runs_on && last != &vec_last(&builder->places) &&
	    in_one_function(builder, last, last + 1))
		TRY(add_edge(builder, last, last + 1, trace->count));
	first->runs += first->address == trace->to ? trace->count : 0;
	for (; first < last; first++) {
		TRY(add_edge(builder, first, first + 1, trace->count));
		first[1].runs += trace->count;
	}
	return NULL;
}

/* A block may have been seen only by a call or a return in its middle. */
static void note_seen(const struct graph_builder *builder, const struct place *place,
		      uint64_t count)
{
	uint64_t *most = place ? &builder->graph->counts.items[place->first_of_id] : &count;
	*most = MAX(*most, count);
}

static struct error *add_trace(struct graph_builder *builder, const struct trace *trace)
{
	struct place *from = trace_has_branch(trace) ? holder_of(builder, trace->from) : NULL;
	struct place *to = target_at(builder, trace->to);
	bool is_at_start = to && to->address == trace->to;
	bool is_way_in = is_at_start && (is_entry(builder, to) ||
					 (block_of(builder, to)->flags & BLOCK_IS_LANDING_PAD));
	if (!is_way_in && (trace_follows_return(trace) || trace_follows_untaken(trace)))
		to = holder_of(builder, trace->to - 1) ?: to;
	else if (from && is_at_start && trace->kind != INSTRUCTION_RETURN &&
		 (is_entry(builder, to) || in_one_function(builder, from, to)))
		TRY(add_edge(builder, from, to, trace->count));
	note_seen(builder, from, trace->count);
	note_seen(builder, to, trace->count);
	return to && trace_has_range(trace) ? add_range(builder, trace, to) : NULL;
}

static struct error *list_edges(const struct edge_index *all, size_t count, edge_vec *edges)
{
	TRY_ALLOC(vec_reset(edges, count));
	for (size_t i = 0; i < count; i++)
		edges->items[i] =
			(struct edge){all[i].key >> 32, (uint32_t)all[i].key, all[i].count, 0};
	return edges_combine(edges);
}

/* Samples do not balance, so a block ran as often as the most that any sign of it shows. */
static struct error *count_blocks(struct graph_builder *builder)
{
	struct mapped_graph *graph = builder->graph;
	SCOPED(vec_deinit) traffic_vec traffic = {0};
	TRY_ALLOC(vec_reset(&traffic, graph->counts.count));
	vec_each(edge, &graph->edges) {
		traffic.items[edge->from].near_out += edge->count;
		traffic.items[edge->to].near_in += edge->count;
	}
	vec_each(call, &graph->calls)
		traffic.items[call->to].near_in += call->count;
	vec_each(place, &builder->places) {
		const struct traffic *own = &traffic.items[place->first_of_id];
		note_seen(builder, place, MAX(place->runs, MAX(own->near_in, own->near_out)));
	}
	return NULL;
}

struct error *mapped_graph_build(struct mapped_graph *graph, struct image *image,
				 const struct placed_counts *counts)
{
	SCOPED(vec_deinit) number_vec addresses = {0};
	TRY(list_sampled_addresses(counts, &addresses));
	TRY(address_map_read(&graph->map, image, &addresses));
	SCOPED(graph_builder_deinit) struct graph_builder builder = {.graph = graph};
	TRY(list_places(&builder));
	vec_each(trace, &counts->traces)
		TRY(add_trace(&builder, trace));
	TRY(list_edges(builder.edges.items, builder.edges.count, &graph->edges));
	TRY(list_edges(builder.calls.items, builder.calls.count, &graph->calls));
	return count_blocks(&builder);
}

void mapped_graph_deinit(struct mapped_graph *graph)
{
	address_map_deinit(&graph->map);
	vec_deinit(&graph->edges);
	vec_deinit(&graph->calls);
	vec_deinit(&graph->counts);
	vec_deinit(&graph->function_of);
	vec_deinit(&graph->is_copy);
}
