#include "counts/file.h"

#include "base/workers.h"

#include <zstd.h>

enum { COMPRESSION_LEVEL = 7, USUAL_BLOCK_SIZE = 64 * KIB };

/* For so many items, zstd compresses stretches apart. Its bytes are the same for any threads. */
enum { ITEMS_WORTH_THREADS = 1 << 16, STRETCH_SIZE = 512 * KIB };

struct sorted_item {
	uint64_t start; /* its first bytes, which mostly decide the order */
	const struct stored_item *item;
};

struct encoder {
	struct writer *out;
	ZSTD_CCtx *zstd;
	struct writer block;
	VEC(struct sorted_item) items; /* of one binary */
};

static void encoder_deinit(struct encoder *encoder)
{
	ZSTD_freeCCtx(encoder->zstd);
	writer_deinit(&encoder->block);
	vec_deinit(&encoder->items);
}

static struct error *compress(struct encoder *encoder, const void *bytes, size_t size, bool is_last)
{
	ZSTD_inBuffer in = {bytes, size, 0};
	for (size_t pending = 1; is_last ? pending > 0 : in.pos < in.size;) {
		uint8_t piece[16 * KIB];
		ZSTD_outBuffer out = {piece, sizeof(piece), 0};
		pending = ZSTD_compressStream2(encoder->zstd, &out, &in,
					       is_last ? ZSTD_e_end : ZSTD_e_continue);
		TRY_ALLOC(!ZSTD_isError(pending));
		put_bytes(encoder->out, piece, out.pos);
	}
	return NULL;
}

static struct error *end_block(struct encoder *encoder, enum counts_block tag)
{
	struct writer *block = &encoder->block;
	TRY_ALLOC(!block->failure);
	if (block->buffer.count > MAX_COUNTS_BLOCK_SIZE)
		return error_fix(
			error_new(FINDING_LIMIT, "a path or an event's name is over 2 MiB long"),
			"check that the recording is what perf wrote");
	uint32_t size = (uint32_t)block->buffer.count;
	uint8_t start[1 + sizeof(size)] = {(uint8_t)tag};
	memcpy(start + 1, &size, sizeof(size));
	block->buffer.count = 0;
	TRY(compress(encoder, start, sizeof(start), false));
	return compress(encoder, block->buffer.items, size, tag == BLOCK_END);
}

static int compare_binaries(const void *left, const void *right)
{
	const struct stored_binary *a = *(const struct stored_binary *const *)left,
				   *b = *(const struct stored_binary *const *)right;
	int order = strcmp(a->key.build_id, b->key.build_id);
	if (order == 0 && a->key.path)
		order = strcmp(a->key.path, b->key.path);
	if (order == 0)
		order = COMPARE(a->key.base, b->key.base);
	if (order == 0)
		order = COMPARE(a->key.fingerprint, b->key.fingerprint);
	return order ? order : COMPARE(a->key.code_offset, b->key.code_offset);
}

static int compare_items(const void *left, const void *right)
{
	const struct sorted_item *first = left, *second = right;
	if (first->start != second->start)
		return COMPARE(first->start, second->start);
	const struct stored_item *a = first->item, *b = second->item;
	return memcmp(a->bytes, b->bytes, MIN(a->size, b->size)) ?: COMPARE(a->size, b->size);
}

static struct error *write_head(struct encoder *encoder, const struct counts_store *store)
{
	const uint32_t version = COUNTS_VERSION;
	TRY(compress(encoder, COUNTS_MAGIC, strlen(COUNTS_MAGIC), false));
	TRY(compress(encoder, &version, sizeof(version), false));

	const struct counts_totals *totals = &store->totals;
	const uint64_t fields[] = {
		totals->recordings,	totals->samples, totals->with_branches, totals->in_kernel,
		totals->branch_entries, totals->lost,	 totals->missed};
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		put_uleb(&encoder->block, fields[i]);
	TRY(end_block(encoder, BLOCK_TOTALS));

	SCOPED(vec_deinit) text_vec events = {0};
	vec_each(event, &store->events)
		TRY_ALLOC(vec_push(&events, event->key));
	vec_sort(&events, compare_text_pointers);
	vec_each(name, &events) {
		put_bytes(&encoder->block, *name, strlen(*name) + 1);
		TRY(end_block(encoder, BLOCK_EVENT));
	}
	return NULL;
}

static struct error *write_items(struct encoder *encoder, const struct item_table *table)
{
	struct writer *block = &encoder->block;
	encoder->items.count = 0;
	vec_each(item, &table->items) {
		uint64_t start = 0;
		memcpy(&start, item->bytes, MIN(item->size, sizeof(start)));
		TRY_ALLOC(vec_push(&encoder->items,
				   (struct sorted_item){__builtin_bswap64(start), item}));
	}
	vec_sort(&encoder->items, compare_items);
	vec_each(each, &encoder->items) {
		const struct stored_item *item = each->item;
		if (block->buffer.count >= USUAL_BLOCK_SIZE)
			TRY(end_block(encoder, BLOCK_ITEMS));
		put_uleb(block, item->size);
		put_bytes(block, item->bytes, item->size);
		put_uleb(block, item->figures.count);
		put_uleb(block, item->figures.in_first_half);
		put_uleb(block, item->figures.mispredicted);
	}
	return end_block(encoder, BLOCK_ITEMS);
}

static struct error *write_binary(struct encoder *encoder, const struct stored_binary *binary)
{
	const struct binary_heading *heading = &binary->heading;
	struct writer *block = &encoder->block;
	put_uleb(block, heading->build_id.size);
	put_bytes(block, heading->build_id.bytes, heading->build_id.size);
	put_bytes(block, heading->path, strlen(heading->path) + 1);
	put_uleb(block, heading->base);
	put_uleb(block, heading->own_samples);
	put_uleb(block, heading->traced_samples);
	put_uleb(block, heading->period_unit);
	put_uleb(block, heading->window.offset);
	put_uleb(block, heading->window.size);
	put_uleb(block, heading->fingerprint);
	put_uleb(block, heading->recorded);
	TRY(end_block(encoder, BLOCK_BINARY));
	return write_items(encoder, &binary->table);
}

struct error *counts_file_write(const struct counts_store *store, struct writer *out)
{
	SCOPED(encoder_deinit) struct encoder encoder = {.out = out, .zstd = ZSTD_createCCtx()};
	TRY_ALLOC(encoder.zstd);
	ZSTD_CCtx_setParameter(encoder.zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(encoder.zstd, ZSTD_c_checksumFlag, 1);
	size_t items = 0;
	vec_each(binary, &store->binaries)
		items += binary->table.items.count;
	if (items >= ITEMS_WORTH_THREADS) {
		ZSTD_CCtx_setParameter(encoder.zstd, ZSTD_c_nbWorkers, (int)workers_available());
		ZSTD_CCtx_setParameter(encoder.zstd, ZSTD_c_jobSize, STRETCH_SIZE);
	}
	TRY(write_head(&encoder, store));

	SCOPED(vec_deinit) VEC(const void *) binaries = {0};
	vec_each(binary, &store->binaries)
		if (binary->table.items.count > 0)
			TRY_ALLOC(vec_push(&binaries, binary));
	vec_sort(&binaries, compare_binaries);
	vec_each(binary, &binaries)
		TRY(write_binary(&encoder, *binary));
	return end_block(&encoder, BLOCK_END);
}
