/* The project's own build, from which `optimize` learns its compilers, products and loads. */
#pragma once

#include "optimize/build.h"

MUST_CHECK struct error *make_baseline(struct project *project, struct build *build);
