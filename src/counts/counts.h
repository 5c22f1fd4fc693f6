/*
 * Counts: what recordings say about one binary. Places are file offsets, so counts do not depend
 * on where the binary was loaded, need no binary, and add up.
 */
#pragma once

#include "base/error.h"
#include "base/map.h"

#include <pthread.h>
#include <stdatomic.h>

/* Code must lie in the first 4 GiB of its file, which keeps the hottest table small. */
#define MAX_CODE_OFFSET (UINT32_MAX - 16)
/* Anywhere but in this binary, or not known. */
#define OUTSIDE UINT32_MAX
/* In place of a branch's source: only the range after it is known. */
#define NO_BRANCH (UINT32_MAX - 1)
/* The same, for a range that was entered from outside or by a return. */
#define NO_BRANCH_BUT_RETURN (UINT32_MAX - 2)
/* In place of a range's end: it is the next branch instruction, which only the binary can tell. */
#define UNTIL_NEXT_BRANCH (UINT32_MAX - 3)
/* The calling context that has no callers. */
#define NO_CALLERS 0U

/* Leaves room to multiply a count by the length of any function, and to add such products up. */
#define MAX_TOTAL_COUNT ((uint64_t)1 << 48)

/* Refuses a total above that, for text that gives its own counts. */
MUST_CHECK struct error *check_total_count(uint64_t total);

struct branch {
	uint32_t from, to;
	bool mispredicted;
};

/* One sample of a recording. */
struct sample {
	const struct branch *branches; /* newest first */
	size_t branch_count;
	const uint32_t *chain; /* the sample's own place, and then return addresses */
	size_t chain_length;
	uint64_t weight;
	/* Samples are dealt into two halves at random, to measure how much is chance. */
	uint64_t weight_in_first_half;
	uint64_t periods; /* of a plain one: the events that it stands for, or 0 if not known */
};

/* A taken branch, and the range that ran after it: from `to` to the branch at `end`. */
struct trace_key {
	uint32_t from, to, end;
	uint32_t context; /* of that range */
};

struct trace_count {
	struct trace_key key;
	uint64_t count, mispredicted, in_first_half;
};

/* A plain sample. Its context's calls are return addresses less one, or OUTSIDE. */
struct point_count {
	struct point_key {
		uint32_t place, context;
	} key;
	uint64_t count, in_first_half, periods;
};

/* A node in the trie of contexts. They are numbered from 1, each above its parent. */
struct context {
	struct context_key {
		uint32_t parent, call;
	} key;
	uint32_t number;
};

/* What became of the samples that had a call chain. */
enum chain_outcome {
	CHAINS_SEEN,
	CHAINS_AT_FRAME_EDGE,  /* in a prologue or epilogue: the sample is dropped */
	CHAINS_INCONSISTENT,   /* it starts elsewhere than the branches end: the chain is dropped */
	CHAINS_TRUNCATED,      /* at an address that follows no call, or at the limit of depth */
	CHAINS_DERAILED,       /* the replay met an impossible range, and went on without callers */
	CHAINS_CHECKED,	       /* the branches show the call that the chain should have */
	CHAINS_MISSING_CALLER, /* and the chain does not have it */
	CHAINS_WITHOUT_FRAME,  /* as the function never sets up a frame pointer */
	CHAIN_OUTCOMES,
};

/* Enough that threads seldom meet, and that later stages have a part for each. */
enum { COUNTS_SHARD_BITS = 6, COUNTS_SHARDS = 1 << COUNTS_SHARD_BITS };
/* In bytes. The traces from one such stretch of code, or its points, are in one shard. */
enum { SHARD_STRETCH = 16 };

struct counts_shard {
	pthread_mutex_t lock;
	MAP(struct trace_count) traces;
	MAP(struct point_count) points;
	MAP(struct context) contexts;
};

/*
 * All threads add to one copy, mostly through a counts_cache. The functions that take a pointer to
 * a pointer, or to const, treat NULL as empty.
 */
struct counts {
	struct counts_shard shards[COUNTS_SHARDS];
	_Atomic(uint32_t) context_count;
	_Atomic(uint64_t) chains[CHAIN_OUTCOMES];
};

static inline size_t shard_of_place(uint32_t place)
{
	return (place / SHARD_STRETCH * 0x9e3779b1U) >> (32 - COUNTS_SHARD_BITS);
}

/* Makes `*counts` if it is NULL. */
MUST_CHECK struct error *counts_create(struct counts **counts);
/* Leaves it NULL. */
void counts_destroy(struct counts **counts);

/* Adds the figures of `trace`, or of `point`, to those of its key. */
MUST_CHECK struct error *counts_merge_trace(struct counts *counts, struct trace_count trace);
MUST_CHECK struct error *counts_merge_point(struct counts *counts, struct point_count point);
/* Gives the context of the function that is called at `call` in `parent`. */
MUST_CHECK struct error *counts_enter(struct counts *counts, struct context_key key,
				      uint32_t *context);

/* No thread may be adding to the counts during any of these. */

struct counts_size {
	size_t traces, points, contexts;
};

typedef VEC(struct context_key) context_key_vec;

struct counts_size counts_size(const struct counts *counts);
/* By number. The first stands for NO_CALLERS. */
MUST_CHECK struct error *counts_list_contexts(const struct counts *counts, context_key_vec *list);
/* Gives how many samples the points were. */
uint64_t counts_drop_points(struct counts *counts);
/* Adds `*more` to `*counts`, and destroys it. */
MUST_CHECK struct error *counts_absorb(struct counts **counts, struct counts **more);
/* Calls `work(shared, worker, shard)` for each shard, on as many threads as their size is worth. */
MUST_CHECK struct error *counts_each_shard(const struct counts *counts,
					   struct error *(*work)(void *, size_t, size_t),
					   void *shared);
