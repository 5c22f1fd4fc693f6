/* How concentrated a profile's counts are, as LLVM defines it. */
#pragma once

#include "base/error.h"
#include "base/map.h"

enum { SUMMARY_CUTOFFS = 16, CUTOFF_SCALE = 1000000 };
/* Where LLVM draws its lines. */
enum { HOT_CUTOFF = 990000, COLD_CUTOFF = 999999 };

/* The hottest `sites` counts, all `min_count` or more, make up `cutoff` millionths of the total. */
struct summary_entry {
	uint32_t cutoff;
	uint64_t min_count, sites;
};

struct summary {
	uint64_t total, max_count, sites;
	struct summary_entry entries[SUMMARY_CUTOFFS];
};

struct count_frequency {
	uint64_t key; /* a count */
	uint64_t sites;
};

typedef MAP(struct count_frequency) histogram;

MUST_CHECK struct error *histogram_add(histogram *counts, uint64_t count);
MUST_CHECK struct error *histogram_add_all(histogram *counts, const histogram *more);
/* Leaves `counts` fit only to be freed. */
MUST_CHECK struct error *summarise(histogram *counts, struct summary *summary);
/* One for each thread. */
typedef VEC(histogram) histogram_vec;

/* The same for their sum. There is at least one. */
MUST_CHECK struct error *summarise_all(histogram_vec *counts, struct summary *summary);
void histograms_deinit(histogram_vec *counts);

/* The first entry at or past `cutoff`. */
const struct summary_entry *summary_entry_at(const struct summary *summary, uint32_t cutoff);

static inline uint64_t summary_min_count(const struct summary *summary, uint32_t cutoff)
{
	return summary_entry_at(summary, cutoff)->min_count;
}
