/* Lines from pseudo probes: an instruction ran as often as its function's probe in its block. */
#pragma once

#include "fit/coverage/sampled.h"

/* Locates every function, and fills `sampled->lines`. */
MUST_CHECK struct error *count_probed_lines(struct sampled *sampled);
