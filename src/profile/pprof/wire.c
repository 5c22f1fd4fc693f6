#include "profile/pprof/wire.h"

bool wire_next(struct cursor *message, struct wire_field *field)
{
	if (cursor_left(message) == 0)
		return false;
	field->offset = cursor_offset(message);
	uint64_t tag = wire_varint(message);
	field->number = tag >> WIRE_TYPE_BITS;
	field->type = (enum wire_type)(tag & ((1 << WIRE_TYPE_BITS) - 1));
	field->value = 0;
	switch (field->type) {
	case WIRE_VARINT: {
		struct cursor ahead = *message;
		field->value = wire_varint(&ahead);
		field->bytes = cursor_take(
			message, ahead.failed ? UINT64_MAX : (size_t)(ahead.at - message->at));
		break;
	}
	case WIRE_BYTES:
		field->bytes = cursor_take(message, wire_varint(message));
		break;
	case WIRE_FIXED64:
	case WIRE_FIXED32:
		field->bytes = cursor_take(message, field->type == WIRE_FIXED64 ? 8 : 4);
		break;
	default:
		cursor_fail(message);
	}
	if (field->number == 0)
		cursor_fail(message);
	return !message->failed;
}

void wire_put_bytes(struct writer *out, unsigned number, const void *bytes, size_t size)
{
	put_uleb(out, number << WIRE_TYPE_BITS | WIRE_BYTES);
	put_uleb(out, size);
	put_bytes(out, bytes, size);
}

/* Leaves one byte for the size, which is enough for most. */
size_t wire_begin(struct writer *out, unsigned number)
{
	uint8_t *at = writer_reserve(out, 2);
	if (at)
		writer_advance(out, wire_store_head(at, number, WIRE_BYTES, 0));
	return out->buffer.count;
}

void wire_end(struct writer *out, size_t start)
{
	size_t size = out->buffer.count - start, extra = wire_varint_size(size) - 1;
	if (out->failure || !writer_reserve(out, extra))
		return;
	uint8_t *content = out->buffer.items + start;
	if (extra)
		memmove(content + extra, content, size);
	writer_advance(out, store_uleb(content - 1, size) + size);
}
