#include "analysis/sampling.h"

#include "profile/pprof/go.h"
#include "profile/sample_kinds.h"

#include <math.h>

static enum sampling_method method_of_pprof(const struct pprof *profile)
{
	if (!is_cpu_profile(profile))
		return SAMPLING_UNKNOWN;
	vec_each(comment, &profile->comments)
		if (strcmp(comment->key, PPROF_FROM_BRANCHES) == 0)
			return SAMPLING_INSTRUCTIONS;
	return SAMPLING_PLAIN;
}

enum sampling_method find_sampling_method(const struct profile *profile,
					  const struct profile_facts *facts)
{
	static const struct {
		const char *unit;
		enum sampling_method method;
	} methods[] = {
		{"executions", SAMPLING_NONE},	 {"hits", SAMPLING_NONE},
		{"bytes", SAMPLING_NONE},	 {"samples", SAMPLING_PLAIN},
		{"branches", SAMPLING_BRANCHES}, {"calls", SAMPLING_BRANCHES},
	};
	if (profile->kind == &pprof_kind)
		return method_of_pprof(profile->model);
	/* These do not say what they were made from, and branch stacks are the noisier. */
	if (is_sample_profile(profile))
		return SAMPLING_BRANCHES;
	for (size_t i = 0; i < ARRAY_SIZE(methods); i++)
		if (strcmp(facts->unit, methods[i].unit) == 0)
			return methods[i].method;
	return SAMPLING_UNKNOWN;
}

void sampling_add(struct sampling *sampling, uint64_t count)
{
	sampling->total += (double)count;
	sampling->sites++;
	if (count < sampling->smallest[0])
		sampling->smallest_sites = 0;
	sampling->smallest_sites += count <= sampling->smallest[0] || !sampling->smallest[0];
	if (sampling->common_factor != 1)
		sampling->common_factor = common_divisor(count, sampling->common_factor);
	for (size_t i = 0; i < SMALLEST_COUNTS && count && count != sampling->smallest[i]; i++) {
		uint64_t other = sampling->smallest[i];
		if (!other || count < other) {
			sampling->smallest[i] = count;
			count = other;
		}
	}
}

/* A weight such as 2.7 leaves no common factor, but makes the smallest counts 3, 5 and 8. */
static double count_of_one_hit(const struct sampling *sampling)
{
	double factor = (double)sampling->common_factor;
	double step = (double)sampling->smallest[SMALLEST_COUNTS - 1] / (double)SMALLEST_COUNTS;
	for (size_t i = 0; i < SMALLEST_COUNTS; i++)
		if (fabs((double)sampling->smallest[i] - step * (double)(i + 1)) > factor)
			return factor;
	return fmax(step, factor);
}

double share_of_one_hit(const struct sampling *sampling)
{
	return count_of_one_hit(sampling) / sampling->total;
}

double share_of_lone_hits(const struct sampling *sampling)
{
	bool has_any = (double)sampling->smallest[0] < 1.5 * count_of_one_hit(sampling);
	return has_any ? (double)sampling->smallest_sites / (double)sampling->sites : 0;
}
