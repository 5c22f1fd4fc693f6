#include "convert/range_usage.h"

#include "binary/plt.h"

/* A percentage. Hardware loses some branches, which makes a few ranges in a hundred impossible. */
static const double impossible_worth_a_warning = 5;

static uint64_t weigh_ranges_in(const trace_vec *traces, uint64_t start, uint64_t size)
{
	uint64_t weight = 0;
	for (size_t i = vec_lower_bound(traces, to, start);
	     i < traces->count && traces->items[i].to - start < size; i++)
		weight += trace_has_range(&traces->items[i]) ? traces->items[i].count : 0;
	return weight;
}

/* PLT stubs are not counted: the linker wrote them, so no way of building gives them a source. */
static uint64_t weigh_ranges(const struct conversion *conversion, const struct range_usage *usage)
{
	uint64_t weight = weigh_ranges_in(&conversion->traces, 0, UINT64_MAX);
	vec_each(section, &conversion->binary.elf.sections)
		if (plt_is_section(section))
			weight -= MIN(weight,
				      weigh_ranges_in(&conversion->traces, section->header.sh_addr,
						      section->header.sh_size));
	/* Some linkers give the stubs symbols, and then they are used. */
	return MAX(weight, usage->used + usage->impossible);
}

double range_usage_unplaced(const struct conversion *conversion, const struct range_usage *usage)
{
	uint64_t total = weigh_ranges(conversion, usage);
	return percent(total - usage->used - usage->impossible, total);
}

struct error *warn_of_unusable_ranges(struct conversion *conversion,
				      const struct range_usage *usage)
{
	struct warnings *warnings = &conversion->report->warnings;
	const char *path = conversion->binary.elf.path;
	if (usage->undecodable_functions)
		TRY(warn(warnings,
			 error_fix(error_new(FINDING_UNDECODABLE_CODE,
					     "%s has data or unknown instructions in %zu sampled "
					     "function%s, counted only in part",
					     path, usage->undecodable_functions,
					     plural(usage->undecodable_functions)),
				   "that is usual for hand-written assembly; otherwise check that "
				   "the binary is the recorded one")));

	double impossible = percent(usage->impossible, weigh_ranges(conversion, usage));
	if (impossible < impossible_worth_a_warning)
		return NULL;
	return warn(
		warnings,
		error_fix(error_new(FINDING_IMPOSSIBLE_RANGES,
				    "%s: %.1f%% of the stretches between two branches cannot have "
				    "run straight through, and are left out",
				    path, impossible),
			  "record every kind of branch (-b, or -j any,u)"));
}

struct error *check_range_usage(struct conversion *conversion, const struct range_usage *usage,
				struct gaps gaps)
{
	double unplaced = range_usage_unplaced(conversion, usage);
	conversion->report->placed_ranges =
		(struct share){usage->used, weigh_ranges(conversion, usage)};
	TRY(warn_of_unusable_ranges(conversion, usage));

	bool is_empty = usage->used == 0;
	if (is_empty && unplaced == 0)
		return error_fix(error_new(FINDING_EMPTY_PROFILE,
					   "no two branches in a row enclose usable code of %s",
					   conversion->binary.elf.path),
				 "record for longer, and every kind of branch (-b)");
	if (is_empty)
		return gaps.explain(conversion, gaps.evidence, unplaced);
	if (unplaced < UNPLACED_WORTH_A_WARNING && !gaps.has_faults)
		return NULL;
	return warn(&conversion->report->warnings,
		    gaps.explain(conversion, gaps.evidence, unplaced));
}
