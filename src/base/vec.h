/*
 * A growing array: `VEC(struct row) rows = {0};` has `rows.items` and `rows.count`.
 * Whatever allocates gives false or NULL without memory, and leaves the array as it was.
 * The macros may evaluate their array argument more than once.
 */
#pragma once

#include "base/common.h"

struct vec {
	void *items;
	size_t count, capacity;
};

#define VEC(type)                     \
	union {                       \
		struct vec raw;       \
		struct {              \
			type *items;  \
			size_t count; \
		};                    \
	}

#define vec_item_size(v) sizeof(__typeof__(*(v)->items))
#define vec_offset_of(v, field) offsetof(__typeof__(*(v)->items), field)
#define vec_last(v) ((v)->items[(v)->count - 1])
#define vec_each(item, v) \
	for (__typeof__(*(v)->items) *item = (v)->items; item != (v)->items + (v)->count; item++)

/* Makes room for `extra` more items. */
#define vec_reserve(v, extra) vec_reserve_raw(&(v)->raw, (extra), vec_item_size(v))
#define vec_push(v, ...) \
	(vec_reserve(v, 1) ? ((v)->items[(v)->count] = (__VA_ARGS__), (v)->count++, true) : false)
/* Inserts a zeroed item before `index` and gives its address. */
#define vec_insert(v, index) \
	((__typeof__((v)->items))vec_insert_raw(&(v)->raw, (index), vec_item_size(v)))
#define vec_add(v) vec_insert(v, (v)->count)
#define vec_append(v, source, n) vec_append_raw(&(v)->raw, (source), (n), vec_item_size(v))
#define vec_remove(v, index, n) vec_remove_raw(&(v)->raw, (index), (n), vec_item_size(v))
/* Replaces the content with `n` zeroed items. */
#define vec_reset(v, n) vec_reset_raw(&(v)->raw, (n), vec_item_size(v))

#define vec_sort(v, compare) vec_sort_raw(&(v)->raw, vec_item_size(v), (compare))
/* A stable sort by a uint64_t field, in linear time. Sort by the minor key first. */
#define vec_sort_by(v, field) vec_sort_by_raw(&(v)->raw, vec_item_size(v), vec_offset_of(v, field))
/* In an array sorted by a uint64_t field: the number of items whose field is below `key`. */
#define vec_lower_bound(v, field, key) \
	vec_lower_bound_raw(&(v)->raw, vec_item_size(v), vec_offset_of(v, field), (key))
/* The same, at or below `key`. A field of UINT64_MAX is never counted. */
#define vec_upper_bound(v, field, key) vec_lower_bound(v, field, saturating_add((key), 1))

/* In such an array: loops over the items whose field is from `start` up to `end`, or is `key`. */
#define vec_each_within(item, v, field, start, end)                                         \
	for (__typeof__(*(v)->items) *item = (v)->items + vec_lower_bound(v, field, start); \
	     item != (v)->items + (v)->count && item->field < (end); item++)
#define vec_each_with(item, v, field, key) vec_each_within(item, v, field, key, (uint64_t)(key) + 1)

/* Frees any VEC and leaves it empty. Suits SCOPED. */
void vec_deinit(void *vec);

/* Gives back the room that a VEC has to spare. It may move the items. */
#define vec_trim(v) vec_trim_raw(&(v)->raw, vec_item_size(v))
void vec_trim_raw(struct vec *vec, size_t item_size);

/* For a large allocation from malloc: fewer page faults, and fewer misses of the TLB. */
void prefer_huge_pages(void *memory, size_t size);
MUST_CHECK bool vec_grow(struct vec *vec, size_t extra, size_t item_size);
MUST_CHECK void *vec_insert_raw(struct vec *vec, size_t index, size_t item_size);
MUST_CHECK bool vec_append_raw(struct vec *vec, const void *source, size_t count, size_t item_size);
void vec_remove_raw(struct vec *vec, size_t index, size_t count, size_t item_size);
MUST_CHECK bool vec_reset_raw(struct vec *vec, size_t count, size_t item_size);
void vec_sort_raw(struct vec *vec, size_t item_size, int (*compare)(const void *, const void *));
MUST_CHECK bool vec_sort_by_raw(struct vec *vec, size_t item_size, size_t key_offset);

MUST_CHECK static inline bool vec_reserve_raw(struct vec *vec, size_t extra, size_t item_size)
{
	return LIKELY(vec->items && extra <= vec->capacity - vec->count) ||
	       vec_grow(vec, extra, item_size);
}

static inline uint64_t vec_key_at(const void *items, size_t offset)
{
	uint64_t key;
	memcpy(&key, (const char *)items + offset, sizeof(key));
	return key;
}

static inline size_t vec_lower_bound_raw(const struct vec *vec, size_t item_size, size_t key_offset,
					 uint64_t key)
{
	size_t low = 0;
	for (size_t left = vec->count; left > 0; left /= 2) {
		size_t middle = low + left / 2;
		bool below = vec_key_at(vec->items, middle * item_size + key_offset) < key;
		low += below ? left - left / 2 : 0;
	}
	return low;
}

typedef VEC(uint8_t) byte_vec;
typedef VEC(const char *) text_vec;

/* For vec_sort, where each item is a pointer to a string, or starts with one. */
int compare_text_pointers(const void *left, const void *right);

/* Adds to a list in that order, unless it has the text. False without memory, or for NULL. */
MUST_CHECK bool texts_insert(text_vec *texts, const char *text);

/* A set of numbers, such as addresses. */
typedef VEC(uint64_t) number_vec;

MUST_CHECK bool numbers_sort_unique(number_vec *numbers);

/* In a sorted set: how many numbers are below `key`. */
static inline size_t numbers_below(const number_vec *numbers, uint64_t key)
{
	return vec_lower_bound_raw(&numbers->raw, sizeof(key), 0, key);
}

static inline bool numbers_include(const number_vec *numbers, uint64_t key)
{
	size_t at = numbers_below(numbers, key);
	return at < numbers->count && numbers->items[at] == key;
}
