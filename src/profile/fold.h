/* Sorting a list, and adding up its equal items. Inlined, so that the callbacks are too. */
#pragma once

#include "base/vec.h"

/* Sorts, and gives whether any two items may be equal. Most input is in order already. */
#define vec_sort_if_needed(v, compare) vec_sort_if_needed_raw(&(v)->raw, vec_item_size(v), compare)
/* Sorts, and keeps the first of each run of equal items, after `add(self, first, other)`. */
#define vec_fold(v, compare, add, self) \
	vec_fold_raw(&(v)->raw, vec_item_size(v), compare, add, self)

/*
 * Makes room for `extra` items in a list that is folded only when it is full, and once more at the
 * end. It is then left half empty, so neither repeats nor many small additions cost more than
 * their share. False without memory.
 */
#define vec_fold_for_room(v, extra, compare, add, self) \
	((extra) <= (v)->raw.capacity - (v)->count ||   \
	 (vec_fold(v, compare, add, self), vec_reserve(v, MAX(extra, (v)->count))))

static ALWAYS_INLINE bool vec_sort_if_needed_raw(struct vec *vec, size_t size,
						 int (*compare)(const void *, const void *))
{
	const char *items = vec->items;
	for (size_t i = 1; i < vec->count; i++) {
		if (compare(items + (i - 1) * size, items + i * size) >= 0) {
			vec_sort_raw(vec, size, compare);
			return true;
		}
	}
	return false;
}

static ALWAYS_INLINE void vec_fold_raw(struct vec *vec, size_t size,
				       int (*compare)(const void *, const void *),
				       void (*add)(void *, void *, const void *), void *self)
{
	if (!vec_sort_if_needed_raw(vec, size, compare))
		return;
	char *first = vec->items, *last = first;
	for (const char *item = first + size; item < first + vec->count * size; item += size) {
		if (compare(last, item) == 0)
			add(self, last, item);
		else
			memmove(last += size, item, size);
	}
	vec->count = (size_t)(last - first) / size + 1;
}
