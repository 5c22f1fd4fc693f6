/*
 * One thread's way of adding to counts. A few places take most samples, so the thread adds those up
 * in a small table that stays in its core's cache, and takes the locks of the counts only for what
 * falls out of it, in batches.
 */
#pragma once

#include "counts/counts.h"

/* A trace's three figures share a word, so that one addition raises them all. */
struct cached_trace {
	struct trace_key key;
	uint64_t figures;
};

/* Set `counts`, and zero the rest. It grows with use, to 1.5 MiB for traces. */
struct counts_cache {
	struct counts *counts;
	VEC(struct cached_trace) traces; /* by hash, without probing */
	VEC(struct cached_trace) evicted;
	size_t evictions; /* since `traces` last grew */
	MAP(struct point_count) points;
	MAP(struct context) contexts;
	uint64_t chains[CHAIN_OUTCOMES];
};

struct range_end {
	uint32_t end, context;
};

/* Counts the sample's branches without regard to its chain. */
MUST_CHECK struct error *cache_add_sample(struct counts_cache *cache, const struct sample *sample);
/* The same, with the end and the context of the range after each branch. */
MUST_CHECK struct error *cache_add_ranges(struct counts_cache *cache, const struct sample *sample,
					  const struct range_end *ends);
/* Counts the first place in the sample's chain, under the rest. */
MUST_CHECK struct error *cache_add_point(struct counts_cache *cache, const struct sample *sample);

MUST_CHECK struct error *cache_learn_context(struct counts_cache *cache, struct context_key key,
					     uint32_t *context);

/* As counts_enter. */
MUST_CHECK static ALWAYS_INLINE struct error *cache_enter(struct counts_cache *cache,
							  struct context_key key, uint32_t *context)
{
	const struct context *known = map_find(&cache->contexts, &key);
	if (!LIKELY(known))
		return cache_learn_context(cache, key, context);
	*context = known->number;
	return NULL;
}

/* Adds what it holds to the counts, and leaves it zeroed. */
MUST_CHECK struct error *cache_finish(struct counts_cache *cache);
void cache_deinit(struct counts_cache *cache);
