/* A binary whose samples are wanted, and what the recordings have had for it. */
#pragma once

#include "binary/kernel.h"
#include "counts/store.h"

#include <time.h>

/* The addresses from `start` up to `end` show the target's file from `offset` on. */
struct mapping {
	uint64_t start, end, offset;
	struct recording_target *target; /* NULL for any other file */
};

/* Which file it was, as a mapping without a build id tells. The inode is 0 if it does not. */
struct file_stamp {
	uint64_t device, inode;
	uint64_t generation; /* of the inode, or 0; or else a fingerprint: see binary/fingerprint.h
			      */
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
	void *unwinder;	  /* see recording_options.count_with_chain */

	enum image_kind kind;
	bool is_position_independent;
	VEC(struct mapping) code; /* as linked */
	uint64_t first_address;	  /* of its first segment */
	struct kernel_anchors anchors;

	struct counts counts;
	uint64_t samples;
	enum measure period_unit;  /* of the points */
	bool is_of_incidents;	   /* so far, the samples are all of MEASURE_INCIDENTS */
	bool matched_by_name;	   /* so no build id vouches for the binary */
	bool has_aggregated;	   /* some "samples" are the counts of aggregated text */
	struct warnings why_empty; /* of the recordings that had nothing for it */
};

typedef VEC(struct recording_target *) target_vec;

/* Fills in what `elf` says. Call target_deinit even after a failure. */
MUST_CHECK struct error *target_describe(struct recording_target *target, const struct elf *elf);
void target_forget_samples(struct recording_target *target);
void target_deinit(struct recording_target *target);

/* The file offset of the code at a linked address, or OUTSIDE. */
uint32_t target_offset_of(const struct recording_target *target, uint64_t address);

/*
 * Tools such as patchelf move code within a file, and keep its addresses and its build id. These
 * two take what was mapped of such a copy, and give the offset in the target's own file.
 */
uint64_t target_offset_of_window(const struct recording_target *target, struct code_window window);
void target_adjust_mapping(const struct recording_target *target, struct mapping *mapping);

enum file_match { MATCH_NONE, MATCH_BY_NAME, MATCH_BY_BUILD_ID };

/* Whether the target is the file that a recording has under `path` and `id`. */
enum file_match target_match(const struct recording_target *target, const char *path,
			     const struct build_id *id, bool ignore_build_id);
/* Whether a recording would call the target by `path`, or by another with the same last part. */
bool target_has_name(const struct recording_target *target, const char *path);
/* The name that was given to memfd_create, or NULL if `path` is not that of such a file. */
const char *memfd_name(const char *path);
