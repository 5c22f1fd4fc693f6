/* The report of `doctor PROFILE`. */
#include "analysis/profiled_binary.h"
#include "base/demangle.h"
#include "cli/diagnosis.h"
#include "cli/table.h"
#include "doctor/profile.h"
#include "profile/density.h"

#include <stdio.h>

enum { FUNCTIONS_SHOWN = 3, FUNCTIONS_IN_JSON = 20, NAME_WIDTH = 72 };

static const char *const fit_keys[STALE_RESULTS] = {"function_gone", "checksum_changed",
						    "offsets_changed"};

/* The name of a template can fill a screen. */
static struct error *print_short_name(const char *name)
{
	SCOPED(writer_deinit) struct writer text = {0};
	put_demangled(&text, name);
	if (text.buffer.count > NAME_WIDTH) {
		text.buffer.count = NAME_WIDTH - strlen("...");
		put_text(&text, "...");
	}
	TRY(print_text(writer_text(&text)));
	return writer_error(&text);
}

static struct error *print_staleness(const struct staleness *staleness)
{
	if (!staleness_is_known(staleness))
		return print_fact("stale", "not checked");
	printf("How much is stale\n");
	for (enum fit_result fit = 0; fit < STALE_RESULTS; fit++)
		if (staleness->unchecked[fit])
			printf("       -  %s: not checked; %s\n", fit_title(fit),
			       staleness->unchecked[fit]);
		else
			printf("  %5.1f%%  %s\n",
			       percent(staleness->weights[fit], staleness->total), fit_title(fit));
	if (staleness->weights[FIT_UNKNOWN])
		printf("  %5.1f%%  not known: %s\n",
		       percent(staleness->weights[FIT_UNKNOWN], staleness->total),
		       staleness->why_unknown);

	if (staleness->functions.count)
		printf("Stalest of %s function%s\n", with_commas(staleness->functions.count).text,
		       plural(staleness->functions.count));
	for (size_t i = 0; i < MIN(staleness->functions.count, FUNCTIONS_SHOWN); i++) {
		const struct stale_function *function = &staleness->functions.items[i];
		printf("  %5.1f%%  %-16s  ", percent(function->weight, staleness->total),
		       fit_title((enum fit_result)function->key.fit));
		TRY(print_short_name(function->key.name));
		putchar('\n');
	}
	return NULL;
}

static struct error *print_report(struct profile_report *report, const char *path)
{
	struct overview *overview = &report->overview;
	struct readers *readers = &report->readers;
	TRY(print_text(path));
	printf(": %s\n", report->profile.kind->title);
	TRY(print_fact("format", "%s; %s", overview->facts.format,
		       writer_text(&overview->facts.details)));
	TRY(print_fact("readers", "%s", writer_text(&readers->text)));
	if (readers->rewrite.purpose)
		TRY(print_fact("", "%s: %s", readers->rewrite.purpose,
			       writer_text(&report->rewrite_command)));
	TRY(print_fact(
		"total", "%s %s in %s of %s function%s", with_commas(overview->summary.total).text,
		overview->facts.unit, with_commas(overview->functions_run).text,
		with_commas(overview->functions.count).text, plural(overview->functions.count)));
	if (overview->summary.total)
		TRY(print_concentration(&overview->summary, "sites"));

	const struct thickness *thickness = &report->thickness;
	if (report->has_thickness && thickness->measure == BY_DENSITY)
		TRY(print_fact("density", "%.1f; %.0f is enough", shown_density(thickness->value),
			       thickness->wanted));
	if (report->files_without_notes)
		TRY(print_fact("races",
			       "not fully checked in %s file%s without a .gcno (-ftest-coverage)",
			       with_commas(report->files_without_notes).text,
			       plural(report->files_without_notes)));
	return report->has_staleness ? print_staleness(&report->staleness) : NULL;
}

/* What was not looked at is null, never 0. */
static void put_share(struct json *json, const char *key, bool is_known, double share)
{
	if (is_known)
		json_number(json, key, share);
	else
		json_text(json, key, NULL);
}

static void put_staleness(struct json *json, const struct staleness *staleness)
{
	bool is_known = staleness_is_known(staleness);
	json_open_object(json, "stale");
	put_share(json, "share", is_known, stale_share(staleness));
	for (enum fit_result fit = 0; fit < STALE_RESULTS; fit++)
		put_share(json, fit_keys[fit], is_known && !staleness->unchecked[fit],
			  percent(staleness->weights[fit], staleness->total));
	json_number(json, "unknown", percent(staleness->weights[FIT_UNKNOWN], staleness->total));

	json_open_object(json, "not_checked");
	for (enum fit_result fit = 0; fit < STALE_RESULTS; fit++)
		if (staleness->unchecked[fit])
			json_text(json, fit_keys[fit], staleness->unchecked[fit]);
	if (staleness->weights[FIT_UNKNOWN])
		json_text(json, "unknown", staleness->why_unknown);
	json_close_object(json);

	json_open_array(json, "worst");
	for (size_t i = 0; i < MIN(staleness->functions.count, FUNCTIONS_IN_JSON); i++) {
		const struct stale_function *function = &staleness->functions.items[i];
		json_open_object(json, NULL);
		json_names(json, function->key.name);
		json_text(json, "cause", fit_keys[function->key.fit]);
		json_number(json, "share", percent(function->weight, staleness->total));
		json_close_object(json);
	}
	json_close_array(json);
	json_close_object(json);
}

static void put_report(struct json *json, struct profile_report *report)
{
	struct overview *overview = &report->overview;
	struct readers *readers = &report->readers;
	json_count(json, "samples", overview->summary.total);
	json_count(json, "branch_entries", 0);
	if (!report->is_read)
		return;
	json_text(json, "kind", report->profile.kind->title);
	json_text(json, "format", overview->facts.format);
	json_text(json, "description", writer_text(&overview->facts.details));
	json_text(json, "unit", overview->facts.unit);
	json_count(json, "functions", overview->functions.count);
	json_count(json, "functions_run", overview->functions_run);
	json_text(json, "readers", writer_text(&readers->text));
	json_text(json, "reencode",
		  readers->rewrite.purpose ? writer_text(&report->rewrite_command) : NULL);

	const struct thickness *thickness = &report->thickness;
	if (report->has_thickness && thickness->measure == BY_DENSITY)
		json_number(json, "density", thickness->value);
	if (report->has_thickness && thickness->measure != BY_EXECUTIONS)
		json_number(json, "samples_factor", thickness->wanted / thickness->value);
	if (report->files_without_notes)
		json_count(json, "files_without_notes", report->files_without_notes);
	json_summary(json, &overview->summary);
	if (report->has_staleness)
		put_staleness(json, &report->staleness);
}

struct error *diagnose_profile(const struct doctor_request *request, struct json *json,
			       struct warnings *findings)
{
	TRY(check_debug_paths(&(struct profiled_binary){request->binary, request->trial.debug}));
	SCOPED(profile_report_deinit)
	struct profile_report report = {.max_stale = request->has_max_stale ? &request->max_stale
									    : NULL};
	struct error *error = examine_profile(&report, request->path, request->binary,
					      &request->trial.debug, findings);
	struct error *failure = NULL;
	if (json)
		put_report(json, &report);
	else if (report.is_read)
		failure = print_report(&report, request->path);
	if (!failure)
		return error;
	error_destroy(error);
	return failure;
}
