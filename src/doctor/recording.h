/* Examining a recording: a conversion that writes nothing, so that `doctor` and `convert` agree. */
#pragma once

#include "convert/convert.h"

enum { MAX_STAGES = 6 };

/* One step of the funnel from a recording's samples to a profile. */
struct stage {
	const char *key, *label, *unit;
	struct share passed;
};

/* Starts zeroed. Call convert_report_deinit on `trial`. */
struct recording_report {
	struct convert_report trial;
	bool has_binary; /* that could be used */
	/* They end with the first that nothing passes. Those that are not known are left out. */
	struct stage stages[MAX_STAGES];
	size_t stage_count;
};

/* The options may lack a binary or a format. The report keeps what preceded an error. */
MUST_CHECK struct error *examine_recording(const struct convert_options *options,
					   struct recording_report *report);
