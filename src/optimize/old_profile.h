/* --profile: one route rebases a profile that the user has, in place of making its own. */
#pragma once

#include "optimize/routes.h"

/* Sets `project->old_profile`. The compilers are known. */
MUST_CHECK struct error *examine_old_profile(struct project *project);
bool starts_from_old_profile(const struct project *project, const char *route);
/* Builds by `recipe`, and makes the route's profile for that build. */
MUST_CHECK struct error *rebase_old_profile(struct attempt *attempt, const struct recipe *recipe);
