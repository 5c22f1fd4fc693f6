#include "cli/speedup.h"

#include <stdio.h>

const char *speedup_verdict(struct speedup speedup)
{
	return speedup.low > 0 ? "faster" : speedup.high < 0 ? "slower" : "no-difference";
}

struct speedup_text describe_speedup(struct speedup speedup)
{
	struct speedup_text result;
	(void)snprintf(result.text, sizeof(result.text), "%+.1f%% (%+.1f to %+.1f)",
		       speedup.estimate, speedup.low, speedup.high);
	return result;
}

void json_speedup(struct json *json, const struct speedup *speedup)
{
	if (!speedup) {
		json_text(json, "speedup", NULL);
		json_text(json, "low", NULL);
		json_text(json, "high", NULL);
		return;
	}
	json_number(json, "speedup", speedup->estimate);
	json_number(json, "low", speedup->low);
	json_number(json, "high", speedup->high);
}

const char *measure_title(bool discounts_queueing)
{
	return discounts_queueing ? "wall time, less waits for a processor" : "wall time";
}

const char *measure_name(bool discounts_queueing)
{
	return discounts_queueing ? "unqueued-wall" : "wall";
}
