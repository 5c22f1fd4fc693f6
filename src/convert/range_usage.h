/* What to say of the ranges that a converter could not use. */
#pragma once

#include "binary/dwarf/debug_info.h"
#include "convert/conversion.h"
#include "flow/weigh.h"

/* A percentage. Start-up code and hand-written assembly seldom have debug information. */
#define UNPLACED_WORTH_A_WARNING 10.0

/* The percentage of the ranges that were neither used nor impossible: in no function. */
double range_usage_unplaced(const struct conversion *conversion, const struct range_usage *usage);
MUST_CHECK struct error *warn_of_unusable_ranges(struct conversion *conversion,
						 const struct range_usage *usage);

/*
 * Warns of the ranges that were not used, and fails if none was. It takes over `cause`, which says
 * why code is unplaced. A fault of the binary is told however little is lost.
 */
MUST_CHECK struct error *check_range_usage(struct conversion *conversion,
					   const struct range_usage *usage, struct error *cause,
					   bool is_fault);
/* The same, for a converter that goes by DWARF. */
MUST_CHECK struct error *check_debug_info_usage(struct conversion *conversion,
						const struct range_usage *usage,
						const struct debug_info *debug);
/* Reports the number of functions, and refuses none. `unplaced` is the percentage outside them. */
MUST_CHECK struct error *check_symbol_usage(struct conversion *conversion, size_t functions,
					    double unplaced);
