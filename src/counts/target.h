/* The binaries whose samples are wanted: all that a reader of recordings knows of them. */
#pragma once

#include "base/kernel_layout.h"
#include "counts/cache.h"
#include "counts/store.h"

#include <time.h>

enum { MAX_CHAIN_DEPTH = 256 };

/* The addresses from `start` up to `end` show the target's file from `offset` on. */
struct mapping {
	uint64_t start, end, offset;
	struct recording_target *target; /* NULL for any other file */
};

/* Which file it was, as a mapping without a build id tells. The inode is 0 if it does not. */
struct file_stamp {
	uint64_t device, inode;
	uint64_t generation; /* of the inode, or 0; or with FINGERPRINT_MARK */
};

/* 0 if it has none. */
static inline uint64_t fingerprint_of(struct file_stamp stamp)
{
	return stamp.generation & FINGERPRINT_MARK ? stamp.generation : 0;
}

/* One thread's part in one set of counts. Set `cache.counts`, and zero the rest. */
struct counting {
	struct counts_cache cache;
	/* What a chain_sink keeps from one sample to the next. */
	void *unwinding;
	void (*end_unwinding)(void *unwinding);
};

static inline void counting_deinit(struct counting *counting)
{
	cache_deinit(&counting->cache);
	if (counting->unwinding)
		counting->end_unwinding(counting->unwinding);
	counting->unwinding = NULL;
}

/* Counts the branches of samples that have a call chain. Several threads may call it at once. */
struct chain_sink {
	void *self;
	struct error *(*count)(void *self, struct counting *counting, const struct sample *sample);
};

struct recording_target {
	size_t index; /* among the targets */
	char *path; /* NULL counts every branch, in a form that serves only to measure stability */
	char *real_path; /* with links followed, as the kernel names it */
	struct build_id build_id;
	struct file_stamp stamp;
	uint64_t fingerprint;
	struct timespec modified;
	bool was_sought;  /* the user did not name it */
	char *name;	  /* then: what the recording calls it */
	bool is_stand_in; /* for a file that is not at hand: it has only a path and a kind */
	struct chain_sink unwinder; /* zero if call chains are not wanted */

	enum image_kind kind;
	bool is_position_independent;
	VEC(struct mapping) code; /* as linked */
	uint64_t first_address;	  /* of its first segment */
	struct kernel_anchors anchors;

	struct counts *counts;
	uint64_t samples;
	enum measure period_unit;  /* of the points */
	bool is_of_incidents;	   /* so far, the samples are all of MEASURE_INCIDENTS */
	bool matched_by_name;	   /* so no build id vouches for the binary */
	bool has_aggregated;	   /* some "samples" are the counts of aggregated text */
	struct warnings why_empty; /* of the recordings that had nothing for it */
};

typedef VEC(struct recording_target *) target_vec;

struct target_set {
	target_vec list;
	/*
	 * Optional. It is asked for each file that is none of the user's targets, and may add one
	 * for it. `*found` comes in as one that it added earlier, if that has the build id.
	 */
	struct error *(*seek)(struct target_set *self, const char *path, const struct build_id *id,
			      struct recording_target **found);
};

static inline void target_forget_samples(struct recording_target *target)
{
	counts_destroy(&target->counts);
	warnings_deinit(&target->why_empty);
	target->samples = 0;
}

static inline void target_deinit(struct recording_target *target)
{
	free(target->name);
	free(target->path);
	free(target->real_path);
	vec_deinit(&target->code);
	target_forget_samples(target);
}
