/* LLVM's and GCC's sample profiles. */
#include "analysis/coverage/kinds.h"
#include "analysis/coverage/probe_lines.h"
#include "flow/locations.h"
#include "profile/sample_kinds.h"

static struct error *count_line(struct sampled *sampled, struct source_location location)
{
	const struct program *program = sampled->program;
	const struct scope *scope = &program->function->scopes.items[location.scope];
	uint64_t hash = sampled->hashes.items[location.scope];
	uint32_t number = location_line(line_location(scope->function, location.line, 0, false));
	return raise_line(&sampled->lines, hash, program_line(program, location),
			  sampled_count(sampled, hash, number));
}

static struct error *count_lines(struct sampled *sampled)
{
	const struct program *program = sampled->program;
	vec_each(function, &program->debug.functions) {
		TRY(sampled_locate(sampled, function));
		vec_each(location, &program->locations)
			TRY(count_line(sampled, *location));
		for (size_t i = 1; i < function->scopes.count; i++)
			if (program->scopes.items[i].instruction != NO_INSTRUCTION)
				TRY(count_line(sampled, scope_call(&function->scopes.items[i])));
	}
	return NULL;
}

struct error *cover_samples(const struct profile *opened, struct program *program,
			    struct coverage *coverage, struct warnings *warnings)
{
	const struct sample_profile *profile = sample_profile_of(opened);
	SCOPED(sampled_deinit) struct sampled sampled = {.program = program, .coverage = coverage};
	if (profile->functions.count == 0)
		return NULL;
	vec_each(function, &profile->functions)
		TRY(sampled_add(&sampled, profile, function->samples));
	TRY(profile->is_probe_based ? count_probed_lines(&sampled) : count_lines(&sampled));
	return sampled_finish(&sampled, warnings);
}
