/*
 * Counting an endless stream of perf's records in constant memory. It is cut into small batches,
 * and each goes through the usual reader as a recording of its own, so that the counts are those of
 * `convert -f counts`.
 */
#pragma once

#include "always_on/live_mappings.h"
#include "counts/store.h"

struct held_record {
	uint64_t time;
	size_t offset, size;
	uint32_t type, pid, parent;
};

/* A zeroed one awaits the start of a stream, as of `perf record -o -`. */
struct tally {
	struct counts_store store; /* the caller empties it */

	byte_vec unread;
	struct writer header; /* with the records that describe the events */
	struct perf_events events;
	struct live_mappings live;
	byte_vec held_bytes;
	VEC(struct held_record) held;
	uint64_t latest_time, time_at_last_round, complete_until;
	uint64_t samples; /* all that have come */
};

/* Takes the stream in pieces of any size. After a failure that is no damage, it can go on. */
MUST_CHECK struct error *tally_add(struct tally *tally, const void *bytes, size_t size);
/* Nothing older than one such call comes after the next. The stream's own rounds need no call. */
void tally_end_round(struct tally *tally);
/* Counts the records that are held, up to `time`. */
MUST_CHECK struct error *tally_count(struct tally *tally, uint64_t time);
void tally_deinit(struct tally *tally);
