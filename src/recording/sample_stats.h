/* Counting what the records of perf.data say about the recording itself. */
#pragma once

#include "recording/reading.h"
#include "recording/records.h"

void stats_count_sample(struct sample_stats *stats, const struct perf_sample *sample);
/* For so many samples of text, which need not name its events. */
void stats_count_text(struct recording_info *info, uint32_t event, uint64_t count,
		      bool has_branches, uint64_t period);
/* For a record of lost samples, of throttling, or of a trace buffer (AUX). */
void stats_count_gap(struct sample_stats *stats, const struct record *record);
/* Where not every file is followed. */
void stats_credit_other_build(const struct perf_sample *sample, uint64_t weight);

struct event_tally {
	uint64_t samples, with_branches;
	bool lacks_periods;
};

/* One thread's share of the figures of a recording. A zeroed one is empty. */
struct reading_tally {
	struct sample_stats stats;
	uint64_t branch_entries;
	VEC(struct event_tally) events;
	/* Threads that all raised a file's own count for each sample would wait for each other. */
	struct file_tally {
		struct mapped_file *file;
		uint64_t samples;
	} files[16];
};

/* Takes away the sample's branches if they are of no use. */
MUST_CHECK struct error *tally_sample(struct reading_tally *tally,
				      const struct recording_options *options,
				      struct perf_sample *sample);
/* For a sample whose address spaces are known, where every file is followed. */
void tally_file(struct reading_tally *tally, const struct perf_sample *sample);
/* Adds it to the figures of `reading`. */
void tally_hand_in(const struct reading_tally *tally, struct reading *reading);
void reading_tally_deinit(struct reading_tally *tally);
