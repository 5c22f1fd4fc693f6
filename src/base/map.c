#include "base/map.h"

/* Slots are small beside entries, and a sparse table saves mispredicted probes. */
enum { SLOTS_PER_ENTRY = 4, FIRST_SLOT_COUNT = 16 };
/* For each entry. */
enum { SLOTS_WORTH_CLEARING = 1024 };

void map_deinit(void *map)
{
	struct map *raw = map;
	vec_deinit(&raw->entries);
	free(raw->slots);
	*raw = (struct map){0};
}

void map_clear(void *map)
{
	struct map *raw = map;
	/* Otherwise each small use would pay for the largest that came before it. */
	if (raw->entries.count && raw->mask / SLOTS_WORTH_CLEARING > raw->entries.count)
		map_deinit(raw);
	if (raw->entries.count)
		memset(raw->slots, 0, (raw->mask + 1) * sizeof(*raw->slots));
	raw->entries.count = 0;
}

static void place(struct map *map, size_t index, size_t key_size, size_t entry_size)
{
	size_t at = hash_bytes((char *)map->entries.items + index * entry_size, key_size);
	while (map->slots[at & map->mask])
		at++;
	map->slots[at & map->mask] = (uint32_t)(index + 1);
}

static bool grow_slots(struct map *map, size_t key_size, size_t entry_size)
{
	size_t count = map->slots ? (map->mask + 1) * 2 : FIRST_SLOT_COUNT;
	uint32_t *slots = calloc(count, sizeof(*slots));
	if (!slots)
		return false;
	prefer_huge_pages(slots, count * sizeof(*slots));
	free(map->slots);
	map->slots = slots;
	map->mask = count - 1;
	for (size_t i = 0; i < map->entries.count; i++)
		place(map, i, key_size, entry_size);
	return true;
}

void *map_add(struct map *map, const void *key, size_t key_size, size_t entry_size)
{
	size_t index = map->entries.count;
	if (index >= UINT32_MAX - 1)
		return NULL;
	if (index * SLOTS_PER_ENTRY >= map->mask && !grow_slots(map, key_size, entry_size))
		return NULL;
	void *entry = vec_insert_raw(&map->entries, index, entry_size);
	if (!entry)
		return NULL;
	memcpy(entry, key, key_size);
	place(map, index, key_size, entry_size);
	return entry;
}
