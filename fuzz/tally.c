/* perf's pipe for `record -f counts`: how it is cut into reads must not change the counts. */
#include "always_on/tally.h"
#include "harness.h"

/* Counts in two batches, so that the second needs the mappings that the first has left. */
static bool count(const uint8_t *data, size_t size, size_t piece, uint64_t *figure)
{
	SCOPED(tally_deinit) struct tally tally = {0};
	for (size_t half = 0, at = 0; half < 2; half++) {
		for (size_t end = half ? size : size / 2, step; at < end; at += step) {
			step = MIN(piece, end - at);
			if (!settle(tally_add(&tally, data + at, step)))
				return false;
		}
		if (!settle(tally_count(&tally, half ? UINT64_MAX : tally.complete_until)))
			return false;
	}
	*figure = tally.store.totals.samples;
	vec_each(binary, &tally.store.binaries)
		vec_each(item, &binary->table.items)
			*figure = hash_mix(*figure, item->figures.count);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint64_t whole = 0, pieces = 0;
	REQUIRE(count(data, size, size, &whole) == count(data, size, 7, &pieces));
	REQUIRE(whole == pieces);
	return 0;
}
