/* Reading one recording, in any of its forms, into counts. */
#pragma once

#include "base/stream.h"
#include "recording/sample_counter.h"

#include <limits.h>

/* Set `options`, `warnings` and `info`, and zero the rest. */
struct reading {
	const struct recording_options *options;
	struct warnings *warnings;
	const char *name;
	char header_path[PATH_MAX]; /* of a recording that is a folder */
	struct stream stream;
	struct mapped_files files;
	struct address_spaces spaces;
	struct sample_counter counter;
	struct counts_store stored; /* a counts file, if the options have a `store` */
	struct recording_info *info;
	uint64_t branch_entries;
	uint64_t nanoseconds_in_order; /* in which the other threads could not take their turn */
	uint32_t event;		       /* in aggregated text: that of the counts that follow */
};

static inline uint64_t usable_samples(const struct reading *reading)
{
	const struct sample_stats *samples = &reading->info->samples;
	return reading->options->use == USE_BRANCHES ? samples->with_branches : samples->all;
}

/* Replaces `*info`, and leaves each target's counts, which may be none, in `counter`. */
MUST_CHECK struct error *recording_read(struct reading *reading, const char *path);
/* The same for a recording in memory. If `bytes` is NULL, `name` is a path. */
MUST_CHECK struct error *recording_read_memory(struct reading *reading, const char *name,
					       const byte_vec *bytes);
void reading_deinit(struct reading *reading);

/* The steps of that. */
MUST_CHECK struct error *read_perf_data(struct reading *reading, const char *folder);
MUST_CHECK struct error *read_perf_script(struct reading *reading);
MUST_CHECK struct error *read_counts_file(struct reading *reading);

MUST_CHECK struct error *recording_list_files(struct reading *reading);
