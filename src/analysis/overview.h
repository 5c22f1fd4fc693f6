/* What a profile of any kind amounts to: its totals, and its functions from the hottest down. */
#pragma once

#include "profile/profile.h"

struct function_total {
	struct {
		const char *name;
		uint64_t hash;
	} key;
	const char *label;
	uint64_t count, entry_count;
	bool has_entry_count;
};

/* A zeroed one is ready for use. */
struct overview {
	struct profile_facts facts;
	struct summary summary;
	uint64_t total; /* of the functions' counts */
	size_t functions_run;
	MAP(struct function_total) functions;
	struct string_pool names;
};

MUST_CHECK struct error *overview_make(struct overview *overview, const struct profile *profile);
/* For a count that no run can reach, and NULL if there is none. */
MUST_CHECK struct error *huge_count_finding(const struct overview *overview,
					    const struct profile *profile);
void overview_deinit(struct overview *overview);
