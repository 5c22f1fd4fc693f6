/* Reading a recording, in any of its forms, into counts. */
#pragma once

#include "counts/store.h"
#include "perf/recording_info.h"
#include "perf/target.h"

/* Reading is serial, so more threads than this would only add copies of the counts. */
enum { MAX_COUNTING_WORKERS = 4 };

enum sample_use {
	USE_BRANCHES,
	USE_POINTS, /* the samples' own addresses */
	USE_EITHER, /* the addresses of those that have no branches */
};

struct recording_options {
	const target_vec *targets;
	/* If set, this is asked for each file that is none of the user's targets. `*found` is one
	 * that it added earlier, if that has the build id. Otherwise it may add one. */
	struct error *(*seek_target)(void *seeker, const char *path, const struct build_id *id,
				     struct recording_target **found);
	void *seeker;
	/* If set, there are no targets. Each file gets a stand-in, whose samples are added here;
	 * call chains are among them if there are `callers_of_points`. */
	struct counts_store *store;
	bool ignore_build_id;
	number_vec pids;   /* none for every process */
	const char *event; /* NULL for the one that best tells how often code ran */
	size_t workers;
	bool follows_every_file; /* for the recording_info, even if the target has samples */

	enum sample_use use;
	bool prefers_branches;	  /* with USE_EITHER: to go without them is a mistake */
	bool wants_chains;	  /* for points or for branches */
	size_t callers_of_points; /* how many to keep */
	/* For a target that has an unwinder, this counts the branches of samples with a call chain,
	 * on several threads at once. */
	struct error *(*count_with_chain)(void *unwinder, size_t worker, struct counts *counts,
					  const struct sample *sample);
	/* For aggregated text: what its numbers count from, if not what its format says. */
	const uint64_t *text_base;

	void (*progress)(void *observer, const char *label, uint64_t done, uint64_t total);
	void *observer;
};

/* NULL if there are, or may come to be, several. */
static inline struct recording_target *lone_target(const struct recording_options *options)
{
	return !options->seek_target && options->targets->count == 1 ? options->targets->items[0]
								     : NULL;
}

static inline bool wants_process(const struct recording_options *options, uint32_t pid)
{
	vec_each(wanted, &options->pids)
		if (*wanted == pid)
			return true;
	return options->pids.count == 0;
}

struct recording_totals {
	uint64_t samples;
	uint64_t branch_entries; /* null entries included */
};

/*
 * Adds the recording at `path` to the targets and to `totals`. That it has nothing for a target is
 * no failure: the target is told why. `info` is replaced.
 */
MUST_CHECK struct error *recording_count(const char *path, const struct recording_options *options,
					 struct recording_totals *totals,
					 struct recording_info *info, struct warnings *warnings);
