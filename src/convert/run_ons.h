/*
 * Code can run on from one symbol into the next: between the sections of a function once the linker
 * has deleted their jumps, or in assembly. Converters look at one symbol's code at a time.
 */
#pragma once

#include "convert/conversion.h"

/* Replaces each range that does so with one for each symbol. `symbols` are loaded. */
MUST_CHECK struct error *split_run_ons(struct conversion *conversion,
				       const struct symbols *symbols);
