/* How often each function called each other, for lld's --call-graph-ordering-file. */
#pragma once

#include "profile/kind.h"

struct call_graph {
	MAP(struct counted_call {
		struct call_pair {
			const char *caller;
			const char *callee;
		} key;
		uint64_t count;
	}) calls;
	struct string_pool texts;
};

/* The names are among its texts. */
MUST_CHECK struct error *call_graph_add(struct call_graph *graph, struct call_pair pair,
					uint64_t count, struct merging *merging);
