/* Counts that no run can give. Threads leave them when they update a counter at the same time. */
#pragma once

#include "profile/gcda/flow.h"
#include "profile/gcda/model.h"

/* Starts zeroed. */
struct gcda_races {
	size_t functions;
	bool stops_gcc;
	struct writer example; /* "step in lib/unit.gcda" */
	/* Those without notes, in which only lists of values can be checked. */
	size_t unchecked_files;
};

/* `flow` is solved for `function`. */
MUST_CHECK struct error *gcda_check_flow(struct gcda_races *races, const struct gcda_object *object,
					 const struct gcda_function *function, const char *name,
					 const struct flow *flow);
MUST_CHECK struct error *gcda_find_races(struct gcda_races *races,
					 const struct gcda_profile *profile);
/* NULL if there are none. */
MUST_CHECK struct error *gcda_race_finding(struct gcda_races *races);
void gcda_races_deinit(struct gcda_races *races);
