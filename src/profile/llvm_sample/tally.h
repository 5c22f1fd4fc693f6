/* The tally of LLVM's sample profiles. */
#pragma once

#include "profile/llvm_sample/profile.h"
#include "profile/tally.h"

struct sample_tally {
	/* By has_full_contexts and has_md5_names. The value of each is its function, or NULL. */
	struct string_pool names[2][2];
	struct string_pool symbols; /* of the symbol lists */
	union shard_lock locks[TALLY_SHARDS];
};

static inline struct string_pool *sample_tally_names(struct sample_tally *tally,
						     const struct sample_profile *profile)
{
	return &tally->names[profile->has_full_contexts][profile->has_md5_names];
}

/* Of the function with this name, and all that is inlined in it. */
static inline pthread_mutex_t *sample_tally_lock(struct sample_tally *tally, const char *name)
{
	return &tally->locks[string_header(name)->number % TALLY_SHARDS].mutex;
}

/* Under that lock: the function, which is added if need be. NULL without memory. */
MUST_CHECK struct function_samples *sample_tally_function(const char *name);
/* Scales and adds a function of `file`, whose names are the tally's. Takes it over in any case. */
MUST_CHECK struct error *sample_tally_absorb(struct sample_tally *tally,
					     const struct addition *addition,
					     struct sample_profile *file,
					     struct function_samples *samples);
/* Moves the functions of its sort, by those two flags, to a profile that is empty. */
MUST_CHECK struct error *sample_tally_take(struct sample_tally *tally,
					   struct sample_profile *profile);
void sample_tally_deinit(void *self);
