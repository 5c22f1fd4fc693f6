/* LLVM's and GCC's sample profiles. */
#include "fit/coverage/probe_lines.h"
#include "flow/locations.h"
#include "profile/sample_kinds.h"

static struct error *count_line(struct sampled *sampled, struct source_location location)
{
	const struct covering *covering = sampled->covering;
	const struct scope *scope = &covering->function.debug->scopes.items[location.scope];
	uint64_t hash = sampled->hashes.items[location.scope];
	uint32_t number = location_line(line_location(scope->function, location.line, 0, false));
	return raise_line(&sampled->lines, hash, covering_line(covering, location),
			  sampled_count(sampled, hash, number));
}

static struct error *count_lines(struct sampled *sampled)
{
	const struct covering *covering = sampled->covering;
	vec_each(function, &covering->debug.functions) {
		TRY(sampled_locate(sampled, function));
		vec_each(location, &covering->function.locations)
			TRY(count_line(sampled, *location));
		for (size_t i = 1; i < function->scopes.count; i++)
			if (covering->scopes.items[i].instruction != NO_INSTRUCTION)
				TRY(count_line(sampled, scope_call(&function->scopes.items[i])));
	}
	return NULL;
}

struct error *cover_samples(struct covering *covering)
{
	const struct sample_profile *profile = sample_profile_of(covering->profile);
	SCOPED(sampled_deinit) struct sampled sampled = {.covering = covering};
	if (profile->functions.count == 0)
		return NULL;
	vec_each(function, &profile->functions)
		TRY(sampled_add(&sampled, profile, function->samples));
	TRY(profile->is_probe_based ? count_probed_lines(&sampled) : count_lines(&sampled));
	return sampled_finish(&sampled);
}
