/* Timing the candidates against the baseline, on --bench or else on the training. */
#pragma once

#include "optimize/optimize.h"

/* Gives the compiler's route that the post-link routes are to build on, or the baseline. */
MUST_CHECK struct error *choose_base(struct optimization *run, const struct candidate **base);
/* Times all, and then the fastest again. Leaves `winner` NULL if none is left. */
MUST_CHECK struct error *choose_winner(struct optimization *run);
