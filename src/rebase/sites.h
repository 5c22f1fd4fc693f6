/* What the bodies say of the routines in them. The bodies are paired. */
#pragma once

#include "rebase/match.h"

/* Gives each routine of both revisions its sites and calls. */
MUST_CHECK struct error *gather_routines(struct match *match);
/* Gives each old routine that has a partner the moves that unchanged bodies show. */
MUST_CHECK struct error *gather_all_moves(struct match *match);
