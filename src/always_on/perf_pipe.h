/* Branch hardware's samples, from perf's pipe into periods of counts. */
#pragma once

#include "always_on/periods.h"
#include "record/with_perf.h"

/* Like `record`, with a command from perf_command_prepare_pipe. */
MUST_CHECK struct error *record_perf_pipe(const struct record_options *options,
					  struct perf_command *perf, struct periods *periods,
					  struct record_result *result, struct warnings *warnings);
