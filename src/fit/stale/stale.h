/* How much of a profile's weight no longer fits a binary. */
#pragma once

#include "binary/debug_file.h"
#include "profile/profile.h"

enum fit_result {
	FIT_GONE,
	FIT_CHECKSUM_CHANGED,
	FIT_OFFSETS_CHANGED,
	STALE_RESULTS,
	FIT_GOOD = STALE_RESULTS, /* passed the checks that were made */
	FIT_UNKNOWN,
	FIT_RESULTS,
};

struct stale_function {
	struct stale_function_key {
		const char *name;
		uint64_t fit;
	} key;
	uint64_t weight;
};

/* A zeroed one is ready for use. */
struct staleness {
	uint64_t total, weights[FIT_RESULTS];
	uint64_t without_probes; /* of a probe profile's weight, what the binary has none for */
	/* Why each check was not made; NULL if it was. */
	const char *unchecked[STALE_RESULTS];
	char why_unknown[512];		      /* the reasons for FIT_UNKNOWN */
	MAP(struct stale_function) functions; /* in the end, from the heaviest */
	struct string_pool names;
};

MUST_CHECK struct error *measure_staleness(struct staleness *staleness,
					   const struct profile *profile, const char *binary,
					   const struct debug_paths *debug,
					   struct warnings *warnings);
struct stale_policy {
	const double *max_share; /* in percent, above which it is an error; NULL for the usual */
	bool can_rebase;
};

MUST_CHECK struct error *warn_of_staleness(const struct staleness *staleness, const char *binary,
					   struct stale_policy policy, struct warnings *findings);
void staleness_deinit(struct staleness *staleness);

/* Whether anything could be checked. If not, no share means anything. */
static inline bool staleness_is_known(const struct staleness *staleness)
{
	return staleness->weights[FIT_UNKNOWN] < staleness->total;
}

/* In percent of the whole profile. */
double stale_share(const struct staleness *staleness);
/* "function gone" and so on, for one of the STALE_RESULTS. */
const char *fit_title(enum fit_result fit);
