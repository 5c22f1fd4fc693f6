/* The features of perf.data that describe the recording. Counting needs none of them. */
#pragma once

#include "recording/recording_info.h"

bool perf_feature_is_descriptive(uint64_t feature);
/* A damaged feature is left out. Fails only without memory. */
MUST_CHECK struct error *perf_read_description(struct recording_info *info, uint64_t feature,
					       struct cursor in);
