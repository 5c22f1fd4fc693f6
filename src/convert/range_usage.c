#include "convert/range_usage.h"

/* A percentage. Hardware loses some branches, which makes a few ranges in a hundred impossible. */
static const double impossible_worth_a_warning = 5;

/* Some linkers give PLT stubs symbols, and then their ranges are used after all. */
static uint64_t total_weight(const struct conversion *conversion, const struct range_usage *usage)
{
	return MAX(conversion->range_weight, usage->used + usage->impossible);
}

double range_usage_unplaced(const struct conversion *conversion, const struct range_usage *usage)
{
	uint64_t total = total_weight(conversion, usage);
	return percent(total - usage->used - usage->impossible, total);
}

struct error *warn_of_unusable_ranges(struct conversion *conversion,
				      const struct range_usage *usage)
{
	struct warnings *warnings = &conversion->report->warnings;
	const char *path = conversion->image->elf.path;
	if (usage->undecodable_functions)
		TRY(warn(warnings,
			 error_fix(error_new(FINDING_UNDECODABLE_CODE,
					     "%s has data or unknown instructions in %zu sampled "
					     "function%s, counted only in part",
					     path, usage->undecodable_functions,
					     plural(usage->undecodable_functions)),
				   "that is usual for hand-written assembly; otherwise check that "
				   "the binary is the recorded one")));

	double impossible = percent(usage->impossible, total_weight(conversion, usage));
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
				struct error *cause, bool is_fault)
{
	double unplaced = range_usage_unplaced(conversion, usage);
	conversion->report->placed_ranges =
		(struct share){usage->used, total_weight(conversion, usage)};
	struct error *error = warn_of_unusable_ranges(conversion, usage);
	if (!error && usage->used == 0 && unplaced == 0)
		error = error_fix(error_new(FINDING_EMPTY_PROFILE,
					    "no two branches in a row enclose usable code of %s",
					    conversion->image->elf.path),
				  "record for longer, and every kind of branch (-b)");
	if (error || (usage->used > 0 && unplaced < UNPLACED_WORTH_A_WARNING && !is_fault)) {
		error_destroy(cause);
		return error;
	}
	return usage->used == 0 ? cause : conversion_warn(conversion, cause);
}

struct error *check_debug_info_usage(struct conversion *conversion, const struct range_usage *usage,
				     const struct debug_info *debug)
{
	double share = range_usage_unplaced(conversion, usage);
	struct error *fault = debug_info_fault(debug, conversion->image);
	if (fault)
		return check_range_usage(
			conversion, usage,
			error_at(fault, "%.1f%% of the code that ran is left out", share), true);
	struct error *lack =
		error_fix(error_new(FINDING_NO_DEBUG_INFO,
				    "%s has no debug information for %.1f%% of the code that ran",
				    conversion->image->dwarf_file->path, share),
			  "build all of it with -g (for clang: -gline-tables-only "
			  "-fdebug-info-for-profiling)");
	return check_range_usage(conversion, usage, lack, false);
}

struct error *check_symbol_usage(struct conversion *conversion, size_t functions, double unplaced)
{
	static const char fix[] = "give the binary with its whole symbol table, or add %s";
	const char *path = conversion->image->symbol_file->path;
	conversion->report->functions = functions;
	if (functions == 0)
		return error_fix(error_new(FINDING_NO_SYMBOLS,
					   "nothing that was sampled is in a function of %s", path),
				 fix, debug_option(conversion));
	if (unplaced < UNPLACED_WORTH_A_WARNING)
		return NULL;
	return conversion_warn(
		conversion, error_fix(error_new(FINDING_NO_SYMBOLS,
						"%s has no symbol for %.1f%% of the code that ran",
						path, unplaced),
				      fix, debug_option(conversion)));
}
