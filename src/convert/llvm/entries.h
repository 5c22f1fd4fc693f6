/* Where a branch means a call of a function, in the profile's sense. */
#pragma once

#include "flow/probe_index.h"

struct function_entry {
	uint64_t key;	  /* an address */
	const char *name; /* canonical */
};

typedef MAP(struct function_entry) function_entries;

MUST_CHECK struct error *find_function_entries(const debug_function_vec *functions,
					       const struct symbols *symbols,
					       struct string_pool *names,
					       function_entries *entries);
MUST_CHECK struct error *find_probed_entries(const struct probe_index *index,
					     function_entries *entries);
