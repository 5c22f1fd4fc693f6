/* Streaming decompression of raw deflate, zlib, gzip and zstd data. */
#pragma once

#include "base/cursor.h"

enum compression {
	COMPRESSION_NONE,
	COMPRESSION_ZLIB,
	COMPRESSION_GZIP,
	COMPRESSION_ZSTD,
	COMPRESSION_DEFLATE,
};

struct decompressor;

/* NULL without memory. */
MUST_CHECK struct decompressor *decompressor_create(enum compression compression);
void decompressor_destroy(struct decompressor *decompressor);

/*
 * Moves on through `in`, writing at most `room` bytes to `out`. Having written fewer than `room`,
 * it has used up `in`. Gzip members and zstd frames that follow each other are one stream.
 */
MUST_CHECK struct error *decompress(struct decompressor *decompressor, struct cursor *in, void *out,
				    size_t room, size_t *written);

/* Whether the input so far ends where a stream may end. */
bool decompressor_is_finished(const struct decompressor *decompressor);

/* Deflate cannot expand its input more. Check a claimed size against it before allocating. */
enum { MAX_DEFLATE_RATIO = 1032 };

/* For all of `in`, which is not zstd. `out` has a byte to spare, which shows if there is more. */
MUST_CHECK struct error *inflate_exactly(enum compression compression, struct cursor in, void *out,
					 size_t size);
