/* `show --function`: the callers, callees and source lines of the functions that match. */
#pragma once

#include "analysis/calls.h"
#include "analysis/source/excerpts.h"
#include "cli/json.h"

/* The functions are `excerpts->labels`. Prints text if `json` is NULL. */
MUST_CHECK struct error *show_calls(struct calls *calls, const struct excerpts *excerpts,
				    struct json *json);
