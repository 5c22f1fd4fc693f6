/*
 * A tally is one sum that all the threads of a merge add their files to while they read them. That
 * spares each file a model, and each thread a sum.
 */
#pragma once

#include "base/stream.h"
#include "profile/merging.h"

/* How one input joins a merge. Zeroed, it is read as any profile is. */
struct addition {
	struct tallies *tallies; /* or NULL; if set, so are the next two */
	struct weight weight;
	struct merging *merging; /* the calling thread's */
	/* Optional, for LLVM's raw profiles with counters alone. */
	const struct instr_correlation *correlation;
	/* A result: some of the input may be in a tally, even if reading it failed. */
	bool is_tallied;
};

struct tally_kind {
	size_t size; /* a zeroed tally is empty */
	void (*deinit)(void *tally);
	/*
	 * The kind's `read`, but adds what it can to `tally`, with its weight. `model` gets the
	 * rest, to be scaled and merged as ever, and at least what tells whether two profiles may
	 * mix.
	 */
	struct error *(*read)(struct stream *in, void *tally, const struct addition *addition,
			      void *model, struct warnings *warnings);
	/* Moves the tally into `sum`, the sum of all those models. */
	struct error *(*collect)(void *tally, void *sum, struct merging *merging);
};

enum {
#define KIND(name, folder) KIND_##name,
#include "profile/kinds.def"
#undef KIND
	KIND_COUNT
};

/* In the order of profile_kinds; NULL for a kind that has none. */
struct tallies {
	void *of_kind[KIND_COUNT];
};

struct profile;

/* Starts from a zeroed one. */
MUST_CHECK struct error *tallies_init(struct tallies *tallies);
MUST_CHECK struct error *tallies_collect(struct tallies *tallies, struct profile *sum,
					 struct merging *merging);
void tallies_deinit(struct tallies *tallies);

/* A tally has this many locks, each for a part of it, so that threads rarely meet. */
enum { TALLY_SHARDS = 256 };

/* It fills a cache line, since locks that share one slow each other. */
union shard_lock {
	pthread_mutex_t mutex;
	char line[64];
};
