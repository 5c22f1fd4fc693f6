/* GCC's AutoFDO profile: its layout, and a model that is LLVM's with a little more. */
#pragma once

#include "base/writer.h"
#include "profile/llvm_sample/read.h"

#define AFDO_MAGIC 0x67636461U /* "gcda" */
#define AFDO_TAG_SUMMARY 0xa8000000U
#define AFDO_TAG_NAMES 0xaa000000U
#define AFDO_TAG_FUNCTIONS 0xac000000U
#define AFDO_TAG_MODULES 0xae000000U
#define AFDO_TAG_WORKING_SETS 0xaf000000U
#define AFDO_NO_FILE UINT32_MAX
/* GCC's counts are signed. */
#define AFDO_MAX_COUNT ((uint64_t)INT64_MAX)

enum { AFDO_INDIRECT_CALL = 7, AFDO_WORKING_SETS = 128 };

/* Each is its number in the file, except the first. */
enum afdo_version {
	AFDO_704, /* as 1, for Google's branch of GCC 4 */
	AFDO_1,
	AFDO_2, /* strings are measured in bytes, not words */
	AFDO_3, /* adds a summary, source files and timestamps */
};

#define AFDO_704_WORD 0x3430372aU /* "*704" */

struct afdo_timestamp {
	const char *key; /* an outlined function */
	uint64_t time;	 /* of its first sample; never 0 */
};

struct afdo_working_set {
	uint32_t counters;
	uint64_t min_count;
};

/* A zeroed one is empty. Lines and discriminators have 16 bits each. */
struct afdo_profile {
	struct sample_profile samples;
	MAP(struct afdo_timestamp) timestamps;
	struct afdo_working_set working_sets[AFDO_WORKING_SETS];
	unsigned versions; /* a bit for that of each input */
};

/* The version that a release of GCC reads. 1 to 3 stand for themselves. */
enum afdo_version afdo_version_for(uint64_t release);
bool is_afdo(const uint8_t *head, size_t size);
MUST_CHECK struct error *afdo_read(struct afdo_profile *profile, struct stream *in,
				   struct warnings *warnings);
/* Below version 3, call afdo_drop_files first. The same profile gives the same bytes. */
MUST_CHECK struct error *afdo_write(struct afdo_profile *profile, enum afdo_version version,
				    struct writer *out);

/* Keeps the earliest. `name` is interned, and a `time` of 0 is none. */
MUST_CHECK struct error *afdo_note_time(struct afdo_profile *profile, const char *name,
					uint64_t time);
MUST_CHECK struct error *afdo_absorb(struct afdo_profile *into, struct afdo_profile *from,
				     struct merging *merging);
/* Functions of one name in several files add up. */
MUST_CHECK struct error *afdo_drop_files(struct afdo_profile *profile, struct merging *merging);
/* Gives each name without a file that of its namesake, if it has just one. */
MUST_CHECK struct error *afdo_infer_files(struct afdo_profile *profile, struct merging *merging);
/* Does that to a list of interned names, and also takes the file from a symbol that has several. */
MUST_CHECK struct error *afdo_join_names(struct afdo_profile *profile, text_vec *names);
void afdo_profile_deinit(void *model); /* a struct afdo_profile */
