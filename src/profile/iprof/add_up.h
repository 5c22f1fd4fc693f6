#pragma once

#include "profile/iprof/model.h"
#include "profile/merging.h"

/* What becomes of conditionals with the same context and different arms. */
enum on_conflict { KEEP_EVERY_VERSION, KEEP_HEAVIEST };

/* Sorts a section's entries by context, and adds up those that share one. */
MUST_CHECK struct error *iprof_add_up(struct iprof *profile, enum iprof_section section,
				      enum on_conflict policy, struct merging *merging);
