/*
 * A copy-on-write view of a stopped thread's memory. It is read in chunks, as they are needed,
 * and what is stored never reaches the program. Any byte may be marked as unknown.
 */
#pragma once

#include "record/regions.h"

enum { CHUNK_SIZE = 2048, MAX_CHUNKS = 1024, CHUNK_SLOTS = 2 * MAX_CHUNKS };

struct chunk {
	uint64_t address;
	uint64_t inode, offset; /* of shared memory, which may be mapped twice */
	uint64_t loaded;	/* a bit for each 64th that the thread has read */
	uint32_t protection;
	bool is_shared, is_dirty, has_unknown, has_contested;
	uint8_t *bytes; /* `original` until the first store, then `copy` */
	uint8_t original[CHUNK_SIZE], copy[CHUNK_SIZE];
	/* Each is valid if its flag is set. */
	bool unknown[CHUNK_SIZE], contested[CHUNK_SIZE];
};

/* Most of what a stop reads is code from files, which is kept for a while. */
struct kept_code {
	pid_t pid;
	uint64_t address, inode, offset, time;
	uint8_t bytes[CHUNK_SIZE];
};

struct view {
	struct regions *regions;
	struct chunk *chunks;
	size_t count;
	struct kept_code *kept;
	uint64_t time;		     /* of the last reset */
	struct proc_maps own_maps;   /* the recorder's */
	pid_t clock_sharer;	     /* a process that is known to have the recorder's clocks */
	uint16_t slots[CHUNK_SLOTS]; /* open addressing: 0 for empty, else an index + 1 */
};

enum loaded { LOAD_FAILED, LOAD_KNOWN, LOAD_UNKNOWN };

MUST_CHECK struct error *view_init(struct view *view);
void view_deinit(struct view *view);
/* Starts afresh, on the thread of `regions`. */
void view_reset(struct view *view, struct regions *regions);
/* Takes back every store. */
void view_rewind(struct view *view);

/* The chunk that holds `address`, or NULL if it cannot be read. */
struct chunk *view_chunk(struct view *view, uint64_t address);
/* Whether the program could access this range, of at most a chunk's size, in that way. */
bool view_allows(struct view *view, uint64_t address, size_t size, uint32_t protection);
enum loaded view_load(struct view *view, uint64_t address, void *bytes, size_t size);
/* `bytes` is NULL for an unknown value. Stores nothing where the program would fault. */
bool view_store(struct view *view, uint64_t address, const void *bytes, size_t size);

/*
 * Chunks are read one after another while other threads run on, so together they may show a state
 * that never was. This reads them again, and from the next rewind on, bytes that have changed are
 * unknown. The others all held their values at one moment. True if any that changed was loaded.
 */
bool view_find_contested(struct view *view, bool has_other_threads);
