/* How much of the difference between two profiles comes from their builds. */
#pragma once

#include "profile/iprof/iprof.h"

/* Each step sets aside one more thing that a build decides. */
enum rebuild_step {
	AS_RECORDED,
	WITHOUT_MOVES,	  /* of offsets, in methods whose bytecode changed */
	WITHOUT_INLINING, /* of methods that the builds inlined differently */
	WITHOUT_UNPAIRED, /* points of changed methods, which leave the totals too */
	REBUILD_STEPS,
};

struct rebuilt_method {
	uint64_t key; /* site_key_name of its name */
	/* In percent of each profile: the method's weight that the other lacks. */
	double lost[REBUILD_STEPS][2];
};

/* A zeroed one is ready for use. */
struct iprof_rebuild {
	MAP(struct rebuilt_method) methods;
	double overlap; /* after the last step */
};

/* Neither profile has blank tables. */
MUST_CHECK struct error *iprof_compare_builds(struct iprof_rebuild *rebuild, const struct iprof *a,
					      const struct iprof *b);
void iprof_rebuild_deinit(struct iprof_rebuild *rebuild);
