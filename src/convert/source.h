/* Reading DWARF for the sampled code, and telling where it fell short. */
#pragma once

#include "binary/dwarf/debug_info.h"
#include "convert/range_usage.h"

/* Adds to `addresses`, which end up in order. */
MUST_CHECK struct error *list_sampled_addresses(const struct conversion *conversion,
						number_vec *addresses);
/* The arguments are those of a struct debug_request. */
MUST_CHECK struct error *read_debug_info(const struct conversion *conversion,
					 const struct symbols *symbols, const number_vec *addresses,
					 enum wanted_files files, struct string_pool *names,
					 struct debug_info *info);

struct gaps gaps_in_debug_info(const struct debug_info *debug);
