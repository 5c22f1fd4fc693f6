#include "base/string_pool.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FIRST_SLOT_COUNT = 16 };

/* Open addressing. A table that was outgrown stays in the arena: a thread may be searching it. */
struct pool_table {
	size_t mask;
	_Atomic(const char *) slots[];
};

static ALWAYS_INLINE const char *find(struct string_pool *pool, const char *text, size_t length,
				      uint64_t hash)
{
	struct pool_table *table = atomic_load_explicit(&pool->table, memory_order_acquire);
	if (!table)
		return NULL;
	for (;; hash++) {
		const char *copy = atomic_load_explicit(&table->slots[hash & table->mask],
							memory_order_acquire);
		if (!copy ||
		    (string_header(copy)->length == length && memcmp(copy, text, length) == 0))
			return copy;
	}
}

static void place(struct pool_table *table, const char *copy, uint64_t hash)
{
	while (atomic_load_explicit(&table->slots[hash & table->mask], memory_order_relaxed))
		hash++;
	atomic_store_explicit(&table->slots[hash & table->mask], copy, memory_order_release);
}

/* Keeps it at most half full. NULL without memory. */
static struct pool_table *table_with_room(struct string_pool *pool)
{
	struct pool_table *table = pool->table;
	if (table && pool->strings.count <= table->mask / 2)
		return table;
	size_t count = table ? (table->mask + 1) * 2 : FIRST_SLOT_COUNT;
	table = arena_alloc(&pool->arena, sizeof(*table) + count * sizeof(*table->slots));
	if (!table)
		return NULL;
	table->mask = count - 1;
	vec_each(string, &pool->strings)
		place(table, string->text,
		      XXH3_64bits(string->text, string_header(string->text)->length));
	pool->table = table;
	return table;
}

static const char *add(struct string_pool *pool, const char *text, size_t length, uint64_t hash)
{
	if (MAX(length, pool->strings.count) >= UINT32_MAX || !vec_reserve(&pool->strings, 1))
		return NULL;
	struct pool_table *table = table_with_room(pool);
	struct string_header *header =
		table ? arena_alloc(&pool->arena, sizeof(*header) + length + 1) : NULL;
	if (!header)
		return NULL;
	header->length = (uint32_t)length;
	header->number = (uint32_t)pool->strings.count;
	const char *copy = memcpy(header + 1, text, length);
	pool->strings.items[pool->strings.count++].text = copy;
	place(table, copy, hash);
	return copy;
}

const char *intern_bytes(struct string_pool *pool, const char *text, size_t length)
{
	uint64_t hash = XXH3_64bits(text, length);
	const char *copy = find(pool, text, length, hash);
	if (copy)
		return copy;
	pthread_mutex_lock(&pool->lock);
	copy = find(pool, text, length, hash) ?: add(pool, text, length, hash);
	pthread_mutex_unlock(&pool->lock);
	return copy;
}

const char *intern(struct string_pool *pool, const char *text)
{
	return intern_bytes(pool, text, strlen(text));
}

const char *string_pool_find(struct string_pool *pool, const char *text, size_t length)
{
	return find(pool, text, length, XXH3_64bits(text, length));
}

void string_pool_deinit(struct string_pool *pool)
{
	arena_deinit(&pool->arena);
	vec_deinit(&pool->strings);
	pool->table = NULL;
}
