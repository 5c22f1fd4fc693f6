/* Counts between two addresses, as BOLT's profiles have them, and how they weigh a function. */
#pragma once

#include "flow/graph.h"

struct edge {
	uint64_t from, to; /* 0 for outside the binary */
	uint64_t count, mispredicted;
};

typedef VEC(struct edge) edge_vec;

/* Sorts the edges, and makes one of those that have the same ends. */
MUST_CHECK struct error *edges_combine(edge_vec *edges);

/* The same edges twice. */
struct sorted_edges {
	edge_vec by_source, by_target;
};

/* An instruction's edges. Near ones are the function's own; calls and returns are far. */
struct traffic {
	uint64_t near_in, far_in, near_out, far_out;
};

typedef VEC(struct traffic) traffic_vec;

/* Gives each instruction its traffic. Adds up the counts of the edges' ends, and of those found. */
MUST_CHECK struct error *find_traffic(struct flow_function *function,
				      const struct sorted_edges *edges, traffic_vec *traffic,
				      struct share *found);
/* After that, builds the graph, and sets the counts of instructions, blocks and decisions. */
MUST_CHECK struct error *weigh_traffic(struct flow_function *function,
				       const struct sorted_edges *edges,
				       const traffic_vec *traffic);
