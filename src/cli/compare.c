#include "base/clock.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/speedup.h"
#include "cli/table.h"
#include "cli/terminal.h"

#include <stdio.h>

static const double PRECISION = 0.5;

struct settings {
	double minimum, time_limit;
};

// clang-format off
static const struct option options[] = {
	{0, "min", "PERCENT", "exit with 1 unless the last is surely so much faster; may be negative",
	 OPTION_CHANGE, .offset = offsetof(struct settings, minimum)},
	{0, "time-limit", "SECONDS", "stop then, though the interval is still wide (default: 50)",
	 OPTION_DECIMAL, .offset = offsetof(struct settings, time_limit)},
	{0, "json", NULL, "report as JSON", .type = OPTION_JSON},
	{0},
};
// clang-format on

static struct error *check(const struct call *call)
{
	if (call->operands.count < 2)
		return usage_error(call, "two or more commands are needed, each in quotes");
	return NULL;
}

struct progress {
	struct progress_bar bar;
	double start, limit;
};

static void show_progress(void *observer)
{
	struct progress *progress = observer;
	progress_bar_update(&progress->bar, "timing",
			    (uint64_t)(1000 * (clock_seconds() - progress->start)),
			    (uint64_t)(1000 * progress->limit) + 1);
}

static struct error *time_operands(const struct call *call, struct timing *timing)
{
	vec_each(operand, &call->operands)
		TRY_ALLOC(vec_push(&timing->commands,
				   (struct timed_command){.parts = (const char *const *)operand}));
	struct progress progress = {.start = clock_seconds(), .limit = timing->time_limit};
	SCOPED(runner_stop) struct runner runner = {.tick = show_progress, .observer = &progress};
	TRY(runner_start(&runner));
	struct error *error = time_interleaved(&runner, timing);
	progress_bar_clear(&progress.bar);
	return error;
}

static struct error *print_timing(const struct timing *timing)
{
	printf("%11s %11s  %-28s %s\n", "wall", "CPU", "speed-up (95% interval)", "command");
	vec_each(command, &timing->commands) {
		printf("%8.1f ms %8.1f ms  %-28s ", 1000 * command->median_wall,
		       1000 * command->median_cpu,
		       command == timing->commands.items ? ""
							 : describe_speedup(command->speedup).text);
		TRY(print_text(command->parts[0]));
		putchar('\n');
	}
	const struct timed_command *last = &vec_last(&timing->commands);
	if (last->speedup.low > 0 || last->speedup.high < 0)
		printf("\nThe last is %s than the first", speedup_verdict(last->speedup));
	else
		printf("\nThere is no difference between the last and the first that can be told");
	printf(": %s.\n", describe_speedup(last->speedup).text);
	printf("That is by %s, in %zu rounds. By CPU time: %s.\n",
	       measure_title(timing->discounts_queueing), timing->rounds,
	       describe_speedup(last->cpu_speedup).text);
	if (!timing->is_narrow)
		puts("The time was up: a higher --time-limit would narrow the interval.");
	return NULL;
}

static void put_timing(struct json *json, const struct timing *timing)
{
	json_text(json, "verdict", speedup_verdict(vec_last(&timing->commands).speedup));
	json_text(json, "measure", measure_name(timing->discounts_queueing));
	json_count(json, "rounds", timing->rounds);
	json_open_array(json, "commands");
	vec_each(command, &timing->commands) {
		json_open_object(json, NULL);
		json_text(json, "command", command->parts[0]);
		json_speedup(json, &command->speedup);
		json_number(json, "wall_seconds", command->median_wall);
		json_number(json, "cpu_seconds", command->median_cpu);
		json_open_object(json, "cpu");
		json_speedup(json, &command->cpu_speedup);
		json_close_object(json);
		json_close_object(json);
	}
	json_close_array(json);
}

static int run(const struct call *call)
{
	const struct settings *settings = call->settings;
	SCOPED(timing_deinit)
	struct timing timing = {.part_count = 1,
				.expected = &(struct expected_run){0},
				.time_limit = settings->time_limit,
				.precision = PRECISION};
	struct error *error = time_operands(call, &timing);
	if (error)
		return finish_report(error, &(struct warnings){0}, call->json);

	double low = vec_last(&timing.commands).speedup.low;
	bool has_minimum = was_given(call, "min");
	if (call->json)
		put_timing(call->json, &timing);
	else
		error = print_timing(&timing);
	if (call->json && has_minimum)
		json_bool(call->json, "reaches_min", low >= settings->minimum);
	int status = finish_report(error, &(struct warnings){0}, call->json);
	if (status != EXIT_DONE || !has_minimum || low >= settings->minimum)
		return status;
	print_note("the speed-up may be as low as %+.2f%%, which is below --min %.9g", low,
		   settings->minimum);
	return EXIT_CHECK_FAILED;
}

const struct command compare_command = {
	.name = "compare",
	.summary = "Time commands against each other, and say which is surely faster",
	.usage = "[--min PERCENT] COMMAND COMMAND...",
	.examples = "  pgokit compare './query 20000' 'pgokit-out/query 20000'\n"
		    "  pgokit compare --min 5 './plain load.sql' './optimised load.sql'\n"
		    "  pgokit compare --min -2 './released load.sql' './today load.sql'\n",
	.options = options,
	.settings = &(struct settings){.time_limit = DEFAULT_TIME_LIMIT},
	.check = check,
	.run = run,
};
