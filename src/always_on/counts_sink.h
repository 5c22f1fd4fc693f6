/* The software recorder's samples into periods of counts. */
#pragma once

#include "always_on/periods.h"
#include "record/perf_writer.h"

struct counts_sink {
	struct perf_writer writer; /* its `sink` is the one to record to */
	struct periods *periods;
	struct sink of_writer;
	uint64_t missed; /* that the periods have been told of */
};

/* The sink's deinit is also that of `periods`. */
void counts_sink_init(struct counts_sink *sink, struct periods *periods,
		      const char *const *invocation);
