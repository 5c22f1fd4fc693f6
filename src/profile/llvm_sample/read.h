/* Reading LLVM sample profiles into a profile that starts empty. */
#pragma once

#include "profile/llvm_sample/sum.h"
#include "profile/llvm_sample/tally.h"
#include "profile/reading.h"

/* Of a binary file, and of a section once it is decompressed. */
#define MAX_SAMPLE_FILE_SIZE (4 * GIB)
#define SAMPLE_SIZE_REMEDY "make it again without its cold functions or contexts"

/* Where a file goes. Its readers may leave indexes open. */
struct sample_reading {
	struct summing own; /* the file's profile, and what adding up its repeats has met */
	/* If set, it has the names and symbols, and a reader may add functions straight to it. */
	struct sample_tally *tally;
	const struct addition *addition;
	size_t functions_read; /* or contexts; with repeats */
};

static inline struct string_pool *sample_names(const struct sample_reading *reading)
{
	struct sample_profile *profile = reading->own.profile;
	return reading->tally ? sample_tally_names(reading->tally, profile) : &profile->names;
}

/* A fractional weight rounds, so a file's repeats must first add up; and contexts form one tree. */
static inline bool can_tally_each_function(const struct sample_reading *reading)
{
	return reading->tally && reading->addition->weight.denominator == 1 &&
	       !reading->own.profile->has_full_contexts;
}

bool is_sample_text(const uint8_t *head, size_t size);
MUST_CHECK struct error *sample_profile_read_text(struct sample_reading *into, struct stream *in);

/* The magic number of one of the binary formats, or 0. */
uint64_t sample_binary_magic(const uint8_t *head, size_t size);
MUST_CHECK struct error *sample_profile_read_binary(struct sample_reading *into, struct stream *in,
						    struct warnings *warnings);

/* The caller adds the place. */
RETURNS_ERROR struct error *samples_too_deep(void);
RETURNS_ERROR struct error *inlinee_in_context(void);
