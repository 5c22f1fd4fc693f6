/* What to say if the binary lacks what a format needs. */
#pragma once

#include "convert/conversion.h"

MUST_CHECK struct error *check_needs(const struct conversion *conversion);
MUST_CHECK struct error *note_lack_of_relocations(struct conversion *conversion);
MUST_CHECK struct error *check_has_symbols(const struct conversion *conversion);
/* Of the recorded binary: that it has BOLT's table if it needs one, and suits --original. */
MUST_CHECK struct error *check_rewriting(const struct conversion *conversion);
