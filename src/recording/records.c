#include "recording/records.h"

#define HEADER_SIZE sizeof(struct perf_event_header)
#define READ_AHEAD_SIZE (RECORD_BLOCK_SIZE - MAX_RECORD_SIZE)

static void enqueue(struct block_queue *queue, struct record_block *block)
{
	block->next = NULL;
	*(queue->count++ ? &queue->last->next : &queue->first) = block;
	queue->last = block;
}

static struct record_block *dequeue(struct block_queue *queue)
{
	struct record_block *block = queue->first;
	if (block) {
		queue->first = block->next;
		queue->count--;
	}
	return block;
}

void records_recycle(struct records *records, struct record_block *block)
{
	block->samples.count = block->ahead.samples.count = block->ahead.runs.count = 0;
	block->latest_time = block->ahead.next_run = 0;
	block->ahead.is_read = false;
	arena_deinit(&block->arena);
	block->next = records->spare;
	records->spare = block;
}

/* NULL without memory. */
static struct record_block *take_spare(struct records *records)
{
	struct record_block *block = records->spare;
	if (block)
		records->spare = block->next;
	else if ((block = malloc(sizeof(*block))))
		memset(block, 0, offsetof(struct record_block, bytes));
	return block;
}

static void drop_blocks(struct records *records, struct block_queue *queue)
{
	while (queue->count)
		records_recycle(records, dequeue(queue));
}

void records_start(struct records *records, struct stream *stream, uint64_t end)
{
	records->stream = stream;
	records->end = end;
	records->is_stopped = records->cut_short = records->expanding = records->needs_block =
		false;
	records->trace_left = 0;
	records->plain.unread = cursor_over("", 0, stream->offset);
	records->expanded.unread = cursor_over("", 0, 0);
	decompressor_destroy(records->decompressor);
	records->decompressor = NULL;
	drop_blocks(records, &records->ahead);
	records->next_unread = stream->offset;
	records->file_size = stream->stored_size;
}

static void retire(struct records *records, struct record_source *source)
{
	if (!source->block)
		return;
	source->block->round = records->rounds;
	enqueue(&records->spent, source->block);
	source->block = NULL;
}

struct error *records_add_spent(struct records *records, struct record_block **block)
{
	TRY_ALLOC(*block = take_spare(records));
	retire(records, &(struct record_source){.block = *block});
	return NULL;
}

struct record_block *records_take_spent(struct records *records)
{
	return dequeue(&records->spent);
}

void records_stop(struct records *records)
{
	retire(records, &records->expanded);
	retire(records, &records->plain);
	records->is_stopped = true;
}

void records_deinit(struct records *records)
{
	records_stop(records);
	drop_blocks(records, &records->spent);
	drop_blocks(records, &records->ahead);
	while (records->spare) {
		struct record_block *block = take_spare(records);
		vec_deinit(&block->samples);
		vec_deinit(&block->ahead.samples);
		vec_deinit(&block->ahead.runs);
		free(block);
	}
	decompressor_destroy(records->decompressor);
	*records = (struct records){0};
}

static bool reads_ahead(const struct records *records)
{
	return records->stream->seekable && !records->stream->compression;
}

static uint64_t end_in_file(const struct records *records)
{
	return MIN(records->end, records->file_size);
}

bool records_await_block(const struct records *records)
{
	return records->needs_block && records->stream->offset < end_in_file(records) &&
	       !(records->ahead.first && records->ahead.first->ahead.is_read);
}

struct error *records_take_unread(struct records *records, struct record_block **block)
{
	/* A trace that is not wanted may have been skipped. */
	uint64_t start = MAX(records->next_unread, records->stream->offset);
	if (records->is_stopped || records->ahead.count >= records->max_ahead ||
	    start >= end_in_file(records))
		return NULL;
	TRY_ALLOC(*block = take_spare(records));
	size_t size = MIN(READ_AHEAD_SIZE, end_in_file(records) - start);
	(*block)->ahead.stream = records->stream;
	(*block)->ahead.bytes = cursor_over((*block)->bytes + MAX_RECORD_SIZE, size, start);
	records->next_unread = start + size;
	records->being_read++;
	enqueue(&records->ahead, *block);
	return NULL;
}

struct error *record_block_read(struct record_block *block)
{
	struct cursor *bytes = &block->ahead.bytes;
	size_t got;
	struct error *error = stream_read_at(block->ahead.stream, cursor_offset(bytes),
					     (uint8_t *)bytes->at, cursor_left(bytes), &got);
	block->ahead.is_short = got < cursor_left(bytes);
	*bytes = cursor_over(bytes->at, got, cursor_offset(bytes));
	return error;
}

void records_have_read(struct records *records, struct record_block *block)
{
	block->ahead.is_read = true;
	records->being_read--;
	if (block->ahead.is_short)
		records->file_size = MIN(records->file_size, block->ahead.bytes.end_offset);
}

/* Goes on in the next block that was read ahead, and copies the unread bytes to before its own. */
static struct error *take_block(struct records *records, size_t *got)
{
	struct record_source *source = &records->plain;
	uint64_t offset = records->stream->offset;
	*got = 0;
	for (;; records_recycle(records, dequeue(&records->ahead))) {
		records->needs_block = offset < end_in_file(records);
		if (!records->needs_block || records_await_block(records))
			return NULL;
		if (records->ahead.first->ahead.bytes.end_offset > offset)
			break;
	}
	records->needs_block = false;
	struct cursor bytes = records->ahead.first->ahead.bytes;
	cursor_skip(&bytes, offset - cursor_offset(&bytes));
	size_t left = cursor_left(&source->unread);
	memcpy((uint8_t *)bytes.at - left, source->unread.at, left);
	*got = cursor_left(&bytes);
	source->unread = cursor_over(bytes.at - left, left + *got, offset - left);
	retire(records, source);
	source->block = dequeue(&records->ahead);
	return stream_seek(records->stream, bytes.end_offset);
}

static bool take_run(struct records *records, struct record *record)
{
	struct record_source *source = &records->plain;
	struct record_block *block = source->block;
	if (!block || block->ahead.known_events != records->known_events)
		return false;
	for (; block->ahead.next_run < block->ahead.runs.count; block->ahead.next_run++) {
		struct sample_run *run = &block->ahead.runs.items[block->ahead.next_run];
		if (run->start > source->unread.at)
			break;
		if (run->start < source->unread.at)
			continue;
		run->is_real = true;
		cursor_skip(&source->unread, run->size);
		records->rounds += run->rounds;
		*record = (struct record){.block = block, .run = run};
		return true;
	}
	return false;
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
	struct record_block *block = take_spare(records);
	TRY_ALLOC(block);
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
				  size ? source->block : NULL, NULL};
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
	record->run = NULL;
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
		if (take_run(records, record))
			return NULL;
		TRY(take_record(&records->plain, record));
		if (record->block)
			return note_plain_record(records, record);
		size_t got;
		TRY((reads_ahead(records) ? take_block : read_more)(records, &got));
		if (got == 0 && !records->needs_block)
			reach_end(records);
		if (got == 0)
			return NULL;
	}
}
