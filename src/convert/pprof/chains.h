/* Preparing call chains: their order, and the calls in the code that they pass through. */
#pragma once

#include "convert/conversion.h"
#include "flow/call_map.h"

/* Numbers the contexts by their calls, since the numbers from counting depend on the threads. */
MUST_CHECK struct error *renumber_contexts(struct placed_counts *counts);
/*
 * Has `call_map` learn the functions at `addresses`, which are in order, and adds to those the
 * calls that a chain may have skipped.
 */
MUST_CHECK struct error *list_skipped_calls(const struct placed_counts *counts,
					    struct call_map *call_map, number_vec *addresses);
