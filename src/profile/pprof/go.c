#include "profile/pprof/go.h"

/* A percentage. Assembly and C code have no start lines, and lose nothing by it. */
static const double lineless_worth_a_warning = 25;

bool is_cpu_profile(const struct pprof *profile)
{
	struct pprof_columns columns = pprof_columns(profile);
	const struct pprof_type *type = &profile->types.items[columns.used];
	return columns.used == columns.count ||
	       (strcmp(type->name, "cpu") == 0 && strcmp(type->unit, "nanoseconds") == 0);
}

static struct error *not_a_cpu_profile(const struct pprof *profile)
{
	SCOPED(writer_deinit) struct writer types = {0};
	pprof_put_types(&types, profile);
	return error_fix(error_new(FINDING_NOT_A_CPU_PROFILE,
				   "`go build` will refuse this: it needs samples/count or "
				   "cpu/nanoseconds, and the profile has %s",
				   writer_text(&types)),
			 "take a CPU profile: /debug/pprof/profile, or `go test -cpuprofile`");
}

/* The compiler looks at the two innermost locations alone. */
static bool has_start_line(const struct pprof *profile, const struct pprof_stack *stack)
{
	struct pprof_call_key frame = pprof_leaf(stack);
	for (size_t depth = 0; depth < 2 && frame.location; depth++) {
		const struct pprof_location *location = pprof_location(profile, frame.location);
		for (size_t i = 0; i < location->line_count; i++)
			if (location->lines[i].function->start_line)
				return true;
		frame = pprof_caller(profile, frame);
	}
	return false;
}

struct error *check_for_go(const void *model, struct warnings *findings, size_t *unchecked)
{
	const struct pprof *profile = model;
	*unchecked = 0;
	if (!is_cpu_profile(profile))
		return warn(findings, with_severity(SEVERITY_ERROR, not_a_cpu_profile(profile)));
	size_t column = pprof_columns(profile).used;
	uint64_t total = 0, lineless = 0;
	vec_each(stack, &profile->stacks) {
		uint64_t value = pprof_values(profile, stack)[column];
		add_to(&total, value);
		add_to(&lineless, has_start_line(profile, stack) ? 0 : value);
	}
	if (percent(lineless, total) < lineless_worth_a_warning)
		return NULL;
	struct error *finding =
		lineless == total
			? with_severity(SEVERITY_ERROR,
					error_new(FINDING_NO_START_LINES,
						  "no sampled function has a start line, so `go "
						  "build` will refuse this"))
			: error_new(FINDING_NO_START_LINES,
				    "%.1f%% of the samples are in functions without a start line, "
				    "whose calls `go build` will not find",
				    percent(lineless, total));
	return warn(findings,
		    error_fix(finding, "profile a program built with Go 1.20 or later, and merge "
				       "with `pgokit merge` or `go tool pprof -symbolize=none`"));
}
