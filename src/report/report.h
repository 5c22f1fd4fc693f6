/* One HTML file about a profile, or about two. docs/report.md says what is on it. */
#pragma once

#include "analysis/calls.h"
#include "analysis/loss.h"
#include "analysis/source/excerpts.h"
#include "doctor/profile.h"
#include "report/icicle.h"

enum { MAX_REPORTED_PROFILES = 2 };

struct report_options {
	const char *paths[MAX_REPORTED_PROFILES];
	size_t count;
	const char *output;
	/* It names the functions of a MemProf profile. Other kinds are checked against it. */
	struct profiled_binary binary;
	struct source_options source;
};

struct reported_profile {
	const char *path;
	const struct profile_kind *kind;
	struct profile_report examined; /* whose profile is closed again */
	struct warnings findings;
	struct icicle icicle;
	struct calls calls;
	struct excerpts excerpts;
};

/* A zeroed one is ready for use. */
struct report {
	struct reported_profile profiles[MAX_REPORTED_PROFILES];
	size_t count;
	struct warnings source_warnings; /* which are no part of a profile's verdict */
	/* Of two profiles. */
	struct comparison comparison;
	struct loss loss;
};

/* The output appears whole or not at all. `report` has the findings even after a failure. */
MUST_CHECK struct error *write_report(const struct report_options *options, struct report *report);
void report_deinit(struct report *report);
