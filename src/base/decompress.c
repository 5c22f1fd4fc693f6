#include "base/decompress.h"

#include <isa-l/igzip_lib.h>
#include <zstd.h>
#include <zstd_errors.h>

struct decompressor {
	enum compression compression;
	bool finished;
	ZSTD_DStream *zstd;
	struct inflate_state inflate;
};

/* One call's buffers. Each library advances both. */
struct transfer {
	struct cursor *in;
	uint8_t *out;
	size_t room;
};

static void advance(struct transfer *transfer, size_t read, size_t written)
{
	transfer->in->at += read;
	transfer->out += written;
	transfer->room -= written;
}

static uint32_t at_most_32_bits(size_t size)
{
	return (uint32_t)MIN(size, GIB);
}

static struct error *corrupt(const struct transfer *transfer, const char *reason)
{
	return error_damaged(cursor_offset(transfer->in), "compressed data is corrupt (%s)",
			     reason);
}

static void inflate_start(struct decompressor *self)
{
	isal_inflate_init(&self->inflate);
	if (self->compression != COMPRESSION_DEFLATE)
		self->inflate.crc_flag =
			self->compression == COMPRESSION_GZIP ? ISAL_GZIP : ISAL_ZLIB;
}

static struct error *inflate_step(struct decompressor *self, struct transfer *transfer)
{
	struct inflate_state *state = &self->inflate;
	state->next_in = (uint8_t *)transfer->in->at;
	state->avail_in = at_most_32_bits(cursor_left(transfer->in));
	state->next_out = transfer->out;
	state->avail_out = at_most_32_bits(transfer->room);
	int status = isal_inflate(state);
	advance(transfer, (size_t)(state->next_in - transfer->in->at),
		(size_t)(state->next_out - transfer->out));
	self->finished = state->block_state == ISAL_BLOCK_FINISH;
	return status < 0 || status == ISAL_NEED_DICT ? corrupt(transfer, "deflate") : NULL;
}

static struct error *zstd_step(struct decompressor *self, struct transfer *transfer)
{
	ZSTD_inBuffer in = {transfer->in->at, cursor_left(transfer->in), 0};
	ZSTD_outBuffer out = {transfer->out, transfer->room, 0};
	size_t status = ZSTD_decompressStream(self->zstd, &out, &in);
	if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
		return error_no_memory();
	if (ZSTD_isError(status))
		return corrupt(transfer, ZSTD_getErrorName(status));
	advance(transfer, in.pos, out.pos);
	self->finished = status == 0;
	return NULL;
}

struct decompressor *decompressor_create(enum compression compression)
{
	struct decompressor *self = malloc(sizeof(*self));
	if (!self)
		return NULL;
	self->compression = compression;
	self->finished = false;
	self->zstd = compression == COMPRESSION_ZSTD ? ZSTD_createDStream() : NULL;
	if (compression != COMPRESSION_ZSTD)
		inflate_start(self);
	if (compression != COMPRESSION_ZSTD || self->zstd)
		return self;
	free(self);
	return NULL;
}

void decompressor_destroy(struct decompressor *decompressor)
{
	if (!decompressor)
		return;
	ZSTD_freeDStream(decompressor->zstd);
	free(decompressor);
}

static struct error *step(struct decompressor *self, struct transfer *transfer)
{
	if (self->zstd)
		return zstd_step(self, transfer);
	if (self->finished)
		inflate_start(self);
	return inflate_step(self, transfer);
}

struct error *decompress(struct decompressor *decompressor, struct cursor *in, void *out,
			 size_t room, size_t *written)
{
	struct transfer transfer = {in, out, room};
	*written = 0;
	while (transfer.room > 0 && (cursor_left(in) > 0 || !decompressor->finished)) {
		size_t before = cursor_left(in) + transfer.room;
		TRY(step(decompressor, &transfer));
		*written = room - transfer.room;
		if (cursor_left(in) == 0)
			break;
		if (cursor_left(in) + transfer.room == before)
			return corrupt(&transfer, "no progress");
	}
	return NULL;
}

bool decompressor_is_finished(const struct decompressor *decompressor)
{
	return decompressor->finished;
}

struct error *inflate_exactly(enum compression compression, struct cursor in, void *out,
			      size_t size)
{
	SCOPED(free_pointer) struct decompressor *inflater = decompressor_create(compression);
	TRY_ALLOC(inflater);
	uint64_t offset = cursor_offset(&in);
	size_t written;
	TRY(decompress(inflater, &in, out, size + 1, &written));
	return written == size && inflater->finished
		       ? NULL
		       : error_damaged(offset,
				       "compressed data does not give the %zu bytes that it should",
				       size);
}
