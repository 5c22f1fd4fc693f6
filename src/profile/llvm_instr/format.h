/* The numbers and the layout of the binary formats. */
#pragma once

#include "base/writer.h"

#define RAW_MAGIC_64 UINT64_C(0xff6c70726f667281)
#define RAW_MAGIC_32 UINT64_C(0xff6c70726f665281)
#define INDEXED_MAGIC UINT64_C(0x8169666f72706cff)

/* The indexed version that brought each thing. */
enum {
	INDEXED_SEVERAL_HASHES = 2,
	INDEXED_VALUES = 3,
	INDEXED_SUMMARY = 4,
	INDEXED_LOGICAL_COUNTERS = 7, /* the front end's hashes and counters differed before */
	INDEXED_MEMPROF = 8,
	INDEXED_BINARY_IDS = 9,
	INDEXED_TRACES = 10,
	INDEXED_BITMAPS = 11,
	INDEXED_VTABLES = 12,
	INDEXED_HEAP_ARRAYS = 12,  /* its readers take the MemProf sections that pgokit writes */
	INDEXED_SHORT_HASHES = 13, /* the front end clears the top four bits of its hashes */
	INDEXED_UNIFORMITY = 14,   /* of a GPU's blocks; and bitmaps take a byte for a byte */
	INDEXED_NEWEST = 14,
	/* Version 14 adds nothing that pgokit keeps, and fewer releases read it. */
	INDEXED_NEWEST_WRITTEN = 13,
};

enum { NAME_SEPARATOR = 1, MAX_VALUES_PER_SITE = 255 };

/* Of the word at offset 8 of an indexed profile: its version, and flags in the upper half. */
MUST_CHECK struct error *instr_check_indexed_version(uint64_t word);

#define EXTERNAL_SYMBOL "** External Symbol **"

static inline uint64_t padding_after(uint64_t size)
{
	return -size & 7;
}

static inline void put_padding(struct writer *out, uint64_t size)
{
	put_bytes(out, &(uint64_t){0}, padding_after(size));
}

/* A hash table on disk is less than three quarters full. */
static inline size_t bucket_count_for(size_t entries)
{
	size_t count = 1;
	while (count <= entries * 4 / 3)
		count *= 2;
	return count;
}
