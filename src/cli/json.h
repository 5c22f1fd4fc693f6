/* A command's report, as a JSON object on standard output. */
#pragma once

#include "base/json.h"
#include "profile/summary.h"

/* Prints what there is so far, so that a long report is not held in memory. */
MUST_CHECK struct error *json_flush(struct json *json);

/* "name" and "demangled". */
void json_names(struct json *json, const char *name);

/* "summary", by cutoff. */
void json_summary(struct json *json, const struct summary *summary);
/* "findings": the error, if any, and then the warnings, worst first. */
void json_findings(struct json *json, const struct error *error, const struct warnings *warnings);

/* Ends a command as `finish` does. Unless `json` is NULL, first closes and prints it. */
int finish_json(struct error *error, struct json *json);
/* The same after the warnings, and with "ok" and "findings" added. */
int finish_report(struct error *error, const struct warnings *warnings, struct json *json);
