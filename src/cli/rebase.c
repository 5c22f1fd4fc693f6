#include "rebase/rebase.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/table.h"
#include "cli/terminal.h"

#include <stdio.h>

#define SETTING(field) offsetof(struct rebase_options, field)

enum { LOSSES_PRINTED = 10, LOSSES_IN_JSON = 20 };

static const char *const fate_names[FATES] = {"kept", "moved", "renamed", "dropped"};

// clang-format off
static const struct option options[] = {
	{0, "from", "FILE", "the binary that was profiled",
	 OPTION_TEXT, .offset = SETTING(old_binary)},
	{'b', "binary", "FILE", "a build of today's source",
	 OPTION_TEXT, .offset = SETTING(new_binary)},
	{0, "old-source", "DIR", "the sources of --from (default: where its DWARF says)",
	 OPTION_TEXT, .offset = SETTING(old_source)},
	{0, "source", "DIR", "the sources of --binary (default: likewise)",
	 OPTION_TEXT, .offset = SETTING(new_source)},
	{'o', "output", "FILE", "the profile to write, in the format of the input",
	 OPTION_TEXT, .offset = SETTING(output)},
	{0, "debug-dir", "DIR", "where to search for debug files (default: " DEFAULT_DEBUG_FOLDER ")",
	 OPTION_TEXT, .offset = SETTING(debug_folder)},
	{'j', "jobs", "N", "threads to use (default: one for each processor)",
	 OPTION_NUMBER, SETTING(workers), 1, UINT32_MAX},
	{0, "json", NULL, "report as JSON on standard output", .type = OPTION_JSON},
	{0},
};
// clang-format on

static struct error *check(const struct call *call)
{
	struct rebase_options *settings = call->settings;
	if (call->operands.count == 0)
		return usage_error(call, "no profile is given");
	if (call->operands.count > 1)
		return usage_error(
			call, "%zu profiles are given; rebase each, and `pgokit merge` the results",
			call->operands.count);
	if (!settings->old_binary)
		return usage_error(call,
				   "no --from FILE is given, for the binary that was profiled");
	if (!settings->new_binary)
		return usage_error(call, "no -b FILE is given, for the new binary");
	settings->profile = call->operands.items[0];
	return check_output(call, settings->output);
}

static void put_report(struct json *json, const struct rebase_report *report)
{
	for (enum fate fate = 0; fate < FATES; fate++)
		json_number(json, fate_names[fate], percent(report->weights[fate], report->total));
	json_count(json, "aligned_by_source", report->by_source);
	json_count(json, "aligned_by_code", report->by_code);
	json_open_array(json, "losses");
	for (size_t i = 0; i < MIN(report->losses.count, LOSSES_IN_JSON); i++) {
		const struct rebase_loss *loss = &report->losses.items[i];
		json_open_object(json, NULL);
		json_names(json, loss->key.function);
		json_text(json, "cause", loss_title((enum loss_cause)loss->key.cause));
		json_number(json, "share", percent(loss->weight, report->total));
		json_close_object(json);
	}
	json_close_array(json);
}

static struct error *print_report(const struct rebase_report *report)
{
	for (enum fate fate = 0; fate < FATES; fate++) {
		double share = percent(report->weights[fate], report->total);
		printf("%-8s %5.1f%%  ", fate_names[fate], share);
		print_bar(share);
		putchar('\n');
	}
	if (report->by_source + report->by_code > 0)
		printf("\nOf the functions whose code has changed, %zu were aligned by their "
		       "source, and %zu by their code.\n",
		       report->by_source, report->by_code);
	for (size_t i = 0; i < MIN(report->losses.count, LOSSES_PRINTED); i++) {
		const struct rebase_loss *loss = &report->losses.items[i];
		printf("%s%6.2f%%  %-21s  ", i ? "" : "\nThe hottest losses:\n",
		       percent(loss->weight, report->total),
		       loss_title((enum loss_cause)loss->key.cause));
		TRY(print_name(loss->key.function));
		putchar('\n');
	}
	return NULL;
}

static int run(const struct call *call)
{
	const struct rebase_options *settings = call->settings;
	SCOPED(rebase_report_deinit) struct rebase_report report = {0};
	struct error *error = rebase(settings, &report);
	if (!error && call->json)
		put_report(call->json, &report);
	else if (!error && strcmp(settings->output, "-") != 0)
		error = print_report(&report);
	else if (!error)
		print_note("%.1f%% of the weight was dropped",
			   percent(report.weights[DROPPED], report.total));
	return finish_report(error, &report.warnings, call->json);
}

const struct command rebase_command = {
	.name = "rebase",
	.summary = "Move a profile of an old build onto a new one",
	.usage = "PROFILE --from OLD_BINARY -b NEW_BINARY -o OUT [OPTION...]",
	.examples = "  pgokit rebase server.prof --from server-1.4 -b server -o today.prof\n"
		    "  pgokit rebase default.pgo --from old/api -b api --old-source old --source . "
		    "-o new.pgo\n"
		    "  pgokit rebase server.fdata --from server-1.4 -b server -o today.fdata\n",
	.options = options,
	.settings = &(struct rebase_options){0},
	.check = check,
	.run = run,
};
