/* Why a recording has nothing for a target, or less than it seems to. */
#pragma once

#include "recording/reading.h"

RETURNS_ERROR struct error *explain_empty_recording(const struct reading *reading,
						    const struct recording_target *target);
/* Tells of the samples of other builds of the target, beside the `own` ones. */
MUST_CHECK struct error *warn_of_other_builds(struct reading *reading,
					      const struct recording_target *target, uint64_t own);
/* Warns of whatever casts doubt on the choice of the target's mappings. */
MUST_CHECK struct error *warn_of_doubtful_matches(struct reading *reading,
						  struct recording_target *target);
/* For --all: tells of the busy files that were not found. */
MUST_CHECK struct error *warn_of_missing_binaries(const struct recording_info *info,
						  struct warnings *warnings);
