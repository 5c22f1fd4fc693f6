/* Text in which another tool has added up the samples already. */
#pragma once

#include "base/lines.h"
#include "recording/reading.h"

/* BOLT's pre-aggregated file. */
bool is_bolt_preaggregated(const struct stream *stream);
MUST_CHECK struct error *read_bolt_preaggregated(struct reading *reading);
/* llvm-profgen's unsymbolized profile, and the text of AutoFDO and simpleperf. */
bool is_counted_ranges(const struct stream *stream);
MUST_CHECK struct error *read_counted_ranges(struct reading *reading);

/* What the two readers share. */

/* The start of the stream's first line that holds something, and that `is_neutral` turns down. */
const char *first_telling_line(const struct stream *stream, bool (*is_neutral)(const char *line));
/* The target that the text is about where it names none, or an error if that is not clear. */
MUST_CHECK struct error *unnamed_target(const struct reading *reading,
					struct recording_target **target);
/* Each does nothing to the counts if `target` is NULL, or if such counts are not in use. */
MUST_CHECK struct error *aggregated_add_trace(struct reading *reading,
					      const struct recording_target *target,
					      struct trace_count trace);
MUST_CHECK struct error *aggregated_add_point(struct reading *reading,
					      const struct recording_target *target, uint32_t place,
					      uint64_t count);
/* Sorted counts that were cut short would leave some functions looking cold. */
MUST_CHECK struct error *check_text_is_whole(struct reading *reading, const struct lines *lines);
