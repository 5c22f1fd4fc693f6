#include "convert/llvm/contexts/tail_calls.h"

/* A longer run of tail calls counts as ambiguous. */
enum { MAX_TAIL_CALLS = 256 };

struct seen_edge {
	struct tail_query key;
};

struct error *tail_calls_init(struct tail_calls *graph, const struct probe_index *index,
			      const trace_vec *traces)
{
	*graph = (struct tail_calls){.index = index};
	SCOPED(map_deinit) MAP(struct seen_edge) seen = {0};
	vec_each(trace, traces) {
		bool is_jump =
			trace->kind == INSTRUCTION_JUMP || trace->kind == INSTRUCTION_INDIRECT_JUMP;
		if (!is_jump && !is_call(trace->kind))
			continue;
		const struct probed_code *from = probed_code_at(index, trace->from);
		const struct probed_code *to = probed_code_at(index, trace->to);
		if (!from || !to || !from->function || !to->function ||
		    (is_jump && from->function == to->function))
			continue;

		struct tail_query key = {trace->from, to->function};
		if (map_find(&seen, &key))
			continue;
		TRY_ALLOC(map_insert(&seen, &key));
		struct tail_call_edge edge = {is_jump ? (uintptr_t)from->function : trace->from,
					      trace->from, to->function};
		TRY_ALLOC(vec_push(is_jump ? &graph->tail_calls : &graph->calls, edge));
	}
	TRY_ALLOC(vec_sort_by(&graph->calls, key));
	TRY_ALLOC(vec_sort_by(&graph->tail_calls, key));
	return NULL;
}

void tail_calls_deinit(struct tail_calls *graph)
{
	vec_deinit(&graph->calls);
	vec_deinit(&graph->tail_calls);
	map_deinit(&graph->answers);
	vec_deinit(&graph->paths);
	map_deinit(&graph->reach);
}

static struct error *explore(struct tail_calls *graph, const char *function, const char *goal,
			     size_t depth, struct tail_reach *result);

/* Counts the ways to `goal` over the edges with `key`. */
static struct error *try_edges(struct tail_calls *graph, bool of_call, uint64_t key,
			       const char *goal, size_t depth, struct tail_reach *result)
{
	const __typeof__(graph->calls) *edges = of_call ? &graph->calls : &graph->tail_calls;
	result->ways = REACH_NONE;
	for (size_t at = vec_lower_bound(edges, key, key);
	     at < edges->count && edges->items[at].key == key && result->ways != REACH_MANY; at++) {
		struct tail_reach onward;
		TRY(explore(graph, edges->items[at].callee, goal, depth + 1, &onward));
		if (onward.ways < REACH_ONE)
			continue;
		result->ways = result->ways == REACH_NONE ? onward.ways : REACH_MANY;
		result->next = &edges->items[at];
	}
	return NULL;
}

/* A way that comes back to a function still open adds nothing. */
static struct error *explore(struct tail_calls *graph, const char *function, const char *goal,
			     size_t depth, struct tail_reach *result)
{
	const struct tail_reach *known = map_find(&graph->reach, &function);
	*result = known ? *known
			: (struct tail_reach){function, function == goal ? REACH_ONE : REACH_MANY,
					      NULL};
	if (known || function == goal || depth > MAX_TAIL_CALLS)
		return NULL;
	TRY_ALLOC(map_insert(&graph->reach, &function));
	TRY(try_edges(graph, false, (uintptr_t)function, goal, depth, result));
	*map_find(&graph->reach, &function) = *result;
	return NULL;
}

static bool calls_directly(const struct tail_calls *graph, const struct tail_query *query)
{
	vec_each_with(call, &graph->calls, key, query->call)
		if (call->callee == query->callee)
			return true;
	return false;
}

static struct error *find_path(struct tail_calls *graph, struct tail_answer *answer)
{
	const char *goal = answer->key.callee;
	answer->first = graph->paths.count;
	if (calls_directly(graph, &answer->key))
		return NULL;

	struct tail_reach reach;
	map_clear(&graph->reach);
	TRY(try_edges(graph, true, answer->key.call, goal, 0, &reach));
	if (reach.ways != REACH_ONE)
		return NULL;
	for (const struct tail_call_edge *edge = reach.next; edge->callee != goal;
	     answer->count++) {
		edge = map_find(&graph->reach, &edge->callee)->next;
		TRY_ALLOC(vec_push(&graph->paths, edge->address));
	}
	return NULL;
}

struct error *tail_calls_restore(struct tail_calls *graph, const number_vec *calls,
				 const struct probed_code *leaf, number_vec *out)
{
	out->count = 0;
	for (size_t i = 0; i < calls->count; i++) {
		TRY_ALLOC(vec_push(out, calls->items[i]));
		if (graph->tail_calls.count == 0)
			continue;
		const struct probed_code *next =
			i + 1 < calls->count ? probed_code_at(graph->index, calls->items[i + 1])
					     : leaf;
		if (!next || !next->function)
			continue;

		struct tail_query query = {calls->items[i], next->function};
		size_t known = graph->answers.count;
		struct tail_answer *answer = map_insert(&graph->answers, &query);
		TRY_ALLOC(answer);
		if (graph->answers.count > known)
			TRY(find_path(graph, answer));
		TRY_ALLOC(vec_append(out, graph->paths.items + answer->first, answer->count));
	}
	return NULL;
}
