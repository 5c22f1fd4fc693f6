#include "counts/counts.h"

struct error *trace_batch_flush(struct trace_batch *batch)
{
	struct map *traces = &batch->counts->traces.map;
	size_t count = batch->count;
	uint64_t hashes[TRACE_BATCH_SIZE], weight = batch->sample->weight;
	uint64_t in_first_half = batch->sample->weight_in_first_half;
	for (size_t i = 0; i < count; i++) {
		hashes[i] = hash_bytes(&batch->keys[i], sizeof(struct trace_key));
		map_prefetch_slot(traces, hashes[i]);
	}
	for (size_t i = 0; i < count; i++)
		map_prefetch_entry(traces, hashes[i], sizeof(struct trace_count));
	for (size_t i = 0; i < count; i++) {
		struct trace_count *trace = map_insert_hashed(traces, &batch->keys[i], hashes[i],
							      sizeof(trace->key), sizeof(*trace));
		TRY_ALLOC(trace);
		trace->count += weight;
		trace->in_first_half += in_first_half;
		trace->mispredicted += batch->mispredicted[i] * weight;
	}
	batch->count = 0;
	return NULL;
}

struct error *counts_add_sample(struct counts *counts, const struct sample *sample)
{
	struct trace_batch batch;
	trace_batch_init(&batch, counts, sample);
	uint32_t end = OUTSIDE;
	const struct branch *branch = sample->branches;
	for (size_t left = sample->branch_count; left > 0; left--, branch++) {
		TRY(trace_batch_add(&batch, *branch, end, NO_CALLERS));
		end = branch->from;
	}
	return trace_batch_flush(&batch);
}

struct error *counts_merge_trace(struct counts *counts, struct trace_count trace)
{
	struct trace_count *sum = map_insert(&counts->traces, &trace.key);
	TRY_ALLOC(sum);
	add_to(&sum->count, trace.count);
	add_to(&sum->in_first_half, trace.in_first_half);
	add_to(&sum->mispredicted, trace.mispredicted);
	return NULL;
}

struct error *counts_merge_point(struct counts *counts, struct point_count point)
{
	struct point_count *sum = map_insert(&counts->points, &point.key);
	TRY_ALLOC(sum);
	add_to(&sum->count, point.count);
	add_to(&sum->in_first_half, point.in_first_half);
	add_to(&sum->periods, point.periods);
	return NULL;
}

struct error *counts_add_point(struct counts *counts, const struct sample *sample)
{
	struct point_key key = {sample->chain[0], NO_CALLERS};
	for (size_t i = sample->chain_length; i-- > 1;)
		TRY(counts_enter(counts, key.context, sample->chain[i], &key.context));
	return counts_merge_point(counts, (struct point_count){key, sample->weight,
							       sample->weight_in_first_half,
							       sample->periods});
}

struct error *counts_enter(struct counts *counts, uint32_t parent, uint32_t call, uint32_t *context)
{
	struct context_key key = {parent, call};
	const struct context *node = map_insert(&counts->contexts, &key);
	TRY_ALLOC(node);
	*context = (uint32_t)(node - counts->contexts.items) + 1;
	return NULL;
}

static struct error *add_counts(struct counts *counts, const struct counts *more)
{
	SCOPED(vec_deinit) VEC(uint32_t) renumbered = {0};
	TRY_ALLOC(vec_reset(&renumbered, more->contexts.count + 1));
	for (size_t i = 0; i < more->contexts.count; i++) {
		struct context_key key = more->contexts.items[i].key;
		TRY(counts_enter(counts, renumbered.items[key.parent], key.call,
				 &renumbered.items[i + 1]));
	}
	vec_each(each, &more->traces) {
		struct trace_count trace = *each;
		trace.key.context = renumbered.items[trace.key.context];
		TRY(counts_merge_trace(counts, trace));
	}
	vec_each(each, &more->points) {
		struct point_count point = *each;
		point.key.context = renumbered.items[point.key.context];
		TRY(counts_merge_point(counts, point));
	}
	for (size_t outcome = 0; outcome < CHAIN_OUTCOMES; outcome++)
		counts->chains[outcome] += more->chains[outcome];
	return NULL;
}

struct error *counts_absorb(struct counts *counts, struct counts *more)
{
	if (counts->traces.count + counts->points.count < more->traces.count + more->points.count) {
		struct counts larger = *more;
		*more = *counts;
		*counts = larger;
	}
	TRY(add_counts(counts, more));
	counts_deinit(more);
	return NULL;
}

void counts_deinit(struct counts *counts)
{
	map_deinit(&counts->traces);
	map_deinit(&counts->points);
	map_deinit(&counts->contexts);
	*counts = (struct counts){0};
}

struct error *check_total_count(uint64_t total)
{
	if (total <= MAX_TOTAL_COUNT)
		return NULL;
	return error_fix(error_new(FINDING_LIMIT, "the counts add up to more than 2^48"),
			 "divide them by a common number");
}
