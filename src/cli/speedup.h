/* Speed-ups in reports. */
#pragma once

#include "base/json.h"
#include "timing/interleave.h"

/* "faster", "slower" or "no-difference". */
const char *speedup_verdict(struct speedup speedup);

struct speedup_text {
	char text[64];
};

/* "+3.1% (+2.0 to +4.2)". */
struct speedup_text describe_speedup(struct speedup speedup);
/* The keys "speedup", "low" and "high", which are null for NULL. */
void json_speedup(struct json *json, const struct speedup *speedup);
/* What was timed, for people and for JSON. */
const char *measure_title(bool discounts_queueing);
const char *measure_name(bool discounts_queueing);
