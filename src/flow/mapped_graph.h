/* The graphs of the sampled functions, from the compiler's own map of their blocks. */
#pragma once

#include "binary/address_map.h"
#include "flow/edges.h"

/* A zeroed one is empty. Edges lead between indexes of the map's blocks, and are in order. */
struct mapped_graph {
	struct address_map map;
	edge_vec edges;		   /* within functions */
	edge_vec calls;		   /* to entries */
	number_vec counts;	   /* for each block */
	VEC(uint32_t) function_of; /* likewise */
	VEC(bool) is_copy;	   /* likewise: the first block of its id stands for it */
	struct range_usage usage;
};

MUST_CHECK struct error *mapped_graph_build(struct mapped_graph *graph, struct image *image,
					    const struct placed_counts *counts);
void mapped_graph_deinit(struct mapped_graph *graph);
