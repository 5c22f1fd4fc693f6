/* `show --function`: every site of the functions whose names match. */
#pragma once

#include "analysis/source/excerpts.h"
#include "cli/json.h"

#include <regex.h>

struct name_pattern {
	const char *text; /* NULL until compiled */
	regex_t regex;
};

MUST_CHECK struct error *name_pattern_compile(struct name_pattern *pattern, const char *text);
void name_pattern_deinit(struct name_pattern *pattern);

/* Prints text if `json` is NULL. */
MUST_CHECK struct error *show_functions(struct excerpt_request request,
					const struct name_pattern *pattern, struct json *json,
					struct warnings *warnings);
