#include "report/report.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/terminal.h"

#define SETTING(field) offsetof(struct report_options, field)

// clang-format off
static const struct option options[] = {
	{'o', "output", "FILE", "the HTML file to write, or - for standard output",
	 OPTION_TEXT, .offset = SETTING(output)},
	{'b', "binary", "FILE", "the program: to name MemProf's frames, to find what is stale, or for lines",
	 OPTION_TEXT, .offset = SETTING(binary.path)},
	DEBUG_PATH_OPTIONS(SETTING(binary.debug)),
	SOURCE_OPTIONS(SETTING(source)),
	{0, "json", NULL, "report as JSON on standard output", .type = OPTION_JSON},
	{0},
};
// clang-format on

static struct error *check(const struct call *call)
{
	struct report_options *settings = call->settings;
	if (call->operands.count == 0)
		return usage_error(call, "no profile is given");
	if (call->operands.count > MAX_REPORTED_PROFILES)
		return usage_error(call, "%zu profiles are given, and a report is of one or two",
				   call->operands.count);
	vec_each(path, &call->operands)
		settings->paths[settings->count++] = *path;
	TRY(check_debug_paths(&settings->binary));
	TRY(check_source_options(&settings->source));
	return check_output(call, settings->output);
}

static size_t source_lines(const struct reported_profile *subject)
{
	size_t count = 0;
	vec_each(excerpt, &subject->excerpts.list)
		count += excerpt->lines.count;
	return count;
}

static void put_report(struct json *json, const char *output, const struct report *report)
{
	json_text(json, "output", output);
	json_open_array(json, "profiles");
	for (size_t i = 0; i < report->count; i++) {
		const struct reported_profile *subject = &report->profiles[i];
		json_open_object(json, NULL);
		json_text(json, "path", subject->path);
		json_text(json, "kind", subject->kind->title);
		json_count(json, "functions", subject->examined.overview.functions.count);
		json_count(json, "total", subject->examined.overview.total);
		json_count(json, "contexts", subject->icicle.contexts);
		json_count(json, "contexts_kept", subject->icicle.boxes.count);
		json_count(json, "source_lines", source_lines(subject));
		json_text(json, "verdict", verdict_name(warnings_worst(&subject->findings)));
		json_findings(json, NULL, &subject->findings);
		json_close_object(json);
	}
	json_close_array(json);
	if (report->count > 1)
		json_number(json, "overlap", overlap_of(&report->comparison, 0, 1));
}

static void print_findings_of_each(const struct report *report)
{
	for (size_t i = 0; i < report->count; i++) {
		const struct reported_profile *subject = &report->profiles[i];
		if (report->count > 1 && subject->findings.list.count > 0)
			print_note("in %s:", subject->path);
		print_warnings(&subject->findings);
	}
}

static void print_summary(const char *output, const struct report *report)
{
	const char *name = strcmp(output, "-") == 0 ? "the report" : output;
	const struct reported_profile *first = report->profiles;
	size_t functions = first->examined.overview.functions.count;
	if (report->count > 1)
		print_note("wrote %s: the overlap is %.3f%%", name,
			   overlap_of(&report->comparison, 0, 1));
	else
		print_note("wrote %s: %zu function%s, and the verdict is %s", name, functions,
			   plural(functions), verdict_name(warnings_worst(&first->findings)));
}

static int run(const struct call *call)
{
	const struct report_options *settings = call->settings;
	SCOPED(report_deinit) struct report report = {0};
	struct error *error = write_report(settings, &report);
	print_findings_of_each(&report);
	if (!error)
		print_summary(settings->output, &report);
	size_t lines = source_lines(&report.profiles[0]) + source_lines(&report.profiles[1]);
	if (!error && settings->source.folder)
		print_note("it holds %zu line%s of source text from %s", lines, plural(lines),
			   settings->source.folder);
	if (call->json && !error)
		put_report(call->json, settings->output, &report);
	return finish_report(error, &report.source_warnings, call->json);
}

const struct command report_command = {
	.name = "report",
	.summary = "Write a page to explore a profile, or to compare two",
	.usage = "PROFILE [OTHER] -o OUT.html [OPTION...]",
	.examples = "  pgokit report server.prof -o server.html\n"
		    "  pgokit report server.prof -b server --source src -o server.html\n"
		    "  pgokit report committed.profdata today.profdata -o drift.html\n"
		    "  pgokit report heap.memprofraw -b server -o heap.html\n",
	.options = options,
	.settings = &(struct report_options){.output = NULL},
	.check = check,
	.run = run,
};
