#include "profile/merging.h"

#include <stdarg.h>
#include <stdio.h>

struct error *report_conflict(struct merging *merging, const char *function,
			      const char *outcome_format, ...)
{
	va_list values;
	va_start(values, outcome_format);
	char *outcome;
	int length = vasprintf(&outcome, outcome_format, values);
	va_end(values);
	TRY_ALLOC(length >= 0);

	struct conflict conflict = {intern(&merging->texts, function),
				    intern(&merging->texts, outcome)};
	free(outcome);
	TRY_ALLOC(conflict.function && conflict.outcome && vec_push(&merging->conflicts, conflict));
	return NULL;
}

struct error *unlike_profiles(const char *into_is, const char *from_is)
{
	return error_fix(error_new(FINDING_UNLIKE_PROFILES, "the first is %s, and the second %s",
				   into_is, from_is),
			 "merge each sort on its own");
}

void merging_deinit(struct merging *merging)
{
	string_pool_deinit(&merging->texts);
	vec_deinit(&merging->conflicts);
}
