/*
 * A hash map whose entries lie in an array, in order of insertion: iteration is deterministic,
 * and an entry's index can serve as its id. The entry type starts with a field named `key`, which
 * is compared as bytes and so must have no padding. Inserting moves the entries.
 */
#pragma once

#include "base/vec.h"

struct map {
	struct vec entries;
	uint32_t *slots; /* open addressing: 0 for empty, else an entry's index + 1 */
	size_t mask;
};

#define MAP(type)                     \
	union {                       \
		struct map map;       \
		struct vec raw;       \
		struct {              \
			type *items;  \
			size_t count; \
		};                    \
	}

#define map_call_(function, m, key_pointer)                                                \
	((__typeof__((m)->items))function(&(m)->map, 1 ? (key_pointer) : &(m)->items->key, \
					  sizeof(__typeof__((m)->items->key)), vec_item_size(m)))

/* The entry with this key, or NULL. */
#define map_find(m, key_pointer) map_call_(map_find_raw, m, key_pointer)
/* The entry with this key, added with its other fields zero if it is new. NULL without memory. */
#define map_insert(m, key_pointer) map_call_(map_insert_raw, m, key_pointer)

/* Frees any MAP and leaves it empty. Suits SCOPED. */
void map_deinit(void *map);
/* Empties any MAP, keeping its memory unless that is far more than it now uses. */
void map_clear(void *map);

MUST_CHECK void *map_add(struct map *map, const void *key, size_t key_size, size_t entry_size);

static ALWAYS_INLINE uint64_t hash_mix(uint64_t hash, uint64_t word)
{
	__uint128_t product = (__uint128_t)(hash ^ word) * 0x9e3779b97f4a7c15U;
	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static ALWAYS_INLINE uint64_t hash_bytes(const void *bytes, size_t size)
{
	uint64_t hash = 0x2d358dccaa6c78a5U, word;
	size_t at = 0;
	for (; at + sizeof(word) <= size; at += sizeof(word)) {
		memcpy(&word, (const char *)bytes + at, sizeof(word));
		hash = hash_mix(hash, word);
	}
	if (at == size)
		return hash;
	word = 0;
	memcpy(&word, (const char *)bytes + at, size - at);
	return hash_mix(hash, word);
}

/* `state` starts as any seed. */
static inline uint64_t random_below(uint64_t *state, uint64_t limit)
{
	++*state;
	return hash_mix(0, hash_bytes(state, sizeof(*state))) % limit;
}

static ALWAYS_INLINE void *map_find_hashed(const struct map *map, const void *key, uint64_t hash,
					   size_t key_size, size_t entry_size)
{
	if (!map->slots)
		return NULL;
	for (;; hash++) {
		size_t slot = map->slots[hash & map->mask];
		if (!slot)
			return NULL;
		char *entry = (char *)map->entries.items + (slot - 1) * entry_size;
		if (LIKELY(memcmp(entry, key, key_size) == 0))
			return entry;
	}
}

static ALWAYS_INLINE void *map_insert_hashed(struct map *map, const void *key, uint64_t hash,
					     size_t key_size, size_t entry_size)
{
	void *entry = map_find_hashed(map, key, hash, key_size, entry_size);
	return LIKELY(entry) ? entry : map_add(map, key, key_size, entry_size);
}

static ALWAYS_INLINE void *map_find_raw(const struct map *map, const void *key, size_t key_size,
					size_t entry_size)
{
	return map_find_hashed(map, key, hash_bytes(key, key_size), key_size, entry_size);
}

static ALWAYS_INLINE void *map_insert_raw(struct map *map, const void *key, size_t key_size,
					  size_t entry_size)
{
	return map_insert_hashed(map, key, hash_bytes(key, key_size), key_size, entry_size);
}

/* A lookup misses the cache twice. These start each of the two loads early. */
static ALWAYS_INLINE void map_prefetch_slot(const struct map *map, uint64_t hash)
{
	if (map->slots)
		__builtin_prefetch(&map->slots[hash & map->mask]);
}

static ALWAYS_INLINE void map_prefetch_entry(const struct map *map, uint64_t hash,
					     size_t entry_size)
{
	size_t slot = map->slots ? map->slots[hash & map->mask] : 0;
	if (slot)
		__builtin_prefetch((char *)map->entries.items + (slot - 1) * entry_size);
}
