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

void put_uleb(struct writer *out, uint64_t number);
void put_decimal(struct writer *out, uint64_t number);
void put_hex(struct writer *out, uint64_t number);
PRINTF_LIKE(2) void put_format(struct writer *out, const char *format, ...);

/* Overwrites bytes that were written earlier. Fails on a pipe. */
void writer_patch(struct writer *out, uint64_t offset, const void *bytes, size_t size);
/* What a writer in memory holds, as a string; "" after a failure. */
const char *writer_text(struct writer *out);
