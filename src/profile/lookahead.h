/* Reading a binary file forwards through a cursor, while holding only the record in hand. */
#pragma once

#include "profile/reading.h"

/* Set the first three fields, and zero the rest. */
struct lookahead {
	struct stream *stream;
	size_t limit; /* with `remedy`, as for content_too_large */
	const char *remedy;
	struct cursor in;
	byte_vec buffer;
	bool is_at_end;
};

MUST_CHECK struct error *lookahead_fill(struct lookahead *ahead, size_t size);

/* Afterwards `in` has `size` bytes, unless the content ends first. What it passed may be gone. */
MUST_CHECK static inline struct error *look_ahead(struct lookahead *ahead, size_t size)
{
	return LIKELY(size <= cursor_left(&ahead->in)) ? NULL : lookahead_fill(ahead, size);
}

/*
 * Takes over the reader's outcome, and reads on to the checksum of compressed data. If that is
 * wrong, it is the cause of any damage that the reader saw.
 */
MUST_CHECK struct error *lookahead_finish(struct lookahead *ahead, struct error *outcome);
void lookahead_deinit(struct lookahead *ahead);

/* A table of strings may repeat them so often. Each takes memory, since it has its own index. */
enum { MAX_REPEATED_STRINGS = 1 << 21 };

/* "offset 0x1a8: more than the limit of 1024 `what`" */
RETURNS_ERROR struct error *past_limit(uint64_t offset, size_t limit, const char *what);
