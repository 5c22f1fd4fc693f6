/* What to say of the choice among a recording's events. `wanted` is the user's, or NULL. */
#pragma once

#include "recording/recording_info.h"

/* Tells of the events that were left out, and of one that does not show how often code runs. */
MUST_CHECK struct error *warn_of_events(const struct recording_info *info, const char *wanted,
					struct warnings *warnings);
/* NULL unless an event was asked for, and the recording has no usable samples of it. */
MUST_CHECK struct error *explain_lack_of_event(const struct recording_info *info,
					       const char *wanted);
