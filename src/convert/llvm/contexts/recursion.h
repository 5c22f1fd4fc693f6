/* Shortening calling contexts. These take any VEC of calls, outermost first, without padding. */
#pragma once

#include "base/vec.h"

/* As CSProfileGenerator::compressRecursionContext: turns a b a b c into a b c. */
#define compress_recursion(v, max_cycle) \
	compress_recursion_raw(&(v)->raw, vec_item_size(v), (max_cycle))
#define keep_nearest_calls(v, depth) vec_remove((v), 0, (v)->count - MIN((v)->count, (depth)))

void compress_recursion_raw(struct vec *calls, size_t call_size, size_t max_cycle);
