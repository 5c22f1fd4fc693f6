/* Reading a MemProf profile in any of its forms. */
#pragma once

#include "profile/memprof/fields.h"

#define MEMPROF_RAW_MAGIC UINT64_C(0xff6d70726f667281)
/* In the version word of an indexed profile. */
#define HAS_MEMPROF_SECTION (UINT64_C(1) << 62)
/* Offsets in the header of one. */
enum { AT_INDEXED_VERSION = 8, AT_COUNTER_TABLE = 32, AT_MEMPROF_SECTION = 40 };
/* A frame in an indexed profile: its place, and whether it is inlined. */
enum { STORED_FRAME_SIZE = sizeof(struct frame_place) + 1 };

/* Also takes the MemProf part of an indexed profile with counters. `profile` starts zeroed. */
MUST_CHECK struct error *memprof_read(struct stream *in, struct memprof *profile);
bool memprof_is_yaml(const char *head);

MUST_CHECK struct error *memprof_read_raw(struct stream *in, struct memprof *profile);
/* `file` is the whole of it. */
MUST_CHECK struct error *memprof_read_indexed(struct cursor file, struct memprof *profile);
MUST_CHECK struct error *memprof_read_yaml(struct stream *in, struct memprof *profile);

RETURNS_ERROR struct error *raw_needs_binary(const struct memprof *profile);
RETURNS_ERROR struct error *no_memprof_data(const char *what_it_is);

/* What lies from `offset` on in `whole`, which is failed if that is past its end. */
static inline struct cursor cursor_from(struct cursor whole, uint64_t offset)
{
	cursor_skip(&whole, offset);
	return whole;
}
