/* An input file or standard input, read forwards. Gzip and zstd are undone on the way. */
#pragma once

#include "base/decompress.h"

/* Text is recognised by its first line, which may hold a very long name. */
enum { STREAM_PEEK_SIZE = 16384 };

struct stream {
	const char *path; /* "-" for standard input */
	const char *name; /* for messages */
	uint64_t offset;  /* of the next byte of content */
	bool seekable;
	bool cut_short; /* the compressed data ended early */

	/* The first bytes of content, to recognise it by; zero past its end. */
	uint8_t head[STREAM_PEEK_SIZE + 1];
	size_t head_size;

	/* Of the file as it is stored. The size of a pipe is 0. */
	uint64_t stored_offset, stored_size;

	const uint8_t *memory; /* in place of a file */
	int fd;
	bool is_open;
	enum compression compression;
	struct decompressor *decompressor;
	uint8_t *buffer;
	struct cursor buffered;
};

/* What messages call the input at `path`. */
static inline const char *input_name(const char *path)
{
	return strcmp(path, "-") == 0 ? "standard input" : path;
}

/* `path` may be "-", and must outlive the stream. Call stream_close even after a failure. */
MUST_CHECK struct error *stream_open(struct stream *stream, const char *path);
/* The same for bytes in memory, which must outlive it too. */
MUST_CHECK struct error *stream_open_memory(struct stream *stream, const char *name,
					    const byte_vec *bytes);
void stream_close(struct stream *stream);

/*
 * Makes the stream a seekable one without compression, by way of a file in $TMPDIR that has no
 * name. `start` is all that was read so far.
 */
MUST_CHECK struct error *stream_spool(struct stream *stream, const byte_vec *start);

/* Reads `size` bytes, or fewer at the end. */
MUST_CHECK struct error *stream_read(struct stream *stream, void *out, size_t size, size_t *got);
/* The same, of the file as it is stored. On a seekable stream, several threads may do so at once.
 */
MUST_CHECK struct error *stream_read_at(const struct stream *stream, uint64_t offset, void *out,
					size_t size, size_t *got);
/* As stream_read, onto the end of `bytes`. A false size costs no more than the file holds. */
MUST_CHECK struct error *stream_append(struct stream *stream, uint64_t size, byte_vec *bytes);
/* Compressed data has its checksum at its end: reads on to that, if the stream is compressed. */
MUST_CHECK struct error *stream_check(struct stream *stream);
/* Goes to `offset`, which may lie past the end. Only a seekable stream can go back. */
MUST_CHECK struct error *stream_seek(struct stream *stream, uint64_t offset);
