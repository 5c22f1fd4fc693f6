#include "recording/records.h"

#define HEADER_SIZE sizeof(struct perf_event_header)
#define MAX_RECORD_SIZE (64 * KIB)

void records_start(struct records *records, struct stream *stream, uint64_t end)
{
	records->stream = stream;
	records->end = end;
	records->cut_short = records->expanding = false;
	records->trace_left = 0;
	records->plain.unread = cursor_over("", 0, stream->offset);
	records->expanded.unread = cursor_over("", 0, 0);
	decompressor_destroy(records->decompressor);
	records->decompressor = NULL;
}

void records_recycle(struct records *records, struct record_block *block)
{
	block->samples.count = 0;
	arena_deinit(&block->arena);
	block->next = records->spare;
	records->spare = block;
}

static void retire(struct records *records, struct record_source *source)
{
	struct record_block *block = source->block;
	if (!block)
		return;
	source->block = NULL;
	block->round = records->rounds;
	block->next = NULL;
	*(records->spent_count++ ? &records->newest_spent->next : &records->oldest_spent) = block;
	records->newest_spent = block;
}

struct record_block *records_take_spent(struct records *records)
{
	struct record_block *block = records->oldest_spent;
	if (block) {
		records->oldest_spent = block->next;
		records->spent_count--;
	}
	return block;
}

void records_stop(struct records *records)
{
	retire(records, &records->expanded);
	retire(records, &records->plain);
}

void records_deinit(struct records *records)
{
	records_stop(records);
	while (records->spent_count)
		records_recycle(records, records_take_spent(records));
	while (records->spare) {
		struct record_block *block = records->spare;
		records->spare = block->next;
		vec_deinit(&block->samples);
		free(block);
	}
	decompressor_destroy(records->decompressor);
	*records = (struct records){0};
}

static size_t room_after(const struct record_source *source)
{
	return source->block
		       ? (size_t)(source->block->bytes + RECORD_BLOCK_SIZE - source->unread.end)
		       : 0;
}

/* Makes room for a whole record after the unread bytes, moving those to a new block if need be. */
static struct error *make_room(struct records *records, struct record_source *source)
{
	if (room_after(source) >= MAX_RECORD_SIZE)
		return NULL;
	struct record_block *block = records->spare;
	if (block) {
		records->spare = block->next;
	} else {
		block = malloc(sizeof(*block));
		TRY_ALLOC(block);
		block->samples.raw = (struct vec){0};
		block->arena = (struct arena){0};
	}
	size_t left = cursor_left(&source->unread);
	memcpy(block->bytes, source->unread.at, left);
	source->unread = cursor_over(block->bytes, left, cursor_offset(&source->unread));
	retire(records, source);
	source->block = block;
	return NULL;
}

static void extend(struct record_source *source, size_t size)
{
	source->unread.end += size;
	source->unread.end_offset += size;
}

static struct error *read_more(struct records *records, size_t *got)
{
	struct record_source *source = &records->plain;
	TRY(make_room(records, source));
	uint64_t left = records->end - MIN(records->stream->offset, records->end);
	TRY(stream_read(records->stream, (uint8_t *)source->unread.end,
			MIN(room_after(source), left), got));
	extend(source, *got);
	return NULL;
}

static struct error *expand_more(struct records *records)
{
	struct record_source *source = &records->expanded;
	if (!records->decompressor)
		records->decompressor = decompressor_create(COMPRESSION_ZSTD);
	TRY_ALLOC(records->decompressor);
	TRY(make_room(records, source));

	size_t room = room_after(source), written;
	TRY(decompress(records->decompressor, &records->compressed, (uint8_t *)source->unread.end,
		       room, &written));
	extend(source, written);
	records->expanding = written == room;
	return NULL;
}

/* Leaves `record->block` NULL if the next record is not all there. */
static ALWAYS_INLINE struct error *take_record(struct record_source *source, struct record *record)
{
	struct cursor in = source->unread;
	record->block = NULL;
	if (cursor_left(&in) < HEADER_SIZE)
		return NULL;
	record->type = cursor_u32(&in);
	record->misc = cursor_u16(&in);
	uint16_t size = cursor_u16(&in);
	if (size < HEADER_SIZE)
		return error_damaged(cursor_offset(&source->unread), "a record has size %d", size);
	record->body = cursor_take(&in, size - HEADER_SIZE);
	if (!in.failed) {
		source->unread = in;
		record->block = source->block;
	}
	return NULL;
}

/* Trace data follows its record without being part of it. */
static struct error *skip_payload(struct records *records, uint64_t size)
{
	struct cursor *unread = &records->plain.unread;
	uint64_t buffered = MIN(size, cursor_left(unread));
	cursor_skip(unread, buffered);
	if (size == buffered)
		return NULL;

	struct stream *stream = records->stream;
	uint64_t next = saturating_add(stream->offset, size - buffered);
	TRY(stream_seek(stream, MIN(next, records->end)));
	unread->end_offset = stream->offset;
	records->cut_short |= stream->offset != next;
	return NULL;
}

static struct error *start_expanding(struct records *records, const struct record *record)
{
	struct cursor body = record->body;
	/* The second kind is padded to a whole word, and so states its own size. */
	records->compressed = record->type == PERF_RECORD_COMPRESSED2
				      ? cursor_take(&body, cursor_u64(&body))
				      : body;
	records->expanding = true;
	return cursor_error(&body, "a compressed record");
}

static struct error *note_plain_record(struct records *records, const struct record *record)
{
	struct cursor body = record->body;
	switch (record->type) {
	case PERF_RECORD_COMPRESSED:
	case PERF_RECORD_COMPRESSED2:
		return start_expanding(records, record);
	case PERF_RECORD_AUXTRACE:
		if (!records->gives_traces)
			return skip_payload(records, cursor_u64(&body));
		records->trace_left = cursor_u64(&body);
		return NULL;
	case PERF_RECORD_HEADER_TRACING_DATA:
		return skip_payload(records, cursor_u32(&body));
	case PERF_RECORD_FINISHED_ROUND:
		records->rounds++;
		return NULL;
	default:
		return NULL;
	}
}

static bool take_trace_data(struct records *records, struct record *record)
{
	struct record_source *source = &records->plain;
	uint64_t size = MIN(records->trace_left, cursor_left(&source->unread));
	*record = (struct record){RECORD_TRACE_DATA, 0, cursor_take(&source->unread, size),
				  size ? source->block : NULL};
	records->trace_left -= size;
	return size > 0;
}

static void reach_end(struct records *records)
{
	bool is_early =
		records->end != RECORDS_UNTIL_END_OF_FILE && records->stream->offset < records->end;
	records->cut_short |= is_early || records->trace_left > 0 || records->stream->cut_short ||
			      cursor_left(&records->plain.unread) > 0 ||
			      cursor_left(&records->expanded.unread) > 0;
	records_stop(records);
}

struct error *records_next(struct records *records, struct record *record)
{
	for (;;) {
		if (records->expanding || records->expanded.block) {
			TRY(error_at(take_record(&records->expanded, record), "expanded data"));
			if (record->block)
				return NULL;
		}
		if (records->expanding) {
			TRY(expand_more(records));
			continue;
		}

		if (records->trace_left > 0 && take_trace_data(records, record))
			return NULL;
		TRY(take_record(&records->plain, record));
		if (record->block)
			return note_plain_record(records, record);
		size_t got;
		TRY(read_more(records, &got));
		if (got == 0) {
			reach_end(records);
			return NULL;
		}
	}
}
