/*
 * The records of perf.data, one by one, with compressed ones expanded.
 * Records are not copied: they stay in their block until the caller recycles it.
 */
#pragma once

#include "base/arena.h"
#include "base/stream.h"
#include "recording/events.h"

/* Small enough to stay in a core's cache between reading and counting. */
#define RECORD_BLOCK_SIZE (256 * KIB)

struct record_block {
	struct record_block *next;
	uint64_t round; /* the number of rounds that had finished before its last record */
	VEC(struct perf_sample) samples; /* for the caller's use, */
	struct arena arena;		 /* as is this */
	uint8_t bytes[RECORD_BLOCK_SIZE];
};

/* The type of a piece of the data that follows an AUXTRACE record. */
#define RECORD_TRACE_DATA UINT32_MAX

struct record {
	uint32_t type;
	uint16_t misc;
	struct cursor body;
	struct record_block *block; /* NULL after the last record */
};

struct record_source {
	struct record_block *block;
	struct cursor unread;
};

struct records {
	struct stream *stream;
	uint64_t end;
	bool cut_short; /* the data ends within a record, or before `end` */
	uint64_t rounds;
	bool gives_traces; /* which are otherwise skipped */
	uint64_t trace_left;

	struct record_source plain, expanded;
	struct decompressor *decompressor; /* one zstd stream runs through all compressed records */
	struct cursor compressed;
	bool expanding;

	struct record_block *oldest_spent, *newest_spent, *spare;
	size_t spent_count;
};

#define RECORDS_UNTIL_END_OF_FILE UINT64_MAX

/* Starts at the stream's position. `records` is zeroed, or has been read to its end. */
void records_start(struct records *records, struct stream *stream, uint64_t end);
MUST_CHECK struct error *records_next(struct records *records, struct record *record);
/* Stops early: the blocks in hand become spent. */
void records_stop(struct records *records);

/* Takes the oldest block whose records have all been given out. */
struct record_block *records_take_spent(struct records *records);
void records_recycle(struct records *records, struct record_block *block);
void records_deinit(struct records *records);
