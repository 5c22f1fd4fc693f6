/* What `optimize` found, for people and as JSON. */
#pragma once

#include "base/json.h"
#include "optimize/optimize.h"

MUST_CHECK struct error *print_optimization(struct optimization *run);
/* Also after a failure, when it has the routes alone. */
void put_optimization(struct json *json, struct optimization *run, bool is_done);
