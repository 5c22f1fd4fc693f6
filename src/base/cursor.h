/*
 * A bounds-checked reader of little-endian bytes. A read past the end gives zero and marks the
 * cursor as failed, and so does every later read: parse freely, then ask cursor_error once.
 */
#pragma once

#include "base/error.h"

struct cursor {
	const uint8_t *at, *end;
	uint64_t end_offset; /* where `end` lies in the file or section, for messages */
	bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size, uint64_t offset)
{
	return (struct cursor){bytes, (const uint8_t *)bytes + size, offset + size, false};
}

static inline size_t cursor_left(const struct cursor *in)
{
	return (size_t)(in->end - in->at);
}

static inline uint64_t cursor_offset(const struct cursor *in)
{
	return in->end_offset - cursor_left(in);
}

/* Marks the cursor as failed at its present offset. */
static inline void cursor_fail(struct cursor *in)
{
	in->end_offset = cursor_offset(in);
	in->end = in->at;
	in->failed = true;
}

/* Passes over `size` bytes and gives their address, or NULL. */
static inline const uint8_t *cursor_skip(struct cursor *in, uint64_t size)
{
	if (!LIKELY(size <= cursor_left(in))) {
		cursor_fail(in);
		return NULL;
	}
	in->at += size;
	return in->at - size;
}

static inline const uint8_t *cursor_skip_array(struct cursor *in, uint64_t count, size_t item_size)
{
	return cursor_skip(in, saturating_multiply(count, item_size));
}

/* A cursor over the next `size` bytes, which `in` passes over. */
static inline struct cursor cursor_take(struct cursor *in, uint64_t size)
{
	struct cursor part = *in;
	if (!cursor_skip(in, size))
		return *in;
	part.end = in->at;
	part.end_offset = cursor_offset(in);
	return part;
}

/* An unsigned number of up to 8 bytes. */
static inline uint64_t load_number(const void *bytes, size_t size)
{
	uint64_t number = 0;
	memcpy(&number, bytes, size);
	return number;
}

static inline uint64_t cursor_number(struct cursor *in, size_t size)
{
	const uint8_t *bytes = cursor_skip(in, size);
	return bytes ? load_number(bytes, size) : 0;
}

static inline uint8_t cursor_u8(struct cursor *in)
{
	return (uint8_t)cursor_number(in, 1);
}

static inline uint16_t cursor_u16(struct cursor *in)
{
	return (uint16_t)cursor_number(in, 2);
}

static inline uint32_t cursor_u32(struct cursor *in)
{
	return (uint32_t)cursor_number(in, 4);
}

static inline uint64_t cursor_u64(struct cursor *in)
{
	return cursor_number(in, 8);
}

static inline uint64_t cursor_leb128(struct cursor *in, bool is_signed)
{
	uint64_t number = 0;
	for (size_t shift = 0; in->at < in->end; shift += 7) {
		uint8_t byte = *in->at++;
		if (shift < 64)
			number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift + 7 < 64)
			number |= UINT64_MAX << (shift + 7);
		return number;
	}
	cursor_fail(in);
	return 0;
}

static inline uint64_t cursor_uleb(struct cursor *in)
{
	return LIKELY(in->at < in->end && *in->at < 0x80) ? *in->at++ : cursor_leb128(in, false);
}

static inline int64_t cursor_sleb(struct cursor *in)
{
	return (int64_t)cursor_leb128(in, true);
}

/* A terminated string within the buffer, or "". */
static inline const char *cursor_string(struct cursor *in)
{
	const uint8_t *nul = in->at < in->end ? memchr(in->at, 0, cursor_left(in)) : NULL;
	const char *text = (const char *)in->at;
	if (!nul) {
		cursor_fail(in);
		return "";
	}
	in->at = nul + 1;
	return text;
}

/* An error that blames the bytes at `offset`: "offset 0x1a8: ...". */
#define error_damaged(offset, format, ...)                                              \
	error_new(FINDING_DAMAGED, "offset 0x%" PRIx64 ": " format, (uint64_t)(offset), \
		  ##__VA_ARGS__)

/* NULL, or "offset 0x1a8: `what` is cut short". */
MUST_CHECK static inline struct error *cursor_error(const struct cursor *in, const char *what)
{
	return in->failed ? error_damaged(cursor_offset(in), "%s is cut short", what) : NULL;
}
