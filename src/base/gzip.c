#include "base/gzip.h"

#include "base/workers.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <pthread.h>
#include <zlib.h>

/* How far the others may get ahead of a slow chunk, for each worker. */
enum { SLOTS_PER_WORKER = 4 };

struct deflater {
	struct isal_zstream stream;
	uint8_t tables[ISAL_DEF_LVL1_MEDIUM];
};

struct packer {
	struct writer content;
	struct deflater *deflater;
};

struct packed_chunk {
	byte_vec bytes;
	size_t size; /* of the content */
	uint32_t checksum;
	bool is_ready;
};

struct packing {
	struct gzip_writer *gzip;
	size_t count;
	chunk_maker *make;
	void *self;
	VEC(struct packed_chunk) slots; /* a ring */

	pthread_mutex_t lock; /* over the rest, `gzip` and each `is_ready` */
	pthread_cond_t has_room;
	size_t taken, written;
	bool has_failed;
};

static void packer_deinit(struct packer *packer)
{
	writer_deinit(&packer->content);
	free(packer->deflater);
}

static void packing_deinit(struct packing *packing)
{
	vec_each(slot, &packing->slots)
		vec_deinit(&slot->bytes);
	vec_deinit(&packing->slots);
}

/* A full flush ends the blocks at a whole byte, so that others can follow. */
static struct error *deflate_part(struct deflater *deflater, uint8_t *bytes, size_t size,
				  byte_vec *packed)
{
	size_t room = size + size / 64 + KIB; /* more than stored blocks take */
	TRY_ALLOC(vec_reserve(packed, room));
	struct isal_zstream *stream = &deflater->stream;
	isal_deflate_stateless_init(stream);
	stream->level = 1;
	stream->level_buf = deflater->tables;
	stream->level_buf_size = sizeof(deflater->tables);
	stream->flush = FULL_FLUSH;
	stream->next_in = bytes;
	stream->avail_in = (uint32_t)size;
	stream->next_out = packed->items + packed->count;
	stream->avail_out = (uint32_t)room;
	TRY_ALLOC(isal_deflate_stateless(stream) == COMP_OK);
	packed->count += room - stream->avail_out;
	return NULL;
}

static struct error *pack(struct packer *packer, struct packed_chunk *chunk)
{
	const byte_vec *content = &packer->content.buffer;
	TRY(writer_error(&packer->content));
	if (!packer->deflater)
		TRY_ALLOC(packer->deflater = calloc(1, sizeof(*packer->deflater)));
	chunk->bytes.count = 0;
	chunk->size = content->count;
	chunk->checksum = content->count ? crc32_gzip_refl(0, content->items, content->count) : 0;
	for (size_t at = 0; at < content->count; at += MIB)
		TRY(deflate_part(packer->deflater, content->items + at,
				 MIN(content->count - at, MIB), &chunk->bytes));
	return NULL;
}

static struct packed_chunk *slot_of(const struct packing *packing, size_t index)
{
	return &packing->slots.items[index % packing->slots.count];
}

static void write_what_is_ready(struct packing *packing)
{
	struct gzip_writer *gzip = packing->gzip;
	for (struct packed_chunk *chunk; (chunk = slot_of(packing, packing->written))->is_ready;
	     packing->written++) {
		put_bytes(gzip->out, chunk->bytes.items, chunk->bytes.count);
		gzip->checksum = (uint32_t)crc32_combine(gzip->checksum, chunk->checksum,
							 (z_off_t)chunk->size);
		gzip->size += chunk->size;
		chunk->is_ready = false;
	}
}

/* It waits only for chunks that running threads have taken. */
static bool take_chunk(struct packing *packing, size_t *index)
{
	pthread_mutex_lock(&packing->lock);
	while (!packing->has_failed && packing->taken - packing->written == packing->slots.count)
		pthread_cond_wait(&packing->has_room, &packing->lock);
	bool has_work = !packing->has_failed && packing->taken < packing->count;
	*index = packing->taken;
	packing->taken += has_work;
	pthread_mutex_unlock(&packing->lock);
	return has_work;
}

static struct error *pack_chunks(void *shared, size_t worker)
{
	struct packing *packing = shared;
	SCOPED(packer_deinit) struct packer packer = {0};
	struct error *error = NULL;
	for (size_t index; !error && take_chunk(packing, &index);) {
		packer.content.buffer.count = 0;
		error = packing->make(packing->self, worker, index, &packer.content);
		if (!error)
			error = pack(&packer, slot_of(packing, index));

		pthread_mutex_lock(&packing->lock);
		slot_of(packing, index)->is_ready = !error;
		write_what_is_ready(packing);
		packing->has_failed |= error || packing->gzip->out->failure;
		pthread_cond_broadcast(&packing->has_room);
		pthread_mutex_unlock(&packing->lock);
	}
	return error;
}

struct error *gzip_put_chunks(struct gzip_writer *gzip, size_t count, chunk_maker *make, void *self)
{
	size_t workers = MIN(workers_available(), count);
	SCOPED(packing_deinit)
	struct packing packing = {.gzip = gzip, .count = count, .make = make, .self = self};
	TRY_ALLOC(vec_reset(&packing.slots, workers * SLOTS_PER_WORKER));
	TRY(workers_run(workers, pack_chunks, &packing));
	return writer_error(gzip->out);
}

static struct error *copy_chunk(void *self, UNUSED size_t worker, size_t index,
				struct writer *chunk)
{
	const byte_vec *content = self;
	size_t start = index * GZIP_CHUNK_SIZE;
	put_bytes(chunk, content->items + start, MIN(content->count - start, GZIP_CHUNK_SIZE));
	return NULL;
}

struct error *gzip_put(struct gzip_writer *gzip, const struct writer *content)
{
	TRY(writer_error(content));
	size_t count = (content->buffer.count + GZIP_CHUNK_SIZE - 1) / GZIP_CHUNK_SIZE;
	return gzip_put_chunks(gzip, count, copy_chunk, (void *)&content->buffer);
}

void gzip_begin(struct gzip_writer *gzip)
{
	/* Deflate, without a name or a time, from Unix. */
	static const uint8_t header[] = {0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3};
	put_bytes(gzip->out, header, sizeof(header));
}

void gzip_end(struct gzip_writer *gzip)
{
	static const uint8_t empty_last_block[] = {3, 0};
	put_bytes(gzip->out, empty_last_block, sizeof(empty_last_block));
	put_u32(gzip->out, gzip->checksum);
	put_u32(gzip->out, (uint32_t)gzip->size);
}
