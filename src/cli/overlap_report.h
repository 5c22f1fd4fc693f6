/* What `overlap` says, as text or as JSON. */
#pragma once

#include "analysis/loss.h"
#include "analysis/noise.h"
#include "cli/json.h"

struct overlap_report {
	const char *const *paths;
	struct comparison comparison;
	struct loss loss;   /* for two profiles */
	struct noise noise; /* likewise */
	size_t culprits;    /* how many to list */
	double minimum;	    /* or negative */
	number_vec groups;  /* if there is a minimum */
};

MUST_CHECK struct error *print_overlap(const struct overlap_report *report);
void put_overlap(struct json *json, const struct overlap_report *report);
