#include "base/gzip.h"

#include "base/workers.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <zlib.h>

struct deflater {
	struct isal_zstream stream;
	uint8_t tables[ISAL_DEF_LVL3_MEDIUM];
};

struct packer {
	struct writer content;
	struct deflater *deflater;
};

/* Comes before a chunk's packed bytes, on their way to the file. */
struct chunk_heading {
	size_t size; /* of the content */
	uint32_t checksum;
};

struct packing {
	piece_maker *make;
	void *self;
	VEC(struct packer) packers; /* for each worker */
};

static void packing_deinit(struct packing *packing)
{
	vec_each(packer, &packing->packers) {
		writer_deinit(&packer->content);
		free(packer->deflater);
	}
	vec_deinit(&packing->packers);
}

/* A full flush ends the blocks at a whole byte, so that others can follow. */
static struct error *deflate_part(struct deflater *deflater, uint8_t *bytes, size_t size,
				  byte_vec *packed)
{
	size_t room = size + size / 64 + KIB; /* more than stored blocks take */
	TRY_ALLOC(vec_reserve(packed, room));
	struct isal_zstream *stream = &deflater->stream;
	isal_deflate_stateless_init(stream);
	/* At level 1, about one run in 2,000 gives other bytes for the same content (ISA-L 2.30).
	 */
	stream->level = 3;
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

static struct error *pack(void *self, size_t worker, size_t index, struct writer *chunk)
{
	const struct packing *packing = self;
	struct packer *packer = &packing->packers.items[worker];
	/* A copy, since neighbours share a cache line. */
	struct writer content = packer->content;
	content.buffer.count = 0;
	struct error *error = packing->make(packing->self, worker, index, &content);
	packer->content = content;
	TRY(error ? error : writer_error(&content));
	if (!packer->deflater)
		TRY_ALLOC(packer->deflater = calloc(1, sizeof(*packer->deflater)));

	uint8_t *bytes = content.buffer.items;
	size_t size = content.buffer.count;
	put_bytes(chunk, &(struct chunk_heading){size, size ? crc32_gzip_refl(0, bytes, size) : 0},
		  sizeof(struct chunk_heading));
	for (size_t at = 0; at < size; at += MIB)
		TRY(deflate_part(packer->deflater, bytes + at, MIN(size - at, MIB),
				 &chunk->buffer));
	return NULL;
}

static struct error *put_chunk(void *self, const byte_vec *chunk)
{
	struct gzip_writer *gzip = self;
	struct chunk_heading heading;
	memcpy(&heading, chunk->items, sizeof(heading));
	put_bytes(gzip->out, chunk->items + sizeof(heading), chunk->count - sizeof(heading));
	gzip->checksum =
		(uint32_t)crc32_combine(gzip->checksum, heading.checksum, (z_off_t)heading.size);
	gzip->size += heading.size;
	return writer_error(gzip->out);
}

struct error *gzip_put_chunks(struct gzip_writer *gzip, size_t count, piece_maker *make, void *self)
{
	SCOPED(packing_deinit) struct packing packing = {make, .self = self};
	TRY_ALLOC(vec_reset(&packing.packers, workers_available()));
	return make_pieces(count, pack, &packing, put_chunk, gzip);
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
	size_t count = pieces_of(content->buffer.count, GZIP_CHUNK_SIZE);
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
