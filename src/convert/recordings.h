/* The recordings of one run, read once for all of its binaries. */
#pragma once

#include "convert/conversion.h"
#include "convert/each_recording.h"
#include "flow/targets.h"
struct recordings {
	const struct convert_options *options;
	const struct format *format;
	struct convert_report *report;
	bool follows_every_file; /* see recording_options */

	struct debug_paths debug; /* with an original, the files that the user names are its */
	struct recording_inputs inputs;
	struct sampled_binaries binaries;
	struct recording_info info; /* of the last; the report gets it in the end */
	text_vec event_names;
	struct string_pool texts;
};

/* enum image_part */
static inline unsigned needed_parts(const struct recordings *run)
{
	return run->format->parts & (run->options->ignore_probes ? ~(unsigned)WITH_PROBES : ~0U);
}

/* Starts with no binaries. Call recordings_deinit even after a failure. */
MUST_CHECK struct error *recordings_init(struct recordings *run,
					 const struct convert_options *options, const char *format,
					 struct convert_report *report);
MUST_CHECK struct error *recordings_read(struct recordings *run);
void recordings_deinit(struct recordings *run);

/*
 * Tells of the mistakes of one that has been read, and adds it to `totals` and to the targets. One
 * that it has nothing for is told why.
 */
MUST_CHECK struct error *recording_credit(struct reading *reading, struct recording_totals *totals);
