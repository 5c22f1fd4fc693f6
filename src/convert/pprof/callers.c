#include "convert/pprof/callers.h"

static uint64_t function_at(const struct callers *callers, uint64_t address)
{
	return place_at(callers->places, address).function;
}

/* A function's cold part has a symbol of its own, but runs in the frame of the rest. */
static bool lacks_frame_in(const struct function_calls *calls, struct known_place at)
{
	return calls && calls->key == at.function && range_at(&calls->frameless, at.place->address);
}

static bool lacks_frame(const struct callers *callers, struct known_place at)
{
	return lacks_frame_in(call_map_at(callers->call_map, at.place->address), at);
}

typedef MAP(struct call_edge) edge_map;

static struct error *add_edge(edge_map *edges, uint64_t call, uint64_t callee, uint64_t count)
{
	if (!callee)
		return NULL;
	struct call_edge *edge = map_insert(edges, &((struct call_edge_key){call, callee}));
	TRY_ALLOC(edge);
	add_to(&edge->count, count);
	return NULL;
}

static struct error *read_branches(struct callers *callers, const struct conversion *conversion)
{
	const struct places *places = callers->places;
	size_t at = 0;
	vec_each(trace, &conversion->counts.traces) {
		while (places->addresses.items[at] < trace->to)
			at++;
		if (!trace->to ||
		    places->groups.items[places->known.items[at].group].entry != trace->to ||
		    !trace_enters(trace, !is_call(trace->kind) &&
						 function_at(callers, trace->from) == trace->to))
			continue;
		struct call_edge edge = {{trace->from, trace->to}, trace->count};
		if (callers->by_callee.count &&
		    memcmp(&vec_last(&callers->by_callee).key, &edge.key, sizeof(edge.key)) == 0)
			add_to(&vec_last(&callers->by_callee).count, edge.count);
		else
			TRY_ALLOC(vec_push(&callers->by_callee, edge));
	}
	return NULL;
}

static struct error *read_chains(struct callers *callers, const struct conversion *conversion)
{
	const struct call_context *contexts = conversion->counts.contexts.items;
	SCOPED(map_deinit) edge_map edges = {0};
	SCOPED(vec_deinit) number_vec totals = {0};
	TRY_ALLOC(vec_reset(&totals, conversion->counts.contexts.count));
	vec_each(point, &conversion->counts.points) {
		if (point->context == NO_CALLERS)
			continue;
		totals.items[point->context] += point->count;
		struct known_place leaf = place_at(callers->places, point->address);
		if (!lacks_frame(callers, leaf))
			TRY(add_edge(&edges, contexts[point->context].call, leaf.function,
				     point->count));
	}
	for (size_t i = totals.count; i-- > 1;) {
		uint32_t parent = contexts[i].parent;
		totals.items[parent] += totals.items[i];
		if (parent != NO_CALLERS && totals.items[i] > 0)
			TRY(add_edge(&edges, contexts[parent].call,
				     function_at(callers, contexts[i].call), totals.items[i]));
	}
	TRY_ALLOC(vec_append(&callers->by_call, edges.items, edges.count) &&
		  vec_sort_by(&callers->by_call, key.callee) &&
		  vec_sort_by(&callers->by_call, key.call));
	return NULL;
}

struct error *callers_read(struct callers *callers, const struct conversion *conversion)
{
	callers->has_branches = conversion->counts.traces.count > 0;
	return callers->has_branches ? read_branches(callers, conversion)
				     : read_chains(callers, conversion);
}

size_t callers_count(const struct callers *callers, uint64_t function)
{
	return vec_upper_bound(&callers->by_callee, key.callee, function) -
	       vec_lower_bound(&callers->by_callee, key.callee, function);
}

static bool is_known_to_call(const struct callers *callers, uint64_t call, uint64_t callee)
{
	if (call_map_target(callers->call_map, call) == callee)
		return true;
	VEC(struct call_edge) calls = {
		.items = callers->by_callee.items +
			 vec_lower_bound(&callers->by_callee, key.callee, callee),
		.count = callers_count(callers, callee)};
	size_t at = vec_lower_bound(&calls, key.call, call);
	return at < calls.count && calls.items[at].key.call == call;
}

/* Only those in a function that `outer` calls, unless that is 0. */
static struct error *find_among_branches(const struct callers *callers, uint64_t callee,
					 uint64_t outer, likely_caller_vec *found)
{
	vec_each_with(edge, &callers->by_callee, key.callee, callee) {
		uint64_t caller = function_at(callers, edge->key.call);
		if (!outer || (caller && is_known_to_call(callers, outer, caller)))
			TRY_ALLOC(vec_push(found,
					   (struct likely_caller){edge->key.call, edge->count}));
	}
	return NULL;
}

static struct error *find_in_function(const struct callers *callers, uint64_t function,
				      uint64_t target, uint64_t weight, likely_caller_vec *found)
{
	const struct function_calls *calls = call_map_at(callers->call_map, function);
	if (!calls)
		return NULL;
	vec_each(site, &calls->sites)
		if (site->target == target &&
		    numbers_include(&callers->places->addresses, site->last_byte))
			TRY_ALLOC(vec_push(found, (struct likely_caller){site->last_byte, weight}));
	return NULL;
}

/* The calls to `target`, or the indirect ones for 0, in the functions that `outer` calls. */
static struct error *find_in_code(const struct callers *callers, uint64_t target, uint64_t outer,
				  likely_caller_vec *found)
{
	uint64_t function = call_map_target(callers->call_map, outer);
	if (function)
		return find_in_function(callers, function, target, 1, found);
	vec_each_with(edge, &callers->by_call, key.call, outer) {
		TRY(find_in_function(callers, edge->key.callee, target, edge->count, found));
	}
	return NULL;
}

struct error *callers_find(const struct callers *callers, struct known_place callee, uint64_t call,
			   likely_caller_vec *found)
{
	uint64_t function = callee.function, address = callee.place->address;
	found->count = 0;
	if (!function)
		return NULL;
	if (callers->has_branches) {
		if (call && is_known_to_call(callers, call, function))
			return NULL;
		TRY(find_among_branches(callers, function, call, found));
		if (call && found->count == 0 && lacks_frame(callers, callee))
			return find_among_branches(callers, function, 0, found);
		return NULL;
	}
	/* After a precise sample, the function may have returned by the time of its chain. */
	if (call && !lacks_frame(callers, callee) &&
	    call_map_misses(callers->call_map, call, address))
		return find_in_code(callers, function, call, found);
	if (!call || !lacks_frame(callers, callee))
		return NULL;
	TRY(find_in_code(callers, function, call, found));
	/* A chain that was not made from frame pointers may be whole. */
	if (found->count || call_map_target(callers->call_map, call) == function)
		return NULL;
	return find_in_code(callers, 0, call, found);
}

struct caller_question callers_question(const struct callers *callers, struct known_place callee,
					uint64_t call)
{
	const struct function_calls *calls =
		call ? call_map_at(callers->call_map, callee.place->address) : NULL;
	return (struct caller_question){callee.function, call, calls,
					lacks_frame_in(calls, callee)};
}

bool callers_is_later_call(const struct callers *callers, struct known_place leaf, uint64_t call)
{
	uint64_t address = leaf.place->address;
	const struct call_map *call_map = callers->call_map;
	if (callers->has_branches || !call_map_misses(call_map, call, address) ||
	    call_map_at(call_map, call) != call_map_at(call_map, address))
		return false;
	/* Unless the chain skips a frame, that of a callee which calls back. */
	const struct function_calls *callee =
		call_map_at(call_map, call_map_target(call_map, call));
	if (!lacks_frame(callers, leaf))
		return true;
	uint64_t entry = call_map_at(call_map, address)->key;
	vec_each(site, &callee->sites)
		if (!site->target || site->target == entry)
			return false;
	return true;
}

void callers_deinit(struct callers *callers)
{
	vec_deinit(&callers->by_call);
	vec_deinit(&callers->by_callee);
}
