/* Orders of blocks and of functions that keep hot code together. */
#pragma once

#include "flow/edges.h"

/* A block or a function. */
struct layout_node {
	uint64_t size, count;
};

/* Its edges lead between indexes of nodes, and are in order. */
struct layout_graph {
	VEC(struct layout_node) nodes;
	edge_vec edges;
	VEC(uint32_t) order; /* the result: every node once */
};

static inline void layout_graph_deinit(struct layout_graph *graph)
{
	vec_deinit(&graph->nodes);
	vec_deinit(&graph->edges);
	vec_deinit(&graph->order);
}

static inline double layout_density(struct layout_node node)
{
	return (double)node.count / (double)MAX(node.size, 1);
}

/* By Ext-TSP. Node 0 is the entry, and stays first. */
MUST_CHECK struct error *order_blocks(struct layout_graph *graph);
/* By call-chain clustering. The edges are calls. */
MUST_CHECK struct error *order_functions(struct layout_graph *graph);
