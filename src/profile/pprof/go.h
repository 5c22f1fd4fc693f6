/* What Go's compiler asks of a pprof profile. */
#pragma once

#include "profile/pprof/profile.h"

/* The comment by which `convert` marks such a profile. */
#define PPROF_FROM_BRANCHES "From branch stacks: a sample is one instruction that ran."

/* Whether it has a sample type that the compiler takes. */
bool is_cpu_profile(const struct pprof *profile);
MUST_CHECK struct error *check_for_go(const void *model, struct warnings *findings,
				      size_t *unchecked);
