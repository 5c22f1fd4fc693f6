/*
 * One pass over the records of perf.data, by any number of threads.
 *
 * A block is read and its samples are parsed by any thread, ahead of its turn (sample_runs.h). One
 * thread at a time then goes through what is left, which is little (pass_records.c).
 *
 * perf writes one CPU's buffer after another, so a sample can come before the mapping that explains
 * it. It does promise that nothing older than a round follows the end of the next round. Blocks are
 * therefore held back for two rounds, and then placed and counted by any thread.
 */
#pragma once

#include "recording/data_files.h"
#include "recording/deferred.h"
#include "recording/header.h"
#include "recording/sample_stats.h"
#include "recording/spe.h"

/* A change of mappings that waits for its file's turn. */
struct held_change {
	struct record record;
	uint64_t time;
};

/* Set the first group, and zero the rest. */
struct pass {
	struct reading *reading;
	const struct perf_layout *layout;
	bool gathers_mappings, counts_samples;
	struct data_file file; /* only its `folder`, which every recording has */
	bool reads_data_files; /* in place of the reading's own stream; never for both purposes */
	bool shows_progress;

	/* Threads read these two parts of `reading` out of turn, so a change waits for them. */
	pthread_rwlock_t events_lock, spaces_lock;

	pthread_mutex_t turn; /* over all below, and over `reading` unless it reads data files */
	pthread_cond_t block_was_read;
	struct records records;
	VEC(struct held_change) held_changes;
	struct arena held_bytes;
	bool file_has_ended, at_end, abandoned, cut_short, has_deferred_chains;
	uint64_t latest_time, nanoseconds_in_order;
	struct reading_tally tally;
	struct spe spe;
	struct deferred_chains deferred;
};

MUST_CHECK struct error *pass_run(struct pass *pass);
void pass_deinit(struct pass *pass);

/* For a pass over data files: goes on to the next, or to the end. */
MUST_CHECK struct error *pass_open_data_file(struct pass *pass);
/* Whether it can go on, or needs a block that is still to be read. */
bool pass_can_advance(const struct pass *pass);
/* Takes in the next record, or run of samples. */
MUST_CHECK struct error *pass_advance(struct pass *pass);

static inline bool mappings_came_late(const struct reading *reading)
{
	return reading->spaces.late_changes > 0 || reading->files.judged_too_early;
}

/* Whether a sample that was tallied is to be counted. */
static inline bool pass_wants_sample(const struct pass *pass, const struct perf_sample *sample)
{
	const struct reading *reading = pass->reading;
	return pass->counts_samples && !sample->is_of_guest &&
	       wants_process(reading->options, sample->pid) &&
	       (sample->branch_count || reading->spaces.follows_every_file ||
		reading->options->use != USE_BRANCHES);
}
