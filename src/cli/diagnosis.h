/* What the three forms of `doctor` share: of a recording, of a profile, and of this machine. */
#pragma once

#include "cli/json.h"
#include "convert/convert.h"

/* What the user gave. Each text may be NULL. */
struct doctor_request {
	const char *path, *binary;
	bool is_profile; /* what `path` holds */
	bool has_max_stale;
	double max_stale;
	struct convert_options trial;
	const char *root; /* of /proc and /sys */
};

/*
 * Each prints what it saw, or adds it to `json` unless that is NULL, and adds to `findings`. An
 * error that blames the input is the worst finding; see finish_diagnosis.
 */
MUST_CHECK struct error *diagnose_machine(const struct doctor_request *request, struct json *json,
					  struct warnings *findings);
MUST_CHECK struct error *diagnose_profile(const struct doctor_request *request, struct json *json,
					  struct warnings *findings);
MUST_CHECK struct error *diagnose_recording(const struct doctor_request *request, struct json *json,
					    struct warnings *findings);

/* "  label      text". The text may come from a file. */
MUST_CHECK PRINTF_LIKE(2) struct error *print_fact(const char *label, const char *format, ...);
/* The summary by cutoff, in one line. `sites` is what they are, such as "branches". */
MUST_CHECK struct error *print_concentration(const struct summary *summary, const char *sites);

/* Prints the findings, worst first, and the verdict. Takes over `error`; gives the exit status. */
int finish_diagnosis(struct error *error, struct warnings *findings, struct json *json);
