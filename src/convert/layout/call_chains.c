/*
 * Call-chain clustering, of Ottoni and Maher's "Optimizing function placement for large-scale
 * data-center applications": each function's cluster goes after that of its heaviest caller, and
 * the densest clusters come first. The thresholds are those of Propeller's ChainClusterBuilder.
 */
#include "convert/layout/order.h"

#define MAX_CLUSTER_SIZE (2 * MIB) /* a huge page */
#define MIN_SHARE_OF_CALLS 10	   /* one in so many */
#define MAX_FALL_IN_DENSITY 8

/* A function, and the cluster that it leads unless that was merged. */
struct cluster {
	uint32_t leader; /* or one nearer to that */
	uint32_t next, last;
	struct layout_node total;
	uint64_t calls;	     /* to the function */
	uint64_t calls_from; /* to the function at hand, from the cluster */
};

struct ranked {
	double weight;
	uint32_t index;
};

struct clustering {
	VEC(struct cluster) clusters;
	edge_vec by_callee;
	VEC(struct ranked) ranked;
};

static void clustering_deinit(struct clustering *clustering)
{
	vec_deinit(&clustering->clusters);
	vec_deinit(&clustering->by_callee);
	vec_deinit(&clustering->ranked);
}

static int compare_heaviest_first(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;
	return COMPARE(b->weight, a->weight) ?: COMPARE(a->index, b->index);
}

static struct cluster *cluster_of(const struct clustering *clustering, uint64_t function)
{
	struct cluster *all = clustering->clusters.items, *at = &all[function];
	for (; at != &all[at->leader]; at = &all[at->leader])
		at->leader = all[at->leader].leader;
	return at;
}

static struct layout_node sum_of(const struct cluster *a, const struct cluster *b)
{
	return (struct layout_node){saturating_add(a->total.size, b->total.size),
				    saturating_add(a->total.count, b->total.count)};
}

static bool may_follow(const struct cluster *caller, const struct cluster *callee)
{
	return caller != callee &&
	       MAX(caller->total.size, callee->total.size) <= MAX_CLUSTER_SIZE &&
	       layout_density(sum_of(caller, callee)) * MAX_FALL_IN_DENSITY >=
		       layout_density(caller->total);
}

static void follow_heaviest_caller(const struct clustering *clustering, uint32_t function)
{
	struct cluster *own = &clustering->clusters.items[function], *best = NULL;
	vec_each_with(call, &clustering->by_callee, to, function)
		cluster_of(clustering, call->from)->calls_from = 0;
	vec_each_with(call, &clustering->by_callee, to, function) {
		struct cluster *caller = cluster_of(clustering, call->from);
		if (!may_follow(caller, own))
			continue;
		caller->calls_from += call->count;
		best = !best || caller->calls_from > best->calls_from ? caller : best;
	}
	if (!best || best->calls_from * MIN_SHARE_OF_CALLS < own->calls)
		return;
	own->leader = best->leader;
	best->total = sum_of(best, own);
	clustering->clusters.items[best->last].next = function;
	best->last = own->last;
}

struct error *order_functions(struct layout_graph *graph)
{
	SCOPED(clustering_deinit) struct clustering clustering = {0};
	TRY_ALLOC(vec_reset(&clustering.clusters, graph->nodes.count) &&
		  vec_reset(&clustering.ranked, graph->nodes.count) &&
		  vec_append(&clustering.by_callee, graph->edges.items, graph->edges.count) &&
		  vec_sort_by(&clustering.by_callee, to));
	struct cluster *all = clustering.clusters.items;
	for (uint32_t i = 0; i < graph->nodes.count; i++) {
		all[i] = (struct cluster){i, .last = i, .total = graph->nodes.items[i]};
		vec_each_with(call, &clustering.by_callee, to, i)
			all[i].calls += call->from == i ? 0 : call->count;
		clustering.ranked.items[i] = (struct ranked){(double)all[i].calls, i};
	}
	vec_sort(&clustering.ranked, compare_heaviest_first);
	vec_each(function, &clustering.ranked)
		follow_heaviest_caller(&clustering, function->index);

	vec_each(function, &clustering.ranked)
		function->weight = layout_density(all[function->index].total);
	vec_sort(&clustering.ranked, compare_heaviest_first);
	vec_each(first, &clustering.ranked)
		for (uint32_t at = first->index; all[first->index].leader == first->index;
		     at = all[at].next) {
			TRY_ALLOC(vec_push(&graph->order, at));
			if (at == all[first->index].last)
				break;
		}
	return NULL;
}
