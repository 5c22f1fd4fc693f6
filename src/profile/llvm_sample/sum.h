/*
 * Adding up sample profiles. Unlike samples_merge, these move what they can, note saturation, and
 * keep versions with different checksums apart.
 */
#pragma once

#include "profile/llvm_sample/profile.h"
#include "profile/merging.h"

struct summing {
	struct sample_profile *profile; /* whose pool has every name */
	struct merging *merging;
	uint64_t maximum; /* the format's largest count */
};

/*
 * For readers, which append in the file's order: sorts the function's lines, callees and vtables,
 * and adds up those that are given twice. Its callees are in order already.
 */
MUST_CHECK struct error *samples_put_in_order(const struct summing *summing,
					      struct function_samples *samples);
/* Adds `from`, and takes it over in any case. */
MUST_CHECK struct error *samples_absorb(const struct summing *summing,
					struct function_samples *into,
					struct function_samples *from);
/* The same, into the profile's function of that name. */
MUST_CHECK struct error *profile_absorb_function(const struct summing *summing,
						 struct function_samples *samples);

/* As samples_absorb, but may leave indexes open (see entries.h): it costs no more than `from`. */
MUST_CHECK struct error *samples_absorb_lazily(const struct summing *summing,
					       struct function_samples *into,
					       struct function_samples *from);
/* Likewise, for a callee that `caller` may or may not have. */
MUST_CHECK struct error *samples_absorb_callee_lazily(const struct summing *summing,
						      struct function_samples *caller,
						      struct callee callee);

/* Adds the functions and symbols of `from`, which is then only fit to be freed. */
MUST_CHECK struct error *profile_absorb(const struct summing *summing, struct sample_profile *from);
/* The same for one of many. Call profile_close_indexes after the last. */
MUST_CHECK struct error *profile_absorb_lazily(const struct summing *summing,
					       struct sample_profile *from);

/* Gives the interned name that is to replace `name`, or NULL without memory. */
typedef const char *name_changer(struct sample_profile *profile, const char *name, void *argument);

/* Functions that come to share a name add up. The symbol list stays as it is. */
MUST_CHECK struct error *profile_rename(const struct summing *summing, name_changer *change,
					void *argument);

void samples_scale(const struct summing *summing, struct function_samples *samples,
		   struct weight weight);
void profile_scale(const struct summing *summing, struct weight weight);
/* Keeps the heaviest version wherever there are several, and reports each such function. */
MUST_CHECK struct error *profile_settle(struct sample_profile *profile, struct merging *merging);
