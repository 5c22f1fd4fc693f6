#include "convert/llvm/contexts/call_order.h"

/* Functions are numbered in order of name here, so that ties fall the same way in every run. */
struct call {
	uint64_t key; /* the caller above the callee */
	uint64_t weight;
	bool is_in_tree;
};

struct vertex {
	const struct trie_function *function;
	size_t first_call, next_call, end_call;
	size_t visit, low; /* Tarjan's numbers, from 1 */
	size_t cycle;	   /* the visit number of its component's root, once that is complete */
	size_t group, callers_in_tree;
	bool is_queued;
};

struct ranked_call {
	uint64_t coldness;
	struct call *call;
};

struct graph {
	VEC(struct vertex) vertices;
	MAP(struct call) calls;
	number_vec path, open;
	VEC(struct ranked_call) ranked;
	number_vec queue;
	size_t visits;
	number_vec *order; /* bottom-up, until the end */
};

static void graph_deinit(struct graph *graph)
{
	vec_deinit(&graph->vertices);
	map_deinit(&graph->calls);
	vec_deinit(&graph->path);
	vec_deinit(&graph->open);
	vec_deinit(&graph->ranked);
	vec_deinit(&graph->queue);
}

static size_t caller_of(const struct call *call)
{
	return call->key >> 32;
}

static size_t callee_of(const struct call *call)
{
	return (uint32_t)call->key;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct vertex *)a)->function->name,
		      ((const struct vertex *)b)->function->name);
}

static struct error *build_graph(struct graph *graph, const struct trie *trie,
				 const trie_node_vec *nodes, uint64_t cold)
{
	SCOPED(vec_deinit) number_vec rank = {0};
	TRY_ALLOC(vec_reset(&rank, trie->functions.count));
	vec_each(node, nodes)
		if (rank.items[(*node)->function->number]++ == 0)
			TRY_ALLOC(vec_push(&graph->vertices,
					   (struct vertex){.function = (*node)->function}));
	vec_sort(&graph->vertices, compare_names);
	for (size_t i = 0; i < graph->vertices.count; i++)
		rank.items[graph->vertices.items[i].function->number] = i;

	vec_each(entry, nodes) {
		const struct trie_node *node = *entry;
		if (is_base_context(node))
			continue;
		uint64_t key = rank.items[node->parent->function->number] << 32 |
			       rank.items[node->function->number];
		struct call *call = map_insert(&graph->calls, &key);
		TRY_ALLOC(call);
		if (node->samples && node->parent->samples)
			add_to(&call->weight, trie_call_count(node));
	}

	TRY_ALLOC(vec_sort_by(&graph->calls, key));
	size_t kept = 0;
	vec_each(call, &graph->calls) {
		if (cold && call->weight <= cold)
			continue;
		struct vertex *caller = &graph->vertices.items[caller_of(call)];
		if (caller->end_call == 0)
			caller->first_call = caller->next_call = kept;
		graph->calls.items[kept++] = *call;
		caller->end_call = kept;
	}
	return NULL;
}

static size_t find_group(struct vertex *vertices, size_t at)
{
	while (vertices[at].group != at)
		at = vertices[at].group = vertices[vertices[at].group].group;
	return at;
}

/* Marks a spanning tree of the cycle's hottest calls (Kruskal), leaving all its calls ranked. */
static struct error *span_cycle(struct graph *graph, size_t first_member)
{
	struct vertex *vertices = graph->vertices.items;
	graph->ranked.count = 0;
	for (size_t i = graph->open.count; i-- > first_member;) {
		struct vertex *member = &vertices[graph->open.items[i]];
		member->group = graph->open.items[i];
		for (size_t at = member->first_call; at < member->end_call; at++) {
			struct call *call = &graph->calls.items[at];
			if (vertices[callee_of(call)].cycle == member->cycle)
				TRY_ALLOC(vec_push(&graph->ranked,
						   (struct ranked_call){~call->weight, call}));
		}
	}
	TRY_ALLOC(vec_sort_by(&graph->ranked, coldness));
	vec_each(ranked, &graph->ranked) {
		size_t from = find_group(vertices, caller_of(ranked->call));
		size_t to = find_group(vertices, callee_of(ranked->call));
		ranked->call->is_in_tree = from != to;
		vertices[callee_of(ranked->call)].callers_in_tree += from != to;
		vertices[to].group = from;
	}
	return NULL;
}

static struct error *queue_if_free(struct graph *graph, size_t at)
{
	struct vertex *vertex = &graph->vertices.items[at];
	if (vertex->is_queued || vertex->callers_in_tree > 0)
		return NULL;
	vertex->is_queued = true;
	TRY_ALLOC(vec_push(&graph->queue, at));
	return NULL;
}

/* The component is the open vertices from `root` on. */
static struct error *close_component(struct graph *graph, size_t root)
{
	struct vertex *vertices = graph->vertices.items;
	size_t first = graph->open.count;
	do
		vertices[graph->open.items[--first]].cycle = vertices[root].visit;
	while (graph->open.items[first] != root);
	TRY(span_cycle(graph, first));
	graph->open.count = first;

	graph->queue.count = 0;
	vec_each(ranked, &graph->ranked)
		TRY(queue_if_free(graph, caller_of(ranked->call)));
	TRY(queue_if_free(graph, root));
	for (size_t i = 0; i < graph->queue.count; i++) {
		const struct vertex *caller = &vertices[graph->queue.items[i]];
		for (size_t at = caller->first_call; at < caller->end_call; at++) {
			const struct call *call = &graph->calls.items[at];
			if (!call->is_in_tree)
				continue;
			vertices[callee_of(call)].callers_in_tree--;
			TRY(queue_if_free(graph, callee_of(call)));
		}
	}
	for (size_t i = graph->queue.count; i-- > 0;)
		TRY_ALLOC(vec_push(graph->order, vertices[graph->queue.items[i]].function->number));
	return NULL;
}

static struct error *enter(struct graph *graph, size_t at)
{
	graph->vertices.items[at].visit = graph->vertices.items[at].low = ++graph->visits;
	TRY_ALLOC(vec_push(&graph->path, at));
	TRY_ALLOC(vec_push(&graph->open, at));
	return NULL;
}

/* Tarjan's search for strongly connected components, without recursion. */
static struct error *search_from(struct graph *graph, size_t start)
{
	struct vertex *vertices = graph->vertices.items;
	TRY(enter(graph, start));
	while (graph->path.count > 0) {
		size_t at = vec_last(&graph->path);
		struct vertex *vertex = &vertices[at];
		if (vertex->next_call == vertex->end_call) {
			graph->path.count--;
			if (vertex->low == vertex->visit)
				TRY(close_component(graph, at));
			continue;
		}
		size_t callee = callee_of(&graph->calls.items[vertex->next_call]);
		if (!vertices[callee].visit) {
			TRY(enter(graph, callee));
			continue;
		}
		if (!vertices[callee].cycle)
			vertex->low = MIN(vertex->low, vertices[callee].low);
		vertex->next_call++;
	}
	return NULL;
}

struct error *find_top_down_order(const struct trie *trie, const trie_node_vec *nodes,
				  uint64_t cold, number_vec *order)
{
	SCOPED(graph_deinit) struct graph graph = {.order = order};
	TRY(build_graph(&graph, trie, nodes, cold));
	for (size_t i = 0; i < graph.vertices.count; i++)
		if (!graph.vertices.items[i].visit)
			TRY(search_from(&graph, i));

	for (size_t low = 0, high = order->count; low + 1 < high; low++, high--) {
		uint64_t swapped = order->items[low];
		order->items[low] = order->items[high - 1];
		order->items[high - 1] = swapped;
	}
	return NULL;
}
