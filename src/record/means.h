/* What the machine lets the recorder do, and what the user is told when that is not all. */
#pragma once

#include "record/recorder.h"

/* Chooses the technique and the watch, and checks that the first process may be traced. */
MUST_CHECK struct error *choose_means(struct recorder *recorder, struct warnings *warnings);
/* Warns of what was not recorded. An error means that the recording is of no use. */
MUST_CHECK struct error *explain_shortfall(struct recorder *recorder, struct warnings *warnings);
