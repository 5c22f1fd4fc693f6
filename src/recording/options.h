/* How a recording is to be read. */
#pragma once

#include "counts/store.h"
#include "recording/recording_info.h"
#include "recording/target.h"

enum sample_use {
	USE_BRANCHES,
	USE_POINTS, /* the samples' own addresses */
	USE_EITHER, /* the addresses of those that have no branches */
};

struct recording_options {
	struct target_set *targets;
	/* If set, there are no targets. Each file gets a stand-in, whose samples are added here;
	 * call chains are among them if there are `callers_of_points`. */
	struct counts_store *store;
	bool ignore_build_id;
	number_vec pids;	 /* none for every process */
	const char *event;	 /* NULL for the one that best tells how often code ran */
	bool follows_every_file; /* for the recording_info, even if the target has samples */

	enum sample_use use;
	bool prefers_branches;	  /* with USE_EITHER: to go without them is a mistake */
	bool wants_chains;	  /* for points or for branches */
	size_t callers_of_points; /* how many to keep */
	/* For aggregated text: what its numbers count from, if not what its format says. */
	const uint64_t *text_base;

	void (*progress)(void *observer, const char *label, uint64_t done, uint64_t total);
	void *observer;
};

/* NULL if there are, or may come to be, several. */
static inline struct recording_target *lone_target(const struct recording_options *options)
{
	return !options->targets->seek && options->targets->list.count == 1
		       ? options->targets->list.items[0]
		       : NULL;
}

static inline bool wants_process(const struct recording_options *options, uint32_t pid)
{
	vec_each(wanted, &options->pids)
		if (*wanted == pid)
			return true;
	return options->pids.count == 0;
}
