#include "counts/aging.h"

#include "base/clock.h"
#include "counts/period_name.h"

#include <math.h>

enum { WEIGHT_BITS = 24, MILLISECONDS_PER_SECOND = 1000, SECONDS_PER_DAY = 86400 };

struct error *aging_note(struct aging *aging, const char *path)
{
	uint64_t time;
	if (!aging->half_life)
		return NULL;
	if (!period_time(path, &time))
		return error_fix(
			error_new(FINDING_USAGE,
				  "--half-life cannot tell the age of %s from its name", path),
			"give only the files of `pgokit record --every`, or name it as they are, "
			"by its time in UTC: 20270131T235959.000Z-NAME.counts");
	/* One host with a wrong clock would make all the others count for nothing. */
	if (time / MILLISECONDS_PER_SECOND >
	    clock_read(CLOCK_REALTIME) / NANOSECONDS_PER_SECOND + SECONDS_PER_DAY)
		return error_fix(
			error_new(FINDING_USAGE, "%s is dated over a day from now", path),
			"check the clocks of its host and of this one; rename or remove it");
	aging->newest = MAX(aging->newest, time);
	return NULL;
}

/*
 * Most counts of a period are small, so rounding to the nearest would drop them all, or keep them
 * all whole. This rounds 0.3 up three times in ten, going by `hash`.
 */
static uint64_t scale(uint64_t count, uint64_t weight, uint64_t hash)
{
	uint64_t chance = hash_mix(hash_mix(hash, 1), 2) >> (64 - WEIGHT_BITS);
	return (uint64_t)(((__uint128_t)count * weight + chance) >> WEIGHT_BITS);
}

static struct error *scale_items(struct item_table *table, uint64_t weight, uint64_t seed)
{
	SCOPED(item_table_deinit) struct item_table before = *table;
	*table = (struct item_table){0};
	vec_each(item, &before.items) {
		/* With one hash for all figures, no part comes to exceed the whole. */
		uint64_t hash = hash_mix(hash_bytes(item->bytes, item->size), seed);
		struct item_figures old = item->figures;
		struct item_figures figures = {
			scale(old.count, weight, hash), scale(old.in_first_half, weight, hash),
			.mispredicted = scale(old.mispredicted, weight, hash)};
		if (figures.count == 0)
			continue;
		if (item_is_point(stored_key(item)))
			figures.periods =
				(uint64_t)((__uint128_t)old.periods * figures.count / old.count);
		TRY(item_table_add(table, stored_key(item), figures));
	}
	return NULL;
}

struct error *aging_apply(struct aging aging, const char *path, struct counts_store *store)
{
	uint64_t time;
	if (!aging.half_life || !period_time(path, &time) || time == aging.newest)
		return NULL;
	double half_lives =
		(double)(aging.newest - time) / (double)(aging.half_life * MILLISECONDS_PER_SECOND);
	uint64_t weight = (uint64_t)round(exp2((double)WEIGHT_BITS - half_lives));

	struct counts_totals *totals = &store->totals;
	uint64_t *const sums[] = {&totals->samples,   &totals->with_branches,
				  &totals->in_kernel, &totals->branch_entries,
				  &totals->lost,      &totals->missed};
	for (size_t i = 0; i < ARRAY_SIZE(sums); i++)
		*sums[i] = scale(*sums[i], weight, time);
	vec_each(binary, &store->binaries) {
		struct binary_heading *heading = &binary->heading;
		heading->own_samples = scale(heading->own_samples, weight, time);
		heading->traced_samples = scale(heading->traced_samples, weight, time);
		TRY(scale_items(&binary->table, weight, time));
	}
	return NULL;
}
