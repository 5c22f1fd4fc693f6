#pragma once

#include "base/error.h"

struct optimize_options {
	text_vec train;
	const char *bench, *build, *binary; /* each may be NULL */
	const char *routes;		    /* with commas; NULL for all */
	const char *output;
	/* Optional: as for `rebase`. */
	const char *profile, *old_binary, *old_source;
	double time_limit; /* of the last timing; the others, and recording, take theirs from it */

	/* Optional. `is_kept` if an earlier run has done the step. */
	void (*on_step)(void *observer, const char *route, const char *doing, bool is_kept);
	void (*on_failure)(void *observer, const char *route, const struct error *failure);
	void (*tick)(void *observer);
	void *observer;
};
