#include "counts/cache.h"

#include "base/workers.h"

/* Most libraries have few samples, so the table starts small. */
enum { FIRST_TRACES = 1 << 6, MAX_TRACES = 1 << 16, MAX_EVICTED = 1 << 11 };
enum { MAX_POINTS = 1 << 14, MAX_CACHED_CONTEXTS = 1 << 15 };
/* How many branches are counted between two checks for room. */
enum { BRANCHES_AT_ONCE = 32 };

/* A trace leaves when its count has reached FULL, and a weight is less, so no figure overflows. */
enum { FIGURE_BITS = 21, FULL = 1 << (FIGURE_BITS - 1) };
enum { FIRST_HALF_SHIFT = FIGURE_BITS, MISPREDICTED_SHIFT = 2 * FIGURE_BITS };

static uint64_t figure_at(uint64_t figures, unsigned shift)
{
	return figures >> shift & ((1U << FIGURE_BITS) - 1);
}

/* The counts outgrow every cache, so all entries are asked for before one is touched. */
static struct error *add_to_shard(struct counts_shard *shard, const struct cached_trace *all,
				  const uint16_t *indexes, size_t count)
{
	uint64_t hashes[MAX_EVICTED];
	struct map *traces = &shard->traces.map;
	SCOPED(release_lock) pthread_mutex_t *held = take_lock(&shard->lock);
	for (size_t i = 0; i < count; i++) {
		hashes[i] = hash_bytes(&all[indexes[i]].key, sizeof(struct trace_key));
		map_prefetch_slot(traces, hashes[i]);
	}
	for (size_t i = 0; i < count; i++)
		map_prefetch_entry(traces, hashes[i], sizeof(struct trace_count));
	for (size_t i = 0; i < count; i++) {
		const struct cached_trace *trace = &all[indexes[i]];
		struct trace_count *sum = map_insert_hashed(traces, &trace->key, hashes[i],
							    sizeof(sum->key), sizeof(*sum));
		TRY_ALLOC(sum);
		sum->count += figure_at(trace->figures, 0);
		sum->in_first_half += figure_at(trace->figures, FIRST_HALF_SHIFT);
		sum->mispredicted += figure_at(trace->figures, MISPREDICTED_SHIFT);
	}
	return NULL;
}

/* Of up to MAX_EVICTED traces, those that are empty or wholly outside go to no shard. */
static struct error *add_to_counts(struct counts *counts, const struct cached_trace *traces,
				   size_t count)
{
	uint8_t shards[MAX_EVICTED];
	uint16_t indexes[MAX_EVICTED], ends[COUNTS_SHARDS + 1] = {0};
	for (size_t i = 0; i < count; i++) {
		struct trace_key key = traces[i].key;
		bool counts_at_all = traces[i].figures && (key.from & key.to) != OUTSIDE;
		shards[i] = (uint8_t)(counts_at_all ? shard_of_place(key.from) : COUNTS_SHARDS);
		ends[shards[i]]++;
	}
	for (size_t shard = 0, start = 0; shard <= COUNTS_SHARDS; shard++) {
		size_t size = ends[shard];
		ends[shard] = (uint16_t)start;
		start += size;
	}
	for (size_t i = 0; i < count; i++)
		indexes[ends[shards[i]]++] = (uint16_t)i;
	/* Threads that all began at the same shard would follow each other from lock to lock. */
	for (size_t i = 0; i < COUNTS_SHARDS && count > 0; i++) {
		size_t shard = (i + shards[0]) % COUNTS_SHARDS, start = shard ? ends[shard - 1] : 0;
		if (ends[shard] > start)
			TRY(add_to_shard(&counts->shards[shard], traces, indexes + start,
					 ends[shard] - start));
	}
	return NULL;
}

static struct error *drain_evicted(struct counts_cache *cache)
{
	size_t count = cache->evicted.count;
	cache->evictions += count;
	cache->evicted.count = 0;
	return add_to_counts(cache->counts, cache->evicted.items, count);
}

static struct error *drain_table(struct counts_cache *cache)
{
	for (size_t at = 0; at < cache->traces.count; at += MAX_EVICTED)
		TRY(add_to_counts(cache->counts, cache->traces.items + at,
				  MIN(cache->traces.count - at, MAX_EVICTED)));
	vec_deinit(&cache->traces);
	return NULL;
}

/* Empties the list of evicted traces, and enlarges the table if they keep coming. */
static struct error *make_room(struct counts_cache *cache)
{
	TRY(drain_evicted(cache));
	size_t size = cache->traces.count;
	if (size == MAX_TRACES || cache->evictions < 4 * size)
		return NULL;
	size = size ? 2 * size : FIRST_TRACES;
	TRY(drain_table(cache));
	cache->evictions = 0;
	TRY_ALLOC(vec_reset(&cache->traces, size) &&
		  vec_reserve(&cache->evicted, MIN(size, MAX_EVICTED)));
	return NULL;
}

static ALWAYS_INLINE struct trace_key key_at(const struct sample *sample,
					     const struct range_end *ends, size_t index)
{
	struct branch branch = sample->branches[index];
	if (ends)
		return (struct trace_key){branch.from, branch.to, ends[index].end,
					  ends[index].context};
	return (struct trace_key){branch.from, branch.to,
				  index ? sample->branches[index - 1].from : OUTSIDE, NO_CALLERS};
}

static struct error *add_heavy_sample(struct counts *counts, const struct sample *sample,
				      const struct range_end *ends)
{
	for (size_t i = 0; i < sample->branch_count; i++) {
		struct trace_count trace = {key_at(sample, ends, i), sample->weight,
					    sample->branches[i].mispredicted * sample->weight,
					    sample->weight_in_first_half};
		if ((trace.key.from & trace.key.to) != OUTSIDE)
			TRY(counts_merge_trace(counts, trace));
	}
	return NULL;
}

static ALWAYS_INLINE void add_some(struct counts_cache *cache, const struct sample sample,
				   const struct range_end *ends, size_t first, size_t end)
{
	struct cached_trace *traces = cache->traces.items;
	struct cached_trace *evicted = cache->evicted.items + cache->evicted.count;
	size_t mask = cache->traces.count - 1;
	uint64_t plain = sample.weight | sample.weight_in_first_half << FIRST_HALF_SHIFT;
	uint64_t mispredicted = plain | sample.weight << MISPREDICTED_SHIFT;
	for (size_t i = first; i < end; i++) {
		struct trace_key key = key_at(&sample, ends, i);
		uint64_t ends_of_branch = key.from | (uint64_t)key.to << 32;
		uint64_t rest = key.end | (uint64_t)key.context << 32;
		uint64_t hash = (ends_of_branch + (rest << 20 | rest >> 44)) * 0x9e3779b97f4a7c15U;
		struct cached_trace *slot = &traces[hash / (UINT64_MAX / MAX_TRACES + 1) & mask];
		if (!LIKELY(vec_key_at(slot, 0) == ends_of_branch &&
			    vec_key_at(slot, sizeof(ends_of_branch)) == rest &&
			    !(slot->figures & FULL))) {
			*evicted++ = *slot;
			memcpy(&slot->key, (uint64_t[]){ends_of_branch, rest}, sizeof(key));
			slot->figures = 0;
		}
		slot->figures += sample.branches[i].mispredicted ? mispredicted : plain;
	}
	cache->evicted.count = (size_t)(evicted - cache->evicted.items);
}

static ALWAYS_INLINE struct error *
add_branches(struct counts_cache *cache, const struct sample *sample, const struct range_end *ends)
{
	if (!LIKELY(sample->weight < FULL))
		return add_heavy_sample(cache->counts, sample, ends);
	for (size_t i = 0; i < sample->branch_count; i += BRANCHES_AT_ONCE) {
		if (cache->evicted.count + BRANCHES_AT_ONCE > MIN(cache->traces.count, MAX_EVICTED))
			TRY(make_room(cache));
		add_some(cache, *sample, ends, i, MIN(i + BRANCHES_AT_ONCE, sample->branch_count));
	}
	return NULL;
}

struct error *cache_add_sample(struct counts_cache *cache, const struct sample *sample)
{
	return add_branches(cache, sample, NULL);
}

struct error *cache_add_ranges(struct counts_cache *cache, const struct sample *sample,
			       const struct range_end *ends)
{
	return add_branches(cache, sample, ends);
}

struct error *cache_learn_context(struct counts_cache *cache, struct context_key key,
				  uint32_t *context)
{
	TRY(counts_enter(cache->counts, key, context));
	if (cache->contexts.count == MAX_CACHED_CONTEXTS)
		map_clear(&cache->contexts);
	struct context *known = map_insert(&cache->contexts, &key);
	TRY_ALLOC(known);
	known->number = *context;
	return NULL;
}

static struct error *drain_points(struct counts_cache *cache)
{
	vec_each(point, &cache->points)
		TRY(counts_merge_point(cache->counts, *point));
	map_clear(&cache->points);
	return NULL;
}

struct error *cache_add_point(struct counts_cache *cache, const struct sample *sample)
{
	struct point_key key = {sample->chain[0], NO_CALLERS};
	for (size_t i = sample->chain_length; i-- > 1;)
		TRY(cache_enter(cache, (struct context_key){key.context, sample->chain[i]},
				&key.context));
	struct point_count *sum = map_insert(&cache->points, &key);
	TRY_ALLOC(sum);
	add_to(&sum->count, sample->weight);
	add_to(&sum->in_first_half, sample->weight_in_first_half);
	add_to(&sum->periods, sample->periods);
	return cache->points.count == MAX_POINTS ? drain_points(cache) : NULL;
}

struct error *cache_finish(struct counts_cache *cache)
{
	TRY(drain_evicted(cache));
	TRY(drain_table(cache));
	TRY(drain_points(cache));
	for (size_t outcome = 0; cache->counts && outcome < CHAIN_OUTCOMES; outcome++)
		cache->counts->chains[outcome] += cache->chains[outcome];
	cache_deinit(cache);
	return NULL;
}

void cache_deinit(struct counts_cache *cache)
{
	vec_deinit(&cache->traces);
	vec_deinit(&cache->evicted);
	map_deinit(&cache->points);
	map_deinit(&cache->contexts);
	*cache = (struct counts_cache){0};
}
