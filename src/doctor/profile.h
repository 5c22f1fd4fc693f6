/* Examining a profile of any kind. docs/stale-profiles.md has the checks and their thresholds. */
#pragma once

#include "doctor/thinness.h"
#include "fit/stale/stale.h"

/* A zeroed one is ready for use. */
struct profile_report {
	const double *max_stale; /* optional: see struct stale_policy */
	struct profile profile;
	bool is_read; /* if not, nothing below is set */
	struct overview overview;
	struct readers readers;
	struct writer rewrite_command; /* for the shell; empty if `readers` suggests none */
	bool has_thickness, has_staleness;
	struct thickness thickness;
	struct staleness staleness;
	size_t files_without_notes; /* .gcda files whose flow could not be checked */
};

/* Whether `path` holds a profile, or nothing at all. What can be read only once is left unread. */
bool looks_like_profile(const char *path);
/* `binary` may be NULL. The report has what was learnt before any error. */
MUST_CHECK struct error *examine_profile(struct profile_report *report, const char *path,
					 const char *binary, const struct debug_paths *debug,
					 struct warnings *findings);
/* The same, once `report->profile` is open. */
MUST_CHECK struct error *examine_open_profile(struct profile_report *report, const char *path,
					      const char *binary, const struct debug_paths *debug,
					      struct warnings *findings);
void profile_report_deinit(struct profile_report *report);
