#include "analysis/coverage/cover.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/terminal.h"

#define SETTING(field) offsetof(struct cover_options, field)

// clang-format off
static const struct option options[] = {
	{'o', "output", "FILE", "the LCOV file to write, or - for standard output",
	 OPTION_TEXT, .offset = SETTING(output)},
	{'b', "binary", "FILE", "LLVM, AutoFDO, BOLT and pprof: the program that was profiled",
	 OPTION_TEXT, .offset = SETTING(binary)},
	DEBUG_PATH_OPTIONS(SETTING(debug)),
	COVERAGE_SOURCE_OPTIONS(SETTING(sources)),
	{0, "json", NULL, "report as JSON on standard output", .type = OPTION_JSON},
	{0},
};
// clang-format on

static struct error *check(const struct call *call)
{
	struct cover_options *settings = call->settings;
	if (call->operands.count == 0)
		return usage_error(call, "no profile is given");
	if (call->operands.count > 1)
		return usage_error(call, "%zu profiles are given; `pgokit merge` them first",
				   call->operands.count);
	settings->profile = call->operands.items[0];
	return check_output(call, settings->output);
}

static void put_rate(struct json *json, const char *key, struct hit_rate rate)
{
	json_open_object(json, key);
	json_count(json, "total", rate.found);
	json_count(json, "hit", rate.hit);
	json_close_object(json);
}

static void put_report(struct json *json, const struct cover_report *report,
		       const struct error *error)
{
	json_bool(json, "ok", !error);
	json_count(json, "files", report->totals.files);
	put_rate(json, "functions", report->totals.functions);
	put_rate(json, "lines", report->totals.lines);
	put_rate(json, "branches", report->totals.branches);
	json_findings(json, error, &report->warnings);
}

static void describe_rate(struct writer *out, struct hit_rate rate, const char *noun)
{
	if (rate.found)
		put_format(out, ", %" PRIu64 " of %" PRIu64 " %s", rate.hit, rate.found, noun);
}

static void print_summary(const char *output, const struct lcov_totals *totals)
{
	SCOPED(writer_deinit) struct writer hits = {0};
	describe_rate(&hits, totals->functions, "functions");
	describe_rate(&hits, totals->lines, "lines");
	describe_rate(&hits, totals->branches, "branches");
	print_note("wrote %s: %" PRIu64 " file%s%s",
		   strcmp(output, "-") == 0 ? "the coverage" : output, totals->files,
		   plural(totals->files), writer_text(&hits));
}

static int run(const struct call *call)
{
	const struct cover_options *settings = call->settings;
	SCOPED(cover_report_deinit) struct cover_report report = {0};
	struct error *error = cover(settings, &report);
	print_warnings(&report.warnings);
	if (!error)
		print_summary(settings->output, &report.totals);
	if (call->json)
		put_report(call->json, &report, error);
	return finish_json(error, call->json);
}

const struct command coverage_command = {
	.name = "coverage",
	.summary = "Write what ran, by source line, as an LCOV file",
	.usage = "PROFILE -o OUT.info [OPTION...]",
	.examples = "  pgokit coverage server.prof -b server -o server.info\n"
		    "  pgokit coverage default.pgo -o server.info\n"
		    "  pgokit coverage default.iprof --classpath app.jar -o app.info\n"
		    "  genhtml --branch-coverage -o report server.info\n",
	.options = options,
	.settings = &(struct cover_options){0},
	.check = check,
	.run = run,
};
