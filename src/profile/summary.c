#include "profile/summary.h"

static const uint32_t cutoffs[SUMMARY_CUTOFFS] = {
	10000,	100000, 200000, 300000, 400000, 500000, 600000, 700000,
	800000, 900000, 950000, 990000, 999000, 999900, 999990, 999999,
};

struct error *histogram_add(histogram *counts, uint64_t count)
{
	struct count_frequency *frequency = map_insert(counts, &count);
	TRY_ALLOC(frequency);
	frequency->sites++;
	return NULL;
}

struct error *histogram_add_all(histogram *counts, const histogram *more)
{
	vec_each(added, more) {
		struct count_frequency *frequency = map_insert(counts, &added->key);
		TRY_ALLOC(frequency);
		frequency->sites += added->sites;
	}
	return NULL;
}

static uint64_t add_weight(uint64_t sum, const struct count_frequency *frequency)
{
	return saturating_add(sum, saturating_multiply(frequency->key, frequency->sites));
}

struct error *summarise(histogram *counts, struct summary *summary)
{
	TRY_ALLOC(vec_sort_by(counts, key));
	*summary = (struct summary){0};
	vec_each(frequency, counts) {
		summary->total = add_weight(summary->total, frequency);
		summary->sites += frequency->sites;
		summary->max_count = frequency->key;
	}

	struct summary_entry entry = {0};
	uint64_t sum = 0;
	for (size_t i = 0, left = counts->count; i < SUMMARY_CUTOFFS; i++) {
		entry.cutoff = cutoffs[i];
		while (left > 0 &&
		       sum < (__uint128_t)summary->total * entry.cutoff / CUTOFF_SCALE) {
			const struct count_frequency *next = &counts->items[--left];
			sum = add_weight(sum, next);
			entry.min_count = next->key;
			entry.sites += next->sites;
		}
		summary->entries[i] = entry;
	}
	return NULL;
}

struct error *summarise_all(histogram_vec *counts, struct summary *summary)
{
	for (size_t i = 1; i < counts->count; i++)
		TRY(histogram_add_all(counts->items, &counts->items[i]));
	return summarise(counts->items, summary);
}

void histograms_deinit(histogram_vec *counts)
{
	vec_each(each, counts)
		map_deinit(each);
	vec_deinit(counts);
}

const struct summary_entry *summary_entry_at(const struct summary *summary, uint32_t cutoff)
{
	size_t i = 0;
	while (i + 1 < SUMMARY_CUTOFFS && summary->entries[i].cutoff < cutoff)
		i++;
	return &summary->entries[i];
}
