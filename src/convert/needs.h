/* What to say if the binary lacks what a format needs. */
#pragma once

#include "convert/conversion.h"

MUST_CHECK struct error *check_needs(const struct conversion *conversion);
MUST_CHECK struct error *note_lack_of_relocations(struct conversion *conversion);
