/* Tells, in constant memory, when most of what a reader holds is the same few items over again. */
#pragma once

#include "base/common.h"

enum { REPETITION_BUCKETS = 64 };

/* A zeroed one is ready for use. */
struct repetition {
	size_t items, size; /* that are held; the size is in bytes */
	size_t checked_items, checked_size;
	uint8_t ranks[REPETITION_BUCKETS];
};

/*
 * Notes an item, of which `key` is a hash. At 16,384 items or 1 MiB, and then whenever either has
 * doubled, gives whether items come about four times or more on average. In between it gives false.
 */
bool is_mostly_repeats(struct repetition *seen, uint64_t key, size_t size);

/* Call it once the repeats have been added up, with what is left. */
static inline void repetition_restart(struct repetition *seen, size_t items, size_t size)
{
	seen->items = seen->checked_items = items;
	seen->size = seen->checked_size = size;
}
