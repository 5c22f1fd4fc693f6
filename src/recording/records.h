/*
 * The records of perf.data, one by one, with compressed ones expanded.
 * Records are not copied: they stay in their block until the caller recycles it.
 */
#pragma once

#include "base/arena.h"
#include "base/stream.h"
#include "recording/events.h"

#define MAX_RECORD_SIZE (64 * KIB)
/* Small enough to stay in a core's cache. It has room for the start of a record of the block
 * before. */
#define RECORD_BLOCK_SIZE (MAX_RECORD_SIZE + 128 * KIB)

/* Samples that follow each other, but for the ends of rounds. See sample_runs.h. */
struct sample_run {
	const uint8_t *start;
	size_t size;
	size_t first, count; /* among those that were parsed ahead */
	uint64_t rounds, latest_time;
	bool has_times;
	bool is_real; /* reading did arrive at its start */
};

struct record_block {
	struct record_block *next;
	uint64_t round; /* the number of rounds that had finished before its last record */
	/* For the caller's use. */
	perf_sample_vec samples;
	struct arena arena;
	uint64_t latest_time;

	struct {
		const struct stream *stream;
		struct cursor bytes;
		bool is_read, is_short;
		perf_sample_vec samples;
		VEC(struct sample_run) runs;
		size_t known_events, next_run;
	} ahead;
	uint8_t bytes[RECORD_BLOCK_SIZE];
};

struct block_queue {
	struct record_block *first, *last;
	size_t count;
};

/* The type of a piece of the data that follows an AUXTRACE record. */
#define RECORD_TRACE_DATA UINT32_MAX

struct record {
	uint32_t type;
	uint16_t misc;
	struct cursor body;
	struct record_block *block; /* NULL after the last record, or while a block is awaited */
	struct sample_run *run;	    /* in place of the first three */
};

struct record_source {
	struct record_block *block;
	struct cursor unread;
};

struct records {
	struct stream *stream;
	uint64_t end;
	bool is_stopped;
	bool cut_short; /* the data ends within a record, or before `end` */
	uint64_t rounds;
	bool gives_traces; /* which are otherwise skipped */
	uint64_t trace_left;

	struct record_source plain, expanded;
	struct decompressor *decompressor; /* one zstd stream runs through all compressed records */
	struct cursor compressed;
	bool expanding;

	/* The caller's threads read the blocks of a plain file, up to `max_ahead` before their
	 * turn. */
	struct block_queue ahead;
	size_t max_ahead, being_read;
	uint64_t next_unread;
	uint64_t file_size; /* less than the stream knows, if it has shrunk since */
	bool needs_block;
	size_t known_events; /* a run is void if it was parsed with fewer */

	struct block_queue spent;
	struct record_block *spare;
};

#define RECORDS_UNTIL_END_OF_FILE UINT64_MAX

/* Starts at the stream's position. `records` is zeroed, or has been read to its end. */
void records_start(struct records *records, struct stream *stream, uint64_t end);
MUST_CHECK struct error *records_next(struct records *records, struct record *record);
/* Stops, as at the end: the blocks in hand become spent. */
void records_stop(struct records *records);

/* Whether records_next can go on only once the next block has been read, by these three steps. */
bool records_await_block(const struct records *records);
/* Gives NULL if enough are being read. */
MUST_CHECK struct error *records_take_unread(struct records *records, struct record_block **block);
/* This one needs no turn. */
MUST_CHECK struct error *record_block_read(struct record_block *block);
void records_have_read(struct records *records, struct record_block *block);

/* Adds a block without records to the spent ones. */
MUST_CHECK struct error *records_add_spent(struct records *records, struct record_block **block);

/* Takes the oldest block whose records have all been given out. */
struct record_block *records_take_spent(struct records *records);
void records_recycle(struct records *records, struct record_block *block);
void records_deinit(struct records *records);

/* Parses a record of a sample, and adds what its header tells. */
MUST_CHECK static inline struct error *parse_sample_record(const struct perf_events *events,
							   const struct record *record,
							   struct perf_sample *sample)
{
	TRY(perf_parse_sample(events, &record->body, sample));
	uint32_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	sample->is_of_guest =
		mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
	/* The mode is that of the interrupt, which may come a little after a precise event. */
	sample->in_kernel = is_kernel_address(sample->ip) ||
			    (mode == PERF_RECORD_MISC_KERNEL && sample->ip <= UINT32_MAX);
	sample->is_idle = sample->in_kernel && sample->pid == 0 &&
			  (events->list.items[sample->event].attr.sample_type & PERF_SAMPLE_TID);
	return NULL;
}
