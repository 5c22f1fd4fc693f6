/* Counting what the records of perf.data say about the recording itself. */
#pragma once

#include "recording/reading.h"
#include "recording/records.h"

void stats_count_sample(struct sample_stats *stats, bool has_time,
			const struct perf_sample *sample);
/* For so many samples of text, which need not name its events. */
void stats_count_text(struct recording_info *info, uint32_t event, uint64_t count,
		      bool has_branches, uint64_t period);
/* For a record of lost samples, of throttling, or of a trace buffer (AUX). */
void stats_count_gap(struct sample_stats *stats, const struct record *record);
/* Where not every file is followed. */
void stats_credit_other_build(struct reading *reading, const struct perf_sample *sample,
			      uint64_t weight);
/* For a sample whose address spaces are known, where every file is followed. */
void stats_credit_file(struct reading *reading, const struct perf_sample *sample);
