/* What to tell the user about call chains that could not be used. */
#pragma once

#include "counts/counts.h"

MUST_CHECK struct error *warn_of_unusable_chains(const uint64_t chains[CHAIN_OUTCOMES],
						 const char *binary, struct warnings *warnings);
