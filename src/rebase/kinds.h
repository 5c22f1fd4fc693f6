/* What the kinds of profile that can be rebased share. A new one is a row in rebase.c. */
#pragma once

#include "profile/profile.h"
#include "rebase/match.h"
#include "rebase/rebase.h"

struct rebasing {
	struct profile profile;
	struct write_options write_options;
	struct match match;
	struct rebase_report *report;
	/* Of the weight of functions that the old binary has: what lies on no code of theirs. */
	uint64_t misfit;
};

/* Reads and pairs the match, and changes the profile in place. */
typedef struct error *rebaser(struct rebasing *rebasing);

MUST_CHECK rebaser rebase_samples, rebase_stacks, rebase_fdata, rebase_counters;

static inline void count_fate(struct rebasing *rebasing, enum fate fate, uint64_t weight)
{
	add_to(&rebasing->report->weights[fate], weight);
	add_to(&rebasing->report->total, weight);
}

MUST_CHECK struct error *count_loss(struct rebasing *rebasing, const char *function,
				    enum loss_cause cause, uint64_t weight);
/* Refuses binaries that have no lines for the profile's functions. */
MUST_CHECK struct error *require_lines(const struct rebasing *rebasing);
