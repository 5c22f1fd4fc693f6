/* Coverage from counts by address. */
#pragma once

#include "fit/coverage/covering.h"
#include "flow/edges.h"

/* A zeroed one is empty. */
struct edge_counts {
	struct sorted_edges edges; /* fill `by_source`, in any order */
	bool is_sampled;	   /* each edge is the samples at `to`, and comes from nowhere */
	number_vec entry_only;	   /* functions of which only the entry count is known */
};

/* Adds to `fit` what was found of the edges' ends, or lies in code without lines. */
MUST_CHECK struct error *cover_edge_counts(struct edge_counts *counts, struct covering *covering,
					   struct fit *fit);
void edge_counts_deinit(struct edge_counts *counts);
