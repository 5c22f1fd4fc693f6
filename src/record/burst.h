/* The samples of one stop: branch stacks that follow each other along the thread's path. */
#pragma once

#include "record/call_chain.h"

/* A recorder that comes late catches up, but a long burst says little that is new. */
enum { MAX_SAMPLES_PER_STOP = 256 };
/* How many times the samples wanted a burst may take, where branches are dense. */
enum { MAX_STRETCH = 4 };
/* Past a full stack, to leave a prologue or an epilogue. */
enum { MAX_STEPS_TO_BODY = 32 };

/* It can be carried on along one path after another. A copy takes it back to where it was. */
struct burst {
	const struct chain_source *chains; /* NULL for no call chains */
	size_t wanted, branches_to_skip;
	/*
	 * The instructions in a usual sample, or 0. The burst then runs for `wanted` times as many.
	 * A fixed number of branches would favour code that takes few.
	 */
	size_t usual_steps;
	struct recorded_sample *samples; /* room for MAX_SAMPLES_PER_STOP */
	size_t count;

	/* Of the next sample. Oldest first; leaving a prologue may push some out of the stack. */
	struct perf_branch branches[BRANCH_STACK_DEPTH + MAX_STEPS_TO_BODY];
	size_t branch_count, steps, steps_since_branch;
	size_t empty_count; /* samples that had no branch, and were dropped */
	size_t all_steps;   /* of the samples so far */
};

/* Takes samples until it has those wanted, or the path ends. Gives why it ended, if it did. */
enum ending burst_follow(struct burst *burst, struct path *path);
/* Keeps the sample that the last path left unfinished, since no path goes on from there. */
void burst_cut(struct burst *burst);
/* Takes them all where `path` is, without branches. */
void burst_take_plain(struct burst *burst, struct path *path);

/* In usual samples. */
static inline size_t burst_left(const struct burst *burst)
{
	size_t taken = burst->count + burst->empty_count;
	if (!burst->usual_steps)
		return burst->wanted - taken;
	size_t done = (burst->all_steps + burst->usual_steps / 2) / burst->usual_steps;
	return taken >= MIN(MAX_STRETCH * burst->wanted, (size_t)MAX_SAMPLES_PER_STOP)
		       ? 0
		       : burst->wanted - MIN(done, burst->wanted);
}
