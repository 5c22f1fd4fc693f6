#include "base/arena.h"

/* Chunks double from the first size to the last, since a table may have an arena for a few bytes.
 */
#define FIRST_CHUNK_SIZE ((size_t)256)
#define CHUNK_SIZE (64 * KIB)

struct arena_chunk {
	struct arena_chunk *next;
	size_t size;
	char bytes[];
};

static void *add_chunk(struct arena *arena, size_t size)
{
	struct arena_chunk *chunk = size <= PTRDIFF_MAX ? calloc(1, sizeof(*chunk) + size) : NULL;
	if (!chunk)
		return NULL;
	chunk->next = arena->chunks;
	chunk->size = size;
	arena->chunks = chunk;
	return chunk->bytes;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	if (size > CHUNK_SIZE / 4)
		return add_chunk(arena, size);

	size = (size + 7) & ~(size_t)7;
	if (size > arena->left || !arena->free) {
		size_t usual =
			arena->chunks ? MIN(2 * arena->chunks->size, CHUNK_SIZE) : FIRST_CHUNK_SIZE;
		size_t room = MAX(usual, size);
		char *bytes = add_chunk(arena, room);
		if (!bytes)
			return NULL;
		arena->free = bytes;
		arena->left = room;
	}
	arena->free += size;
	arena->left -= size;
	return arena->free - size;
}

void *arena_copy(struct arena *arena, const void *source, size_t size)
{
	void *copy = arena_alloc(arena, size);
	if (copy && size)
		memcpy(copy, source, size);
	return copy;
}

void arena_deinit(struct arena *arena)
{
	while (arena->chunks) {
		struct arena_chunk *chunk = arena->chunks;
		arena->chunks = chunk->next;
		free(chunk);
	}
	*arena = (struct arena){0};
}
