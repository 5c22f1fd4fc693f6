#include "counts/counts.h"

#include "base/workers.h"

/* Leaves room for each thread to take one number more before it stops. */
#define MAX_CONTEXTS (1U << 31)

struct error *counts_create(struct counts **counts)
{
	if (*counts)
		return NULL;
	TRY_ALLOC(*counts = calloc(1, sizeof(**counts)));
	for (size_t i = 0; i < COUNTS_SHARDS; i++)
		(*counts)->shards[i].lock = BRIEF_LOCK;
	return NULL;
}

void counts_destroy(struct counts **counts)
{
	for (size_t i = 0; *counts && i < COUNTS_SHARDS; i++) {
		map_deinit(&(*counts)->shards[i].traces);
		map_deinit(&(*counts)->shards[i].points);
		map_deinit(&(*counts)->shards[i].contexts);
	}
	free(*counts);
	*counts = NULL;
}

struct error *counts_merge_trace(struct counts *counts, struct trace_count trace)
{
	struct counts_shard *shard = &counts->shards[shard_of_place(trace.key.from)];
	SCOPED(release_lock) pthread_mutex_t *held = take_lock(&shard->lock);
	struct trace_count *sum = map_insert(&shard->traces, &trace.key);
	TRY_ALLOC(sum);
	add_to(&sum->count, trace.count);
	add_to(&sum->in_first_half, trace.in_first_half);
	add_to(&sum->mispredicted, trace.mispredicted);
	return NULL;
}

struct error *counts_merge_point(struct counts *counts, struct point_count point)
{
	struct counts_shard *shard = &counts->shards[shard_of_place(point.key.place)];
	SCOPED(release_lock) pthread_mutex_t *held = take_lock(&shard->lock);
	struct point_count *sum = map_insert(&shard->points, &point.key);
	TRY_ALLOC(sum);
	add_to(&sum->count, point.count);
	add_to(&sum->in_first_half, point.in_first_half);
	add_to(&sum->periods, point.periods);
	return NULL;
}

struct error *counts_enter(struct counts *counts, struct context_key key, uint32_t *context)
{
	struct counts_shard *shard =
		&counts->shards[hash_bytes(&key, sizeof(key)) >> (64 - COUNTS_SHARD_BITS)];
	SCOPED(release_lock) pthread_mutex_t *held = take_lock(&shard->lock);
	struct context *node = map_insert(&shard->contexts, &key);
	TRY_ALLOC(node);
	if (!node->number)
		node->number = ++counts->context_count;
	*context = node->number;
	return node->number <= MAX_CONTEXTS
		       ? NULL
		       : error_fix(error_new(FINDING_LIMIT,
					     "there are more than 2^31 calling contexts"),
				   "use fewer callers, with --chain-depth");
}

struct counts_size counts_size(const struct counts *counts)
{
	struct counts_size size = {0};
	for (size_t i = 0; counts && i < COUNTS_SHARDS; i++) {
		size.traces += counts->shards[i].traces.count;
		size.points += counts->shards[i].points.count;
		size.contexts += counts->shards[i].contexts.count;
	}
	return size;
}

struct error *counts_list_contexts(const struct counts *counts, context_key_vec *list)
{
	TRY_ALLOC(vec_reset(list, counts_size(counts).contexts + 1));
	list->items[NO_CALLERS].call = OUTSIDE;
	for (size_t i = 0; counts && i < COUNTS_SHARDS; i++)
		vec_each(context, &counts->shards[i].contexts)
			list->items[context->number] = context->key;
	return NULL;
}

uint64_t counts_drop_points(struct counts *counts)
{
	uint64_t samples = 0;
	for (size_t i = 0; i < COUNTS_SHARDS; i++) {
		vec_each(point, &counts->shards[i].points)
			add_to(&samples, point->count);
		map_deinit(&counts->shards[i].points);
	}
	return samples;
}

struct error *counts_each_shard(const struct counts *counts,
				struct error *(*work)(void *, size_t, size_t), void *shared)
{
	struct counts_size size = counts_size(counts);
	return counts ? workers_for(workers_worth(size.traces + size.points), COUNTS_SHARDS, work,
				    shared)
		      : NULL;
}

struct absorption {
	struct counts *sum, *more;
	VEC(uint32_t) renumbered; /* the contexts of `more` */
};

static struct error *absorb_shard(void *shared, UNUSED size_t worker, size_t index)
{
	const struct absorption *absorption = shared;
	struct counts_shard *shard = &absorption->more->shards[index];
	vec_each(trace, &shard->traces) {
		trace->key.context = absorption->renumbered.items[trace->key.context];
		TRY(counts_merge_trace(absorption->sum, *trace));
	}
	vec_each(point, &shard->points) {
		point->key.context = absorption->renumbered.items[point->key.context];
		TRY(counts_merge_point(absorption->sum, *point));
	}
	map_deinit(&shard->traces);
	map_deinit(&shard->points);
	return NULL;
}

static struct error *add_counts(struct absorption *absorption)
{
	SCOPED(vec_deinit) context_key_vec contexts = {0};
	TRY(counts_list_contexts(absorption->more, &contexts));
	TRY_ALLOC(vec_reset(&absorption->renumbered, contexts.count));
	uint32_t *renumbered = absorption->renumbered.items;
	for (size_t i = 1; i < contexts.count; i++) {
		struct context_key key = {renumbered[contexts.items[i].parent],
					  contexts.items[i].call};
		TRY(counts_enter(absorption->sum, key, &renumbered[i]));
	}
	for (size_t outcome = 0; outcome < CHAIN_OUTCOMES; outcome++)
		absorption->sum->chains[outcome] += absorption->more->chains[outcome];
	return counts_each_shard(absorption->more, absorb_shard, absorption);
}

struct error *counts_absorb(struct counts **counts, struct counts **more)
{
	struct counts_size own = counts_size(*counts), added = counts_size(*more);
	if (!*counts || own.traces + own.points < added.traces + added.points) {
		struct counts *larger = *more;
		*more = *counts;
		*counts = larger;
	}
	struct absorption absorption = {.sum = *counts, .more = *more};
	struct error *error = *more ? add_counts(&absorption) : NULL;
	vec_deinit(&absorption.renumbered);
	counts_destroy(more);
	return error;
}

struct error *check_total_count(uint64_t total)
{
	if (total <= MAX_TOTAL_COUNT)
		return NULL;
	return error_fix(error_new(FINDING_LIMIT, "the counts add up to more than 2^48"),
			 "divide them by a common number");
}
