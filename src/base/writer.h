/*
 * Buffered output. A zeroed writer collects its bytes in memory; writer_open makes one for a file.
 * A failure sticks, and writer_error or writer_commit reports it: write freely, then ask once.
 */
#pragma once

#include "base/error.h"

struct writer {
	byte_vec buffer;
	uint64_t flushed;
	int failure; /* an errno */

	const char *name; /* for messages; NULL when in memory */
	char *path, *temporary_path;
	int fd;
	bool discards; /* for /dev/null, which an empty container lacks */
};

/*
 * Starts a file that replaces `path` at writer_commit, and not before, unless that is an input (see
 * file_guard.h). Devices, pipes and open descriptors are written directly. Call writer_deinit even
 * after a failure.
 */
MUST_CHECK struct error *writer_open(struct writer *out, const char *path);
/* The same for a descriptor, which it takes over. */
MUST_CHECK struct error *writer_adopt(struct writer *out, const char *name, int fd);
MUST_CHECK struct error *writer_flush(struct writer *out);
MUST_CHECK struct error *writer_commit(struct writer *out);
/* Removes a file that was not committed. */
void writer_deinit(struct writer *out);
MUST_CHECK struct error *writer_error(const struct writer *out);

/*
 * Gives the descriptor that an output such as "-" or /dev/stdout names. Else it gives -1, and puts
 * the file that its links lead to, which need not exist, in the PATH_MAX + 1 bytes of `target`.
 */
int follow_output(const char *path, char *target);
/* Refuses early an output that would replace `input`, or a file in it. `input` may be NULL. */
MUST_CHECK struct error *writer_check_is_not_input(const char *output, const char *input);

static inline uint64_t writer_offset(const struct writer *out)
{
	return out->flushed + out->buffer.count;
}

void put_bytes_slowly(struct writer *out, const void *bytes, size_t size);
MUST_CHECK bool writer_make_room(struct writer *out, size_t size);

static inline void put_bytes(struct writer *out, const void *bytes, size_t size)
{
	if (!LIKELY(size > 0 && size <= out->buffer.raw.capacity - out->buffer.count)) {
		put_bytes_slowly(out, bytes, size);
		return;
	}
	memcpy(out->buffer.items + out->buffer.count, bytes, size);
	out->buffer.count += size;
}

static inline void put_char(struct writer *out, char character)
{
	put_bytes(out, &character, 1);
}

static inline void put_text(struct writer *out, const char *text)
{
	put_bytes(out, text, strlen(text));
}

static inline void put_u32(struct writer *out, uint32_t number)
{
	put_bytes(out, &number, sizeof(number));
}

static inline void put_u64(struct writer *out, uint64_t number)
{
	put_bytes(out, &number, sizeof(number));
}

/*
 * For a run of small items, with one check: gives room for up to `size` bytes, or NULL after a
 * failure. Tell writer_advance where they end.
 */
MUST_CHECK static inline uint8_t *writer_reserve(struct writer *out, size_t size)
{
	bool has_room = out->buffer.items && size <= out->buffer.raw.capacity - out->buffer.count;
	return LIKELY(has_room) || writer_make_room(out, size)
		       ? out->buffer.items + out->buffer.count
		       : NULL;
}

static inline void writer_advance(struct writer *out, const uint8_t *end)
{
	out->buffer.count = (size_t)(end - out->buffer.items);
}

enum { MAX_ULEB_SIZE = 10 };

/* Gives the end of what it stored. */
static inline uint8_t *store_uleb(uint8_t *at, uint64_t number)
{
	for (; number > 0x7f; number >>= 7)
		*at++ = (uint8_t)(number | 0x80);
	*at = (uint8_t)number;
	return at + 1;
}

static inline void put_uleb(struct writer *out, uint64_t number)
{
	uint8_t *at = writer_reserve(out, MAX_ULEB_SIZE);
	if (at)
		writer_advance(out, store_uleb(at, number));
}

void put_decimal(struct writer *out, uint64_t number);
void put_hex(struct writer *out, uint64_t number);
PRINTF_LIKE(2) void put_format(struct writer *out, const char *format, ...);

/* Overwrites bytes that were written earlier. Fails on a pipe. */
void writer_patch(struct writer *out, uint64_t offset, const void *bytes, size_t size);
/* What a writer in memory holds, as a string; "" after a failure. */
const char *writer_text(struct writer *out);
