#include "record/view.h"

#include "base/clock.h"
#include "base/map.h"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

enum { GRAIN = CHUNK_SIZE / 64, CHUNKS_PER_CHECK = 16, KEPT_CHUNKS = 1000 };
/* A program that patches its own code is seen to have done so after this long. */
#define CODE_LIFETIME NANOSECONDS_PER_SECOND

/* A page fault during a stop holds up the program, so these have few. */
static void *allocate_in_huge_pages(size_t size)
{
	const size_t huge_page = 2 * MIB;
	size = (size / huge_page + 1) * huge_page;
	void *memory = aligned_alloc(huge_page, size);
	if (memory) {
		(void)madvise(memory, size, MADV_HUGEPAGE);
		*(volatile char *)memory = 0;
	}
	return memory;
}

struct error *view_init(struct view *view)
{
	*view = (struct view){
		.chunks = allocate_in_huge_pages(MAX_CHUNKS * sizeof(struct chunk)),
		.kept = allocate_in_huge_pages(KEPT_CHUNKS * sizeof(struct kept_code))};
	TRY_ALLOC(view->chunks && view->kept);
	for (size_t i = 0; i < KEPT_CHUNKS; i++)
		view->kept[i].pid = 0;
	return proc_read_maps(getpid(), PROT_READ, &view->own_maps);
}

void view_deinit(struct view *view)
{
	free(view->chunks);
	free(view->kept);
	proc_maps_deinit(&view->own_maps);
}

void view_reset(struct view *view, struct regions *regions)
{
	view->regions = regions;
	view->count = 0;
	view->time = clock_nanoseconds();
	memset(view->slots, 0, sizeof(view->slots));
}

void view_rewind(struct view *view)
{
	for (struct chunk *chunk = view->chunks; chunk != view->chunks + view->count; chunk++) {
		chunk->bytes = chunk->original;
		chunk->is_dirty = false;
		chunk->has_unknown = chunk->has_contested;
		if (chunk->has_contested)
			memcpy(chunk->unknown, chunk->contested, sizeof(chunk->unknown));
	}
}

/* Gives the number of chunks that were read. Unlike ptrace, this call heeds page protections. */
static size_t read_chunks(const struct view *view, const struct iovec *remote, size_t count,
			  void *bytes)
{
	struct iovec local = {bytes, count * CHUNK_SIZE};
	ssize_t size = process_vm_readv(view->regions->tid, &local, 1, remote, count, 0);
	return size < 0 ? 0 : (size_t)size / CHUNK_SIZE;
}

static struct iovec place_of(const struct chunk *chunk)
{
	return (struct iovec){(void *)chunk->address, CHUNK_SIZE};
}

/* A store through one address would not show through the other. */
static bool is_an_alias(const struct view *view, const struct chunk *chunk)
{
	for (const struct chunk *other = view->chunks; other != chunk; other++)
		if (other->is_shared && other->inode == chunk->inode &&
		    other->offset == chunk->offset)
			return true;
	return false;
}

/*
 * The kernel's pages for the vDSO's clocks cannot be read from outside, but every process maps the
 * same ones. Some of them fault, so the kernel makes the copy. They change at each tick.
 */
static bool read_clock_page(struct view *view, const struct proc_mapping *mapping,
			    struct chunk *chunk)
{
	pid_t pid = view->regions->pid;
	if (pid != view->clock_sharer && !proc_has_same_clocks(pid))
		return false;
	view->clock_sharer = pid;
	vec_each(own, &view->own_maps.list) {
		if (strcmp(own->path, mapping->path) != 0)
			continue;
		struct iovec from = {(void *)(own->start + (chunk->address - mapping->start)),
				     CHUNK_SIZE};
		struct iovec twice[] = {{chunk->original, CHUNK_SIZE}, {chunk->copy, CHUNK_SIZE}};
		return process_vm_writev(getpid(), (struct iovec[]){from, from}, 2, twice, 2, 0) ==
			       2 * CHUNK_SIZE &&
		       memcmp(chunk->original, chunk->copy, CHUNK_SIZE) == 0;
	}
	return false;
}

static bool read_code(const struct view *view, struct chunk *chunk)
{
	struct kept_code *kept = &view->kept[hash_mix(0, chunk->address) % KEPT_CHUNKS];
	if (kept->pid != view->regions->pid || kept->address != chunk->address ||
	    kept->inode != chunk->inode || kept->offset != chunk->offset ||
	    kept->time + CODE_LIFETIME < view->time) {
		struct iovec place = place_of(chunk);
		kept->pid = read_chunks(view, &place, 1, kept->bytes) ? view->regions->pid : 0;
		kept->address = chunk->address;
		kept->inode = chunk->inode;
		kept->offset = chunk->offset;
		kept->time = view->time;
	}
	memcpy(chunk->original, kept->bytes, CHUNK_SIZE);
	return kept->pid != 0;
}

static bool read_chunk(struct view *view, const struct proc_mapping *mapping, struct chunk *chunk)
{
	struct iovec place = place_of(chunk);
	if (starts_with(mapping->path, "[vvar"))
		return read_clock_page(view, mapping, chunk);
	if (chunk->inode && !chunk->is_shared && chunk->protection == (PROT_READ | PROT_EXEC))
		return read_code(view, chunk);
	return !(chunk->is_shared && is_an_alias(view, chunk)) &&
	       read_chunks(view, &place, 1, chunk->original);
}

static struct chunk *fetch(struct view *view, uint64_t address)
{
	const struct proc_mapping *mapping = regions_find(view->regions, address);
	if (!mapping || view->count == MAX_CHUNKS)
		return NULL;
	struct chunk *chunk = &view->chunks[view->count];
	memset(chunk, 0, offsetof(struct chunk, original));
	chunk->address = address;
	chunk->inode = mapping->inode;
	chunk->offset = mapping->offset + (address - mapping->start);
	chunk->protection = mapping->protection;
	chunk->is_shared = mapping->flags == MAP_SHARED;
	chunk->bytes = chunk->original;
	if (!read_chunk(view, mapping, chunk))
		return NULL;
	view->count++;
	return chunk;
}

static ALWAYS_INLINE struct chunk *find(struct view *view, uint64_t address)
{
	address -= address % CHUNK_SIZE;
	for (uint64_t hash = hash_mix(0, address);; hash++) {
		uint16_t *slot = &view->slots[hash % CHUNK_SLOTS];
		if (!LIKELY(*slot)) {
			struct chunk *chunk = fetch(view, address);
			*slot = chunk ? (uint16_t)view->count : 0;
			return chunk;
		}
		if (LIKELY(view->chunks[*slot - 1].address == address))
			return &view->chunks[*slot - 1];
	}
}

struct chunk *view_chunk(struct view *view, uint64_t address)
{
	return find(view, address);
}

static size_t room_after(uint64_t address)
{
	return CHUNK_SIZE - address % CHUNK_SIZE;
}

bool view_allows(struct view *view, uint64_t address, size_t size, uint32_t protection)
{
	const struct chunk *first = find(view, address);
	const struct chunk *last =
		size > room_after(address) ? find(view, address + size - 1) : first;
	return first && last && (first->protection & last->protection & protection);
}

/* A call to memcpy costs more than all the rest of a usual access. */
static ALWAYS_INLINE void copy_bytes(void *to, const void *from, size_t size)
{
	if (size == sizeof(uint64_t))
		memcpy(to, from, sizeof(uint64_t));
	else if (size == sizeof(uint32_t))
		memcpy(to, from, sizeof(uint32_t));
	else
		memcpy(to, from, size);
}

static ALWAYS_INLINE enum loaded load_within_chunk(struct view *view, uint64_t address, void *bytes,
						   size_t size)
{
	struct chunk *chunk = find(view, address);
	if (!chunk)
		return LOAD_FAILED;
	size_t at = address % CHUNK_SIZE;
	chunk->loaded |= (UINT64_C(2) << (at + size - 1) / GRAIN) - (UINT64_C(1) << at / GRAIN);
	copy_bytes(bytes, chunk->bytes + at, size);
	return chunk->has_unknown && memchr(chunk->unknown + at, true, size) ? LOAD_UNKNOWN
									     : LOAD_KNOWN;
}

enum loaded view_load(struct view *view, uint64_t address, void *bytes, size_t size)
{
	size_t room = room_after(address);
	if (LIKELY(size <= room))
		return load_within_chunk(view, address, bytes, size);
	enum loaded first = load_within_chunk(view, address, bytes, room);
	enum loaded second =
		load_within_chunk(view, address + room, (uint8_t *)bytes + room, size - room);
	return first == LOAD_FAILED || second == LOAD_KNOWN ? first : second;
}

static ALWAYS_INLINE bool store_within_chunk(struct view *view, uint64_t address, const void *bytes,
					     size_t size)
{
	struct chunk *chunk = find(view, address);
	if (!chunk || !(chunk->protection & PROT_WRITE))
		return false;
	size_t at = address % CHUNK_SIZE;
	if (!bytes && !chunk->has_unknown) {
		memset(chunk->unknown, false, sizeof(chunk->unknown));
		chunk->has_unknown = true;
	}
	if (chunk->has_unknown)
		memset(chunk->unknown + at, !bytes, size);
	if (!chunk->is_dirty) {
		chunk->bytes = memcpy(chunk->copy, chunk->original, CHUNK_SIZE);
		chunk->is_dirty = true;
	}
	if (bytes)
		copy_bytes(chunk->bytes + at, bytes, size);
	return true;
}

bool view_store(struct view *view, uint64_t address, const void *bytes, size_t size)
{
	size_t room = room_after(address);
	if (LIKELY(size <= room))
		return store_within_chunk(view, address, bytes, size);
	const uint8_t *rest = bytes ? (const uint8_t *)bytes + room : NULL;
	return view_allows(view, address, size, PROT_WRITE) &&
	       store_within_chunk(view, address, bytes, room) &&
	       store_within_chunk(view, address + room, rest, size - room);
}

/* `now` is NULL for a chunk that is gone. */
static bool mark_changes(struct chunk *chunk, const uint8_t *now)
{
	if (now && memcmp(now, chunk->original, CHUNK_SIZE) == 0)
		return false;
	uint64_t changed = 0;
	chunk->has_contested = true;
	memset(chunk->contested, false, sizeof(chunk->contested));
	for (size_t start = 0; start < CHUNK_SIZE; start += GRAIN) {
		if (now && memcmp(now + start, chunk->original + start, GRAIN) == 0)
			continue;
		changed |= UINT64_C(1) << start / GRAIN;
		for (size_t at = start; at < start + GRAIN; at++)
			chunk->contested[at] = !now || now[at] != chunk->original[at];
	}
	return changed & chunk->loaded;
}

static bool may_be_contested(const struct chunk *chunk, bool has_other_threads)
{
	return chunk->loaded &&
	       (chunk->is_shared || (has_other_threads && (chunk->protection & PROT_WRITE)));
}

bool view_find_contested(struct view *view, bool has_other_threads)
{
	bool matters = false;
	for (size_t next = 0; next < view->count;) {
		struct chunk *batch[CHUNKS_PER_CHECK];
		struct iovec places[CHUNKS_PER_CHECK];
		uint8_t now[CHUNKS_PER_CHECK][CHUNK_SIZE];
		size_t count = 0;
		for (; next < view->count && count < CHUNKS_PER_CHECK; next++)
			if (may_be_contested(&view->chunks[next], has_other_threads)) {
				batch[count] = &view->chunks[next];
				places[count++] = place_of(&view->chunks[next]);
			}
		size_t found = count ? read_chunks(view, places, count, now) : 0;
		for (size_t i = 0; i < count; i++)
			matters |= mark_changes(batch[i], i < found ? now[i] : NULL);
	}
	return matters;
}
