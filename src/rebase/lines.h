/* Where a line or a call of an old function is in its partner. Locations are a sample profile's. */
#pragma once

#include "rebase/revision.h"

#define NO_LOCATION UINT64_MAX

/* Sets `places` to where its count belongs: none, one, or more if the line was split. */
MUST_CHECK struct error *move_site(struct routine *old, uint64_t location, number_vec *places);

struct moved_call {
	uint64_t location;	/* or NO_LOCATION */
	struct routine *callee; /* the only one with its key there, if there is one */
};

/* `key` is that of the callee in the new revision. */
MUST_CHECK struct error *move_call(struct routine *old, uint64_t location, uint64_t key,
				   struct moved_call *moved);

/* Whether the old binary has code of it on that line, or at that very location. */
bool has_line(const struct routine *old, uint32_t line);
bool has_site(const struct routine *old, uint64_t location);
/* Whether its text shows that some lines have changed places. */
MUST_CHECK struct error *is_reordered(struct routine *old, bool *answer);
