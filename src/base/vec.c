#include "base/vec.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

/* From here on, rounding up to a huge page adds little. */
#define WORTH_HUGE_PAGES (16 * MIB)

void vec_deinit(void *vec)
{
	struct vec *raw = vec;
	free(raw->items);
	*raw = (struct vec){0};
}

void prefer_huge_pages(void *memory, size_t size)
{
	/* Advising part of a mapping would split it, and realloc would then copy it. */
	size_t into_page = (uintptr_t)memory % (size_t)getpagesize();
	if (size >= WORTH_HUGE_PAGES)
		(void)madvise((char *)memory - into_page, into_page + malloc_usable_size(memory),
			      MADV_HUGEPAGE);
}

bool vec_grow(struct vec *vec, size_t extra, size_t item_size)
{
	size_t needed = saturating_add(vec->count, extra);
	size_t capacity = MAX(needed, vec->capacity * 2);
	size_t bytes = saturating_multiply(MAX(capacity, 1), item_size);
	void *items = bytes <= PTRDIFF_MAX ? realloc(vec->items, bytes) : NULL;
	if (!items)
		return false;
	prefer_huge_pages(items, bytes);
	vec->items = items;
	vec->capacity = capacity;
	return true;
}

void vec_trim_raw(struct vec *vec, size_t item_size)
{
	size_t size = vec->count * item_size;
	if (size == 0 || vec->count == vec->capacity)
		return;
	/* Of a small one, realloc would leave a sliver between two blocks that stay. */
	bool is_small = size < MIB;
	void *items = is_small ? malloc(size) : realloc(vec->items, size);
	if (items && is_small) {
		memcpy(items, vec->items, size);
		free(vec->items);
	}
	if (items)
		*vec = (struct vec){items, vec->count, vec->count};
}

void *vec_insert_raw(struct vec *vec, size_t index, size_t item_size)
{
	if (!vec_reserve_raw(vec, 1, item_size))
		return NULL;
	char *item = (char *)vec->items + index * item_size;
	memmove(item + item_size, item, (vec->count++ - index) * item_size);
	return memset(item, 0, item_size);
}

bool vec_append_raw(struct vec *vec, const void *source, size_t count, size_t item_size)
{
	if (count == 0)
		return true;
	if (!vec_reserve_raw(vec, count, item_size))
		return false;
	memcpy((char *)vec->items + vec->count * item_size, source, count * item_size);
	vec->count += count;
	return true;
}

void vec_remove_raw(struct vec *vec, size_t index, size_t count, size_t item_size)
{
	if (count == 0)
		return;
	char *item = (char *)vec->items + index * item_size;
	vec->count -= count;
	memmove(item, item + count * item_size, (vec->count - index) * item_size);
}

bool vec_reset_raw(struct vec *vec, size_t count, size_t item_size)
{
	vec->count = 0;
	if (!vec_reserve_raw(vec, count, item_size))
		return false;
	memset(vec->items, 0, count * item_size);
	vec->count = count;
	return true;
}

int compare_text_pointers(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

bool texts_insert(text_vec *texts, const char *text)
{
	size_t at = 0;
	int order = -1;
	while (text && at < texts->count && (order = strcmp(texts->items[at], text)) < 0)
		at++;
	if (!text || order == 0 || !vec_reserve(texts, 1))
		return order == 0;
	memmove(texts->items + at + 1, texts->items + at, (texts->count++ - at) * sizeof(text));
	memcpy(texts->items + at, &text, sizeof(text));
	return true;
}

bool numbers_sort_unique(number_vec *numbers)
{
	if (!vec_sort_by_raw(&numbers->raw, sizeof(uint64_t), 0))
		return false;
	size_t kept = 0;
	vec_each(number, numbers)
		if (kept == 0 || *number != numbers->items[kept - 1])
			numbers->items[kept++] = *number;
	numbers->count = kept;
	return true;
}
