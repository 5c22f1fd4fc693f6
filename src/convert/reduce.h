/* `convert -f counts`: recordings into a counts file, without their binaries. */
#pragma once

#include "convert/conversion.h"

MUST_CHECK struct error *reduce_recordings(const struct conversion *conversion);
