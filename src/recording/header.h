/* The parts of perf.data around its records. */
#pragma once

#include "recording/reading.h"

struct perf_layout {
	uint64_t data_start, data_end; /* the end may be RECORDS_UNTIL_END_OF_FILE */
	bool is_pipe_mode;	       /* events and build ids come as records */
	bool is_unfinished;	       /* perf was killed before it wrote the size of the data */
	bool has_data_files;	       /* perf record --threads */
	uint64_t features;	       /* the first 64 bits of those that were written */
};

/* Whether the stream is perf.data that is not known to be compressed in any way. */
bool is_plain_perf_data(const struct stream *stream);
/* Reads the header and the events. */
MUST_CHECK struct error *perf_read_header(struct reading *reading, struct perf_layout *layout);
/* Reads the build ids and descriptions that follow the data. Damage there is at most a warning. */
MUST_CHECK struct error *perf_read_features(struct reading *reading,
					    const struct perf_layout *layout);
/* Reads one entry, from that list or from a record. */
MUST_CHECK struct error *perf_read_build_id(struct mapped_files *files, uint16_t misc,
					    struct cursor body);
