/* The two kinds whose model is a struct sample_profile. */
#pragma once

#include "profile/llvm_sample/profile.h"
#include "profile/profile.h"

struct llvm_sample_model {
	struct sample_profile profile;
	uint64_t magic;	  /* 0 if every input was text */
	uint64_t version; /* of a binary file that was read */
	bool is_tallied;  /* it had functions, which are in a tally */
};

static inline bool is_sample_profile(const struct profile *profile)
{
	return profile->kind == &llvm_sample_kind || profile->kind == &gcc_afdo_kind;
}

/*
 * NULL for any other kind. Pass names through sample_symbol before looking for them in a binary,
 * and mind `has_md5_names`.
 */
static inline struct sample_profile *sample_profile_of(const struct profile *profile)
{
	/* Both models start with it. */
	return is_sample_profile(profile) ? profile->model : NULL;
}

/* Whether it is for a GCC before 16: see length_before_dot. */
static inline bool cuts_names_at_dots(const struct profile *profile)
{
	return profile->kind == &gcc_afdo_kind && !sample_profile_of(profile)->names_have_files;
}
