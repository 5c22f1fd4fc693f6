/* Giving a MemProf profile the functions and lines of its binary. */
#pragma once

#include "analysis/profiled_binary.h"
#include "profile/memprof/profile.h"
#include "profile/profile.h"

/*
 * Turns the addresses of a raw profile into frames, and names the functions of any MemProf profile.
 * Without a binary, a raw one is an error unless `may_stay_raw`. Another kind needs no binary.
 */
MUST_CHECK struct error *apply_binary(struct profile *profile, const struct profiled_binary *binary,
				      bool may_stay_raw, struct warnings *warnings);
/* Refuses a raw profile of another build, while it is still known which input it is. */
MUST_CHECK struct error *check_raw_profile(const struct profile *profile,
					   const struct profiled_binary *binary);
