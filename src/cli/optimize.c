#include "base/clock.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/optimize_report.h"
#include "cli/terminal.h"

#define SETTING(field) offsetof(struct optimize_options, field)

// clang-format off
static const struct option options[] = {
	{0, "train", "COMMAND", "the work to be fast at, with {} for the program; may repeat",
	 OPTION_WORDS, .offset = SETTING(train)},
	{0, "bench", "COMMAND", "other work, to time the results on (default: the training)",
	 OPTION_TEXT, .offset = SETTING(bench)},
	{0, "build", "COMMAND", "builds from clean (default: as Cargo, Go, Meson, CMake or Make)",
	 OPTION_TEXT, .offset = SETTING(build)},
	{0, "binary", "FILE", "the program that it builds (default: the only one)",
	 OPTION_TEXT, .offset = SETTING(binary)},
	{0, "route", "NAME,...", "of instrumented, autofdo, csspgo, bolt, propeller, order (default: all)",
	 OPTION_TEXT, .offset = SETTING(routes)},
	{0, "profile", "FILE", "an old profile, which its route rebases in place of making one",
	 OPTION_TEXT, .offset = SETTING(profile)},
	{0, "from", "FILE", "the binary that it is of",
	 OPTION_TEXT, .offset = SETTING(old_binary)},
	{0, "old-source", "DIR", "that binary's sources",
	 OPTION_TEXT, .offset = SETTING(old_source)},
	{0, "time-limit", "SECONDS", "for each timing, and half for each recording (default: 50)",
	 OPTION_DECIMAL, .offset = SETTING(time_limit)},
	{'o', "output", "DIR", "for the result, its profiles and the logs (default: pgokit-out)",
	 OPTION_TEXT, .offset = SETTING(output)},
	{0, "json", NULL, "report as JSON", .type = OPTION_JSON},
	{0},
};
// clang-format on

static struct error *check_load(const struct call *call, const char *option, const char *load)
{
	return !load || strstr(load, "{}") ? NULL
					   : usage_error(call,
							 "--%s must have {} where it runs the "
							 "program, as in '{} input.txt'",
							 option);
}

static struct error *check(const struct call *call)
{
	struct optimize_options *settings = call->settings;
	if (call->operands.count > 0)
		return usage_error(call, "'%s' belongs to no option: put each command in quotes",
				   call->operands.items[0]);
	if (settings->train.count == 0)
		return usage_error(call, "no --train COMMAND is given");
	vec_each(load, &settings->train)
		TRY(check_load(call, "train", *load));
	TRY(check_load(call, "bench", settings->bench));
	if (!settings->profile != !settings->old_binary ||
	    (settings->old_source && !settings->profile))
		return usage_error(call, "an old profile needs both --profile and --from");
	if (!settings->output)
		settings->output = "pgokit-out";
	return settings->routes ? check_route_names(settings->routes) : NULL;
}

struct progress {
	struct progress_bar bar;
	double step_start;
};

static void show_step(void *observer, const char *route, const char *doing, bool is_kept)
{
	struct progress *progress = observer;
	progress_bar_clear(&progress->bar);
	print_note("%s: %s%s", route, doing, is_kept ? " (kept)" : "");
	progress->step_start = clock_seconds();
}

static void show_failure(void *observer, const char *route, const struct error *failure)
{
	struct progress *progress = observer;
	progress_bar_clear(&progress->bar);
	if (failure->severity == SEVERITY_NOTE) {
		print_note("%s: left out: %s", route, failure->message);
		return;
	}
	print_note("%s: failed", route);
	print_finding(failure);
}

static void show_time(void *observer)
{
	struct progress *progress = observer;
	progress_bar_show_seconds(&progress->bar, clock_seconds() - progress->step_start);
}

static int run(const struct call *call)
{
	struct optimize_options *settings = call->settings;
	struct progress progress = {0};
	settings->on_step = show_step;
	settings->on_failure = show_failure;
	settings->tick = show_time;
	settings->observer = &progress;
	SCOPED(warnings_deinit) struct warnings warnings = {0};
	SCOPED(optimization_deinit)
	struct optimization optimization = {.project = {settings, .warnings = &warnings}};
	struct error *error = optimize(&optimization);
	settings->observer = NULL;
	progress_bar_clear(&progress.bar);
	if (call->json)
		put_optimization(call->json, &optimization, !error);
	else if (!error)
		error = print_optimization(&optimization);
	return finish_report(error, &warnings, call->json);
}

const struct command optimize_command = {
	.name = "optimize",
	.summary = "Build a project with each kind of profile, and keep what is surely fastest",
	.usage = "--train COMMAND [--bench COMMAND] [OPTION...]",
	.examples = "  pgokit optimize --train '{} monday.sql' --bench '{} tuesday.sql'\n"
		    "  CC=clang pgokit optimize --build 'make clean server' --binary server "
		    "--train './load-test {}'\n"
		    "  pgokit optimize --route instrumented,bolt --train '{} -c a.tar' "
		    "--train '{} -d b.tar.z'\n",
	.options = options,
	.settings = &(struct optimize_options){.time_limit = DEFAULT_TIME_LIMIT},
	.check = check,
	.run = run,
};
