/* The distinct items are counted with Flajolet's HyperLogLog, to within some 13%. */
#include "profile/repetition.h"

#include "base/map.h"

#include <math.h>

enum { TELLING_REPEATS = 4, FIRST_CHECKED_ITEMS = 1 << 14 };
#define FIRST_CHECKED_SIZE MIB

static double estimate_distinct(const struct repetition *seen)
{
	const double buckets = (double)REPETITION_BUCKETS, bias = 0.709;
	double sum = 0, empty = 0;
	for (size_t i = 0; i < REPETITION_BUCKETS; i++) {
		sum += ldexp(1, -seen->ranks[i]);
		empty += seen->ranks[i] == 0;
	}
	/* Of few items, the buckets that are still empty tell more. */
	return empty > buckets / 8 ? buckets * log(buckets / empty)
				   : bias * buckets * buckets / sum;
}

bool is_mostly_repeats(struct repetition *seen, uint64_t key, size_t size)
{
	uint64_t hash = hash_mix(0, hash_bytes(&key, sizeof(key)));
	uint8_t *rank = &seen->ranks[hash % REPETITION_BUCKETS];
	*rank = (uint8_t)MAX(*rank, __builtin_clzll(hash | 1) + 1);
	seen->items++;
	seen->size += size;
	if (seen->items < MAX(FIRST_CHECKED_ITEMS, 2 * seen->checked_items) &&
	    seen->size < MAX(FIRST_CHECKED_SIZE, 2 * seen->checked_size))
		return false;
	repetition_restart(seen, seen->items, seen->size);
	return (double)seen->items >= (double)TELLING_REPEATS * estimate_distinct(seen);
}
