/* Protocol buffers on the wire: a message is a run of numbered fields. */
#pragma once

#include "base/cursor.h"
#include "base/writer.h"

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

enum { WIRE_TYPE_BITS = 3 };

struct wire_field {
	uint64_t offset, number;
	enum wire_type type;
	uint64_t value;	     /* of a varint */
	struct cursor bytes; /* as stored: a lone varint then reads like a packed list of them */
};

/* False at the end of the message, or if it is malformed, which fails the cursor. */
bool wire_next(struct cursor *message, struct wire_field *field);

/* Fails the cursor on more than 64 bits. */
static inline uint64_t wire_varint(struct cursor *in)
{
	const uint8_t *start = in->at;
	uint64_t value = cursor_uleb(in);
	ptrdiff_t size = in->at - start;
	if (size > MAX_ULEB_SIZE || (size == MAX_ULEB_SIZE && in->at[-1] > 1))
		cursor_fail(in);
	return value;
}

/* What follows writes fields with numbers below 16, whose tags take one byte. */

static inline size_t wire_varint_size(uint64_t value)
{
	return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

/* Of a whole field with `size` bytes of content. */
static inline size_t wire_bytes_size(size_t size)
{
	return 1 + wire_varint_size(size) + size;
}

/* A tag, and a value or the size of what follows. Gives their end. */
static inline uint8_t *wire_store_head(uint8_t *at, unsigned number, enum wire_type type,
				       uint64_t value)
{
	*at = (uint8_t)(number << WIRE_TYPE_BITS | type);
	return store_uleb(at + 1, value);
}

/* Leaves out a zero, which is every field's default. */
static inline void wire_put_number(struct writer *out, unsigned number, uint64_t value)
{
	uint8_t *at = value ? writer_reserve(out, 1 + MAX_ULEB_SIZE) : NULL;
	if (at)
		writer_advance(out, wire_store_head(at, number, WIRE_VARINT, value));
}

/* A message of at most 11 numbers, as its fields from 1 on. Its size then takes one byte. */
static inline void wire_put_numbers(struct writer *out, unsigned number, const uint64_t *values,
				    unsigned count)
{
	uint8_t *head = writer_reserve(out, 2 + count * (1 + MAX_ULEB_SIZE));
	if (!head)
		return;
	uint8_t *at = head + 2;
	for (unsigned i = 0; i < count; i++)
		if (values[i])
			at = wire_store_head(at, i + 1, WIRE_VARINT, values[i]);
	wire_store_head(head, number, WIRE_BYTES, (uint64_t)(at - head - 2));
	writer_advance(out, at);
}

void wire_put_bytes(struct writer *out, unsigned number, const void *bytes, size_t size);
/* Around a field's content, whose size is not known before. `out` is in memory. */
size_t wire_begin(struct writer *out, unsigned number);
void wire_end(struct writer *out, size_t start);
