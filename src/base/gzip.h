/*
 * A gzip file, made and compressed in chunks on all cores. The caller decides where chunks end, so
 * the bytes do not depend on the number of threads.
 */
#pragma once

#include "base/pieces.h"

/* About the content that a chunk should have: each starts without the history of the one before. */
#define GZIP_CHUNK_SIZE (256 * KIB)

/* Set `out`, and zero the rest. */
struct gzip_writer {
	struct writer *out;
	uint64_t size;
	uint32_t checksum;
};

void gzip_begin(struct gzip_writer *gzip);
/* As put_pieces. */
MUST_CHECK struct error *gzip_put_chunks(struct gzip_writer *gzip, size_t count, piece_maker *make,
					 void *self);
/* For content that is at hand. */
MUST_CHECK struct error *gzip_put(struct gzip_writer *gzip, const struct writer *content);
void gzip_end(struct gzip_writer *gzip);
