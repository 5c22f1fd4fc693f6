/* The size of a finished sum: two figures of its overview, without the sorting and the summary. */
#pragma once

#include "profile/profile.h"

MUST_CHECK struct error *take_census(const struct profile *profile, size_t *functions,
				     uint64_t *total);
