/* `convert -f counts`: recordings into a counts file, without their binaries. */
#pragma once

#include "convert/recordings.h"

MUST_CHECK struct error *reduce_recordings(struct recordings *run, const char *output);

/* Adds what was counted for the stand-ins of a recording to the store of its options. */
MUST_CHECK struct error *store_reading(struct reading *reading);
