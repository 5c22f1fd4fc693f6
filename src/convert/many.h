/* Converting for several binaries, into a folder. */
#pragma once

#include "convert/job.h"

/* One binary's failure goes into its report, and stops no other. */
MUST_CHECK struct error *make_profiles(struct recordings *run);
