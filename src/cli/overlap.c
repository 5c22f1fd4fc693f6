#include "cli/commands.h"
#include "cli/overlap_report.h"
#include "cli/terminal.h"

enum { DEFAULT_TOP = 10 };

struct settings {
	double minimum;
	struct profiled_binary binary;
	uint64_t top;
	bool by_function;
};

// clang-format off
static const struct option options[] = {
	{0, "min", "PERCENT", "exit with 1 if any two overlap by less, and group the profiles",
	 OPTION_PERCENT, .offset = offsetof(struct settings, minimum)},
	{0, "top", "N", "list the N functions that cost most (default: 10)",
	 OPTION_NUMBER, offsetof(struct settings, top), 0, UINT64_MAX},
	{0, "by-function", NULL, "compare the totals of functions, as for unlike kinds",
	 OPTION_FLAG, .offset = offsetof(struct settings, by_function)},
	PROFILED_BINARY_OPTIONS(offsetof(struct settings, binary)),
	{0, "json", NULL, "report as JSON", .type = OPTION_JSON},
	{0},
};
// clang-format on

static struct error *check(const struct call *call)
{
	if (call->operands.count < 2)
		return usage_error(call, "two or more profiles are needed");
	if (was_given(call, "top") && call->operands.count > 2)
		return usage_error(call, "--top is for two profiles: more give only a matrix");
	return NULL;
}

static void overlap_report_deinit(struct overlap_report *report)
{
	comparison_deinit(&report->comparison);
	loss_deinit(&report->loss);
	vec_deinit(&report->groups);
}

/* `json` is NULL for text. */
static struct error *compare(struct overlap_report *report, size_t count, struct json *json,
			     struct warnings *warnings)
{
	TRY(compare_profiles(&report->comparison, report->paths, count, warnings));
	TRY(check_binary_was_used(&report->comparison));
	if (count == 2) {
		TRY(explain_loss(&report->loss, &report->comparison));
		report->noise = estimate_noise(&report->comparison);
	}
	if (report->minimum >= 0)
		TRY(group_profiles(&report->comparison, report->minimum, &report->groups));
	if (!json)
		return print_overlap(report);
	put_overlap(json, report);
	return NULL;
}

static int run(const struct call *call)
{
	const struct settings *settings = call->settings;
	SCOPED(overlap_report_deinit)
	struct overlap_report report = {
		.paths = (const char *const *)call->operands.items,
		.comparison.by_function = settings->by_function,
		.comparison.binary = settings->binary,
		.culprits = settings->top,
		.minimum = settings->minimum,
	};
	SCOPED(warnings_deinit) struct warnings warnings = {0};
	struct error *error = compare(&report, call->operands.count, call->json, &warnings);

	double least = 100;
	vec_each(overlap, &report.comparison.matrix)
		least = MIN(least, *overlap);
	bool falls_short = least < settings->minimum;
	if (call->json && !error && settings->minimum >= 0)
		json_bool(call->json, "reaches_min", !falls_short);
	int status = finish_report(error, &warnings, call->json);
	if (status != EXIT_DONE || !falls_short)
		return status;
	print_note("an overlap of %.9g%% is below --min %.9g", least, settings->minimum);
	return EXIT_CHECK_FAILED;
}

const struct command overlap_command = {
	.name = "overlap",
	.summary = "Say how alike profiles are, and why they differ",
	.usage = "A B [C...] [--min PERCENT]",
	.examples = "  pgokit overlap checkout.pprof search.pprof\n"
		    "  pgokit overlap committed.profdata today.profdata --min 90\n"
		    "  pgokit overlap customers/*.iprof --min 80\n",
	.options = options,
	.settings = &(struct settings){.minimum = -1, .top = DEFAULT_TOP},
	.check = check,
	.run = run,
};
