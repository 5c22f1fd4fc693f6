#include "analysis/overview.h"
#include "cli/commands.h"
#include "cli/show_functions.h"
#include "cli/table.h"
#include "cli/terminal.h"

#include <stdio.h>

enum { DEFAULT_TOP = 10 };

struct settings {
	const char *path, *pattern;
	struct profiled_binary binary;
	struct source_options source;
	uint64_t top;
};

// clang-format off
static const struct option options[] = {
	{0, "top", "N", "list the N hottest functions (default: 10)",
	 OPTION_NUMBER, offsetof(struct settings, top), 0, UINT64_MAX},
	{0, "function", "REGEX", "list the counts, callers and callees of those that match",
	 OPTION_TEXT, .offset = offsetof(struct settings, pattern)},
	SOURCE_OPTIONS(offsetof(struct settings, source)),
	{'b', "binary", "FILE", "the program: to name MemProf's frames, or for the lines of --source",
	 OPTION_TEXT, .offset = offsetof(struct settings, binary.path)},
	DEBUG_PATH_OPTIONS(offsetof(struct settings, binary.debug)),
	{0, "json", NULL, "report as JSON", .type = OPTION_JSON},
	{0},
};
// clang-format on

static struct error *check(const struct call *call)
{
	struct settings *settings = call->settings;
	if (call->operands.count != 1)
		return usage_error(call, call->operands.count ? "only one profile can be shown"
							      : "no profile is given");
	settings->path = call->operands.items[0];
	if (was_given(call, "top") && settings->pattern && !call->json)
		return usage_error(call,
				   "--top is for the hottest functions, which --function replaces");
	if (settings->source.folder && !settings->pattern)
		return usage_error(call, "--source is for the functions that --function names");
	return check_source_options(&settings->source);
}

static struct error *print_heading(const char *path, const struct profile_kind *kind,
				   struct overview *overview)
{
	TRY(print_text(input_name(path)));
	printf("\n  kind       %s\n  format     %s", kind->title, overview->facts.format);
	const char *details = writer_text(&overview->facts.details);
	printf("%s", *details ? ": " : "");
	TRY(print_text(details));
	printf("\n  functions  %s", with_commas(overview->functions.count).text);
	if (overview->functions_run < overview->functions.count)
		printf(", of which %s ran", with_commas(overview->functions_run).text);

	const struct summary *summary = &overview->summary;
	printf("\n  total      %s ", with_commas(summary->total).text);
	TRY(print_text(overview->facts.unit));
	printf(" at %s site%s; the hottest has %s\n", with_commas(summary->sites).text,
	       plural(summary->sites), with_commas(summary->max_count).text);
	return NULL;
}

static struct error *print_hottest(const struct overview *overview, size_t count)
{
	if (count == 0)
		return NULL;
	int width = (int)strlen(with_commas(overview->functions.items[0].count).text);
	printf("\nHottest functions\n");
	for (size_t i = 0; i < count; i++) {
		const struct function_total *function = &overview->functions.items[i];
		double share = percent(function->count, overview->total);
		printf("  %6.2f%%  ", share);
		print_bar(share);
		printf("  %*s  ", width, with_commas(function->count).text);
		TRY(print_name(function->label));
		putchar('\n');
	}
	return NULL;
}

static void print_summary(const struct summary *summary)
{
	printf("\nThis much of the total   is at so many sites,   each with at least\n");
	for (size_t i = 0; i < SUMMARY_CUTOFFS; i++) {
		const struct summary_entry *entry = &summary->entries[i];
		printf("%21g%% %22s %21s\n", percent(entry->cutoff, CUTOFF_SCALE),
		       with_commas(entry->sites).text, with_commas(entry->min_count).text);
	}
}

static void put_overview(struct json *json, const struct profile_kind *kind,
			 struct overview *overview, size_t hottest)
{
	json_text(json, "kind", kind->title);
	json_text(json, "format", overview->facts.format);
	json_text(json, "description", writer_text(&overview->facts.details));
	json_text(json, "unit", overview->facts.unit);
	json_count(json, "functions", overview->functions.count);
	json_count(json, "functions_run", overview->functions_run);
	json_count(json, "total", overview->summary.total);
	json_count(json, "sites", overview->summary.sites);
	json_count(json, "max_count", overview->summary.max_count);

	json_open_array(json, "hottest");
	for (size_t i = 0; i < hottest; i++) {
		const struct function_total *function = &overview->functions.items[i];
		json_open_object(json, NULL);
		json_names(json, function->label);
		json_count(json, "count", function->count);
		json_number(json, "share", percent(function->count, overview->total));
		if (function->has_entry_count)
			json_count(json, "entry_count", function->entry_count);
		json_close_object(json);
	}
	json_close_array(json);
	json_summary(json, &overview->summary);
}

/* `json` is NULL for text. */
static struct error *show(const struct settings *settings, struct json *json,
			  struct warnings *warnings)
{
	SCOPED(name_pattern_deinit) struct name_pattern pattern = {0};
	SCOPED(profile_close) struct profile profile = {0};
	SCOPED(overview_deinit) struct overview overview = {0};
	if (settings->pattern)
		TRY(name_pattern_compile(&pattern, settings->pattern));
	TRY(profile_open(&profile, settings->path, warnings));
	TRY(settings->source.folder ? check_debug_paths(&settings->binary)
				    : check_binary_applies(&settings->binary, profile.kind));
	TRY(apply_binary(&profile, &settings->binary, true, warnings));
	TRY(overview_make(&overview, &profile));

	size_t hottest = MIN(settings->top, overview.functions_run);
	if (json)
		put_overview(json, profile.kind, &overview, hottest);
	else
		TRY(print_heading(settings->path, profile.kind, &overview));
	if (settings->pattern)
		return show_functions((struct excerpt_request){&settings->source, &profile,
							       settings->path, &settings->binary},
				      &pattern, json, warnings);
	if (!json && overview.total > 0) {
		TRY(print_hottest(&overview, hottest));
		print_summary(&overview.summary);
	}
	return NULL;
}

static int run(const struct call *call)
{
	SCOPED(warnings_deinit) struct warnings warnings = {0};
	return finish_report(show(call->settings, call->json, &warnings), &warnings, call->json);
}

const struct command show_command = {
	.name = "show",
	.summary = "Say what a profile is, and what ran",
	.usage = "PROFILE [--top N] [--function REGEX [--source DIR]]",
	.examples = "  pgokit show default.pgo\n"
		    "  pgokit show server.profdata --top 50\n"
		    "  pgokit show server.prof --function 'Parser::parse'\n"
		    "  pgokit show server.prof --function '^main$' -b server --source src\n",
	.options = options,
	.settings = &(struct settings){.top = DEFAULT_TOP},
	.check = check,
	.run = run,
};
