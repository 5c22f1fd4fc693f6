/* What the readers of perf.data and of text share while they read one recording. */
#pragma once

#include "base/stream.h"
#include "perf/sample_counter.h"

struct reading {
	const struct recording_options *options;
	struct warnings *warnings;
	const char *name;
	struct stream stream;
	struct mapped_files files;
	struct address_spaces spaces;
	struct sample_counter counter;
	struct recording_info *info;
	uint64_t branch_entries;
	uint32_t event; /* in aggregated text: that of the counts that follow */
};

static inline uint64_t usable_samples(const struct reading *reading)
{
	const struct sample_stats *samples = &reading->info->samples;
	return reading->options->use == USE_BRANCHES ? samples->with_branches : samples->all;
}

MUST_CHECK struct error *read_perf_data(struct reading *reading, const char *folder);
MUST_CHECK struct error *read_perf_script(struct reading *reading);
MUST_CHECK struct error *read_counts_file(struct reading *reading);
/* Adds what was read to the store of the options. */
MUST_CHECK struct error *store_reading(struct reading *reading);

MUST_CHECK struct error *recording_list_files(struct reading *reading);
RETURNS_ERROR struct error *explain_empty_recording(const struct reading *reading,
						    const struct recording_target *target);
/* Tells of the samples of other builds of the target, beside the `own` ones. */
MUST_CHECK struct error *warn_of_other_builds(struct reading *reading,
					      const struct recording_target *target, uint64_t own);
/* Warns of whatever casts doubt on the choice of the target's mappings. */
MUST_CHECK struct error *warn_of_doubtful_matches(struct reading *reading,
						  struct recording_target *target);
