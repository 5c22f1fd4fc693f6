#include "counts/file.h"

struct reader {
	struct stream *stream;
	const struct counts_visitor *visitor;
	byte_vec bytes;
	struct item item;
	uint32_t version;
	uint64_t clock_period; /* version 1 has one for all samples: in nanoseconds, or 0 */
	bool has_totals, has_binary, wants_items;
};

static void reader_deinit(struct reader *reader)
{
	vec_deinit(&reader->bytes);
	item_deinit(&reader->item);
}

bool is_counts_file(const uint8_t *head, size_t size)
{
	return size >= strlen(COUNTS_MAGIC) &&
	       memcmp(head, COUNTS_MAGIC, strlen(COUNTS_MAGIC)) == 0;
}

/* `*in` lasts until the next call. */
static struct error *take(struct reader *reader, size_t size, struct cursor *in)
{
	uint64_t offset = reader->stream->offset;
	size_t got;
	TRY_ALLOC(vec_reserve(&reader->bytes, size));
	TRY(stream_read(reader->stream, reader->bytes.items, size, &got));
	*in = cursor_over(reader->bytes.items, got, offset);
	return got == size ? NULL : error_damaged(offset + got, "the counts are cut short");
}

static struct error *read_version(struct reader *reader)
{
	struct cursor in;
	TRY(take(reader, strlen(COUNTS_MAGIC) + sizeof(uint32_t), &in));
	if (!is_counts_file(in.at, cursor_left(&in)))
		return error_damaged(0, "this is no counts file");
	cursor_skip(&in, strlen(COUNTS_MAGIC));
	uint32_t version = reader->version = cursor_u32(&in);
	if (version >= 1 && version <= COUNTS_VERSION)
		return NULL;
	return error_fix(error_new(FINDING_UNSUPPORTED,
				   "these counts are of version %" PRIu32
				   ", and this pgokit reads up to version %d",
				   version, COUNTS_VERSION),
			 "use the release of pgokit that wrote them, or a later one");
}

static struct error *read_totals(struct reader *reader, struct cursor *in)
{
	struct counts_totals totals = {0};
	uint64_t *const fields[] = {&totals.recordings, &totals.samples, &totals.with_branches,
				    &totals.in_kernel, &totals.branch_entries};
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		*fields[i] = cursor_uleb(in);
	if (reader->version == 1) {
		reader->clock_period = cursor_uleb(in);
	} else {
		totals.lost = cursor_uleb(in);
		totals.missed = cursor_uleb(in);
	}
	TRY(cursor_error(in, "the block of totals"));
	reader->has_totals = true;
	return reader->visitor->totals(reader->visitor->self, &totals);
}

static struct error *read_event(struct reader *reader, struct cursor *in)
{
	const char *name = cursor_string(in);
	TRY(cursor_error(in, "an event's name"));
	return reader->visitor->event(reader->visitor->self, name);
}

static struct error *read_binary(struct reader *reader, struct cursor *in)
{
	uint64_t offset = cursor_offset(in);
	struct cursor id = cursor_take(in, cursor_uleb(in));
	struct binary_heading heading = {.path = cursor_string(in)};
	uint64_t base = cursor_uleb(in);
	heading.own_samples = cursor_uleb(in);
	heading.traced_samples = cursor_uleb(in);
	uint64_t unit = reader->clock_period ? MEASURE_TIME : MEASURE_NONE;
	if (reader->version > 1) {
		unit = cursor_uleb(in);
		heading.window.offset = cursor_uleb(in);
		heading.window.size = cursor_uleb(in);
		heading.fingerprint = cursor_uleb(in);
		heading.recorded = cursor_uleb(in);
	}
	TRY(cursor_error(in, "a binary's heading"));
	if (base >= PLACE_BASES || unit >= MEASURES || cursor_left(&id) > MAX_BUILD_ID_SIZE)
		return error_damaged(offset, "a binary has an impossible build id, base or unit");
	heading.period_unit = (enum measure)unit;
	heading.base = (enum place_base)base;
	heading.build_id = build_id_from(id.at, cursor_left(&id));
	reader->has_binary = reader->wants_items = true;
	return reader->visitor->binary(reader->visitor->self, &heading, &reader->wants_items);
}

static struct error *read_item(struct reader *reader, struct cursor *in)
{
	struct cursor key = cursor_take(in, cursor_uleb(in));
	struct item_figures figures = {.count = cursor_uleb(in)};
	figures.in_first_half = cursor_uleb(in);
	figures.mispredicted = cursor_uleb(in);
	TRY(cursor_error(in, "an item"));
	bool is_point = item_is_point(key);
	if (figures.count == 0 || figures.in_first_half > figures.count ||
	    (!is_point && figures.mispredicted > figures.count) ||
	    cursor_left(&key) > MAX_ITEM_KEY_SIZE)
		return error_damaged(cursor_offset(&key), "an item has impossible counts or size");
	if (is_point && reader->version == 1)
		figures.periods = saturating_multiply(figures.count, reader->clock_period);
	TRY(item_decode(&reader->item, key));
	return reader->visitor->item(reader->visitor->self, key, &reader->item, figures);
}

/* Reading on to the end also has the compressed data's checksum tested. */
static struct error *read_end(struct reader *reader)
{
	uint8_t byte;
	size_t got;
	uint64_t offset = reader->stream->offset;
	TRY(stream_read(reader->stream, &byte, 1, &got));
	if (got > 0)
		return error_fix(error_damaged(offset, "more follows the end of the counts"),
				 "join counts files with `pgokit merge`");
	return reader->stream->cut_short ? error_damaged(offset, "the counts are cut short") : NULL;
}

static struct error *read_block(struct reader *reader, uint8_t tag, struct cursor *in)
{
	if (tag == BLOCK_TOTALS && !reader->has_totals)
		return read_totals(reader, in);
	if (tag == BLOCK_EVENT && reader->has_totals)
		return read_event(reader, in);
	if (tag == BLOCK_BINARY && reader->has_totals)
		return read_binary(reader, in);
	if (tag == BLOCK_END && reader->has_totals)
		return read_end(reader);
	if (tag != BLOCK_ITEMS || !reader->has_binary)
		return error_damaged(cursor_offset(in), "a block of type 0x%x is out of place",
				     tag);
	while (reader->wants_items && cursor_left(in) > 0)
		TRY(read_item(reader, in));
	return NULL;
}

struct error *counts_file_visit(struct stream *in, const struct counts_visitor *visitor)
{
	SCOPED(reader_deinit) struct reader reader = {.stream = in, .visitor = visitor};
	TRY(read_version(&reader));
	for (uint8_t tag = 0; tag != BLOCK_END;) {
		struct cursor block;
		TRY(take(&reader, sizeof(tag) + sizeof(uint32_t), &block));
		tag = cursor_u8(&block);
		uint32_t size = cursor_u32(&block);
		if (size > MAX_COUNTS_BLOCK_SIZE)
			return error_damaged(cursor_offset(&block), "a block is larger than 2 MiB");
		TRY(take(&reader, size, &block));
		TRY(read_block(&reader, tag, &block));
	}
	return NULL;
}

struct loading {
	struct counts_store *store;
	struct item_table *table;
};

static struct error *load_totals(void *self, const struct counts_totals *totals)
{
	struct loading *loading = self;
	store_add_totals(loading->store, totals);
	return NULL;
}

static struct error *load_event(void *self, const char *name)
{
	struct loading *loading = self;
	return store_add_event(loading->store, name);
}

static struct error *load_binary(void *self, const struct binary_heading *heading,
				 bool *wants_items)
{
	struct loading *loading = self;
	*wants_items = true;
	return store_add_binary(loading->store, heading, &loading->table);
}

static struct error *load_item(void *self, struct cursor key, UNUSED struct item *item,
			       struct item_figures figures)
{
	struct loading *loading = self;
	return item_table_add(loading->table, key, figures);
}

struct error *counts_file_read(struct stream *in, struct counts_store *store)
{
	struct loading loading = {.store = store};
	return counts_file_visit(in, &(struct counts_visitor){&loading, load_totals, load_event,
							      load_binary, load_item});
}
