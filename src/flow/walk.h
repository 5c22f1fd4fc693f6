/* Visiting functions on all cores. Each is decoded for its visit, and nothing of it is kept. */
#pragma once

#include "flow/function.h"
#include "flow/place.h"

/* Visits come in no fixed order: store results by `function->index`, or sort them afterwards. */
struct visitor {
	void *self;
	/* Optional. Several run at once. */
	struct error *(*visit)(void *self, struct flow_function *function);
	/* Optional. Follows each visit, one at a time, and so may add to what `self` holds. */
	struct error *(*gather)(void *self, struct flow_function *function);
	struct range_usage *usage; /* optional: gets that of every function */
};

MUST_CHECK struct error *walk_symbols(const struct image *image, const symbol_vec *symbols,
				      struct visitor visitor);
MUST_CHECK struct error *walk_debug_functions(const struct image *image,
					      debug_function_vec *functions,
					      struct visitor visitor);
/* The functions that a trace leads into or a point lies in. Loads the image's symbols. */
MUST_CHECK struct error *walk_sampled_symbols(struct image *image,
					      const struct placed_counts *counts,
					      struct visitor visitor);

/* Those, and the functions that a branch or call comes from. The symbols are loaded. */
MUST_CHECK struct error *list_sampled_symbols(const struct image *image,
					      const struct placed_counts *counts, symbol_vec *list);
/* Adds the function that holds `address`, if any, once. Ask in order of address. */
MUST_CHECK struct error *list_function_at(const struct image *image, uint64_t address,
					  symbol_vec *list);
