/* What the user gets: the program, its profiles, and a script that builds it from them. */
#pragma once

#include "optimize/build.h"

MUST_CHECK struct error *deliver(struct project *project, const char *title,
				 const struct recipe *recipe, const struct build *build);
