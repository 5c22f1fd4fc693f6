/* From a profile of any kind to an LCOV file. */
#pragma once

#include "analysis/coverage/lcov.h"
#include "binary/debug_file.h"
#include "profile/profile.h"

struct cover_options {
	const char *profile, *output;
	const char *binary; /* or NULL */
	struct debug_paths debug;
	struct coverage_sources sources;
};

/* A zeroed one is empty. */
struct cover_report {
	struct lcov_totals totals;
	struct warnings warnings;
};

/* Adds what ran in `profile`, which was opened from `options->profile`. */
MUST_CHECK struct error *cover_profile(const struct cover_options *options,
				       const struct profile *profile, struct coverage *coverage,
				       struct warnings *warnings);
/* The output appears whole or not at all. */
MUST_CHECK struct error *cover(const struct cover_options *options, struct cover_report *report);
void cover_report_deinit(struct cover_report *report);
