#include "record/record.h"
#include "always_on/counts_sink.h"
#include "always_on/perf_pipe.h"
#include "base/clock.h"
#include "base/system_files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "counts/file.h"
#include "doctor/method.h"
#include "record/output.h"
#include "record/perf_writer.h"
#include "record/with_perf.h"

enum { MAX_FREQUENCY = 100000, MAX_DURATION = 1000000 };

struct settings {
	const char *output, *format, *method, *root;
	uint64_t frequency, duration, pid, every, keep;
	bool call_chains, software, statistics;
};

#define SETTING(field) offsetof(struct settings, field)

// clang-format off
static const struct option options[] = {
	{'o', "output", "FILE", "where to write, or - (default: perf.data, or perf.counts)",
	 OPTION_TEXT, .offset = SETTING(output)},
	{'f', "format", "NAME", "perf or counts (default: perf)",
	 OPTION_TEXT, .offset = SETTING(format)},
	{0, "every", "SECONDS", "with -f counts: write a file for each period, in the folder of -o",
	 OPTION_NUMBER, SETTING(every), 1, MAX_DURATION},
	{0, "keep", "N", "with --every: remove all but the newest N periods",
	 OPTION_NUMBER, SETTING(keep), 1, INT32_MAX},
	{'F', "frequency", "HZ", "samples for each second of user time (software: 200)",
	 OPTION_NUMBER, SETTING(frequency), 1, MAX_FREQUENCY},
	{'g', "call-chains", NULL, "also record call chains",
	 OPTION_FLAG, .offset = SETTING(call_chains)},
	{'p', "pid", "PID", "record a running process, until it ends or Ctrl-C",
	 OPTION_NUMBER, SETTING(pid), 1, INT32_MAX},
	{0, "duration", "SECONDS", "end the recording after so long; the program runs on",
	 OPTION_NUMBER, SETTING(duration), 1, MAX_DURATION},
	{0, "software", NULL, "use no branch hardware, even if there is some",
	 OPTION_FLAG, .offset = SETTING(software)},
	{0, "method", "NAME", "perf, interpret, step or plain (default: the best that works)",
	 OPTION_TEXT, .offset = SETTING(method)},
	{0, "statistics", NULL, "say what a recording in software cost, and what cut samples short",
	 OPTION_FLAG, .offset = SETTING(statistics)},
	{0, "root", "DIR", "choose the method from DIR/proc and DIR/sys",
	 OPTION_TEXT, .offset = SETTING(root)},
	{0},
};
// clang-format on

static struct error *copy_invocation(char *const *words, word_vec *invocation)
{
	TRY_ALLOC(vec_push(invocation, "pgokit") && vec_push(invocation, "record"));
	do
		TRY_ALLOC(vec_push(invocation, *words));
	while (*words++);
	return NULL;
}

static bool makes_counts(const struct settings *settings)
{
	return settings->format && strcmp(settings->format, COUNTS_FORMAT) == 0;
}

static const char *output_of(const struct settings *settings)
{
	if (settings->output)
		return settings->output;
	return makes_counts(settings) ? "perf.counts" : "perf.data";
}

static struct error *open_periods(const struct settings *settings, struct periods *periods)
{
	return periods_open(periods, (struct period_options){output_of(settings), settings->every,
							     settings->keep, print_finding});
}

static struct error *find_hardware(const char *root, const struct method **method)
{
	SCOPED(machine_deinit) struct machine machine = {0};
	TRY(machine_probe(&machine, root ? root : "/"));
	*method = best_hardware(&machine);
	if (*method)
		return NULL;
	return error_fix(
		error_new(FINDING_NO_BRANCH_HARDWARE, "this machine offers no branch hardware"),
		"use --software; `pgokit doctor` says more");
}

static struct error *prepare_perf(const struct settings *settings,
				  const struct record_options *request, struct perf_command *perf)
{
	const struct method *method;
	TRY(find_hardware(settings->root, &method));
	if (makes_counts(settings) && !strstr(method->command, " -j "))
		return error_fix(error_new(FINDING_UNSUPPORTED,
					   "-f counts takes branch stacks, and not %s",
					   method->title),
				 "record without -f counts, and run `pgokit convert -f counts`");
	const char *const *forms =
		request->call_chains && method->with_chains[0]
			? method->with_chains
			: (const char *[]){method->command, method->fallback, NULL};
	struct error *error = NULL;
	for (; *forms; forms++) {
		error_destroy(error);
		uint64_t rate = method->events_per_second;
		error = makes_counts(settings)
				? perf_command_prepare_pipe(perf, *forms, rate, request)
				: perf_command_prepare(perf, *forms, rate, output_of(settings),
						       request);
		if (!error)
			break;
	}
	TRY(error);
	if (request->frequency && !method->events_per_second)
		print_note("-F is left out: %s traces all the time", method->title);
	SCOPED(writer_deinit) struct writer line = {0};
	vec_each(word, &perf->words) {
		put_char(&line, ' ');
		put_shell_word(&line, *word);
	}
	print_note("recording with %s:%s", method->title, writer_text(&line));
	return NULL;
}

static int count_with_perf(const struct settings *settings, const struct record_options *request,
			   struct perf_command *perf)
{
	struct record_result result;
	SCOPED(warnings_deinit) struct warnings warnings = {0};
	SCOPED(periods_deinit) struct periods periods;
	struct error *error = open_periods(settings, &periods);
	if (!error)
		error = record_perf_pipe(request, perf, &periods, &result, &warnings);
	print_warnings(&warnings);
	if (error)
		return finish(error);
	print_note("wrote %" PRIu64 " sample%s to %s", result.samples, plural(result.samples),
		   request->spares_stdout ? "standard output" : output_of(settings));
	return result.exit_status;
}

static void print_statistics(const struct record_result *result)
{
	const double samples = (double)MAX(result->samples, 1);
	print_note("%" PRIu64 " stops by %s, %" PRIu64
		   " system calls followed, %.1f branches a sample",
		   result->stops, result->has_timers ? "timers" : "interrupts", result->calls,
		   (double)result->branches / samples);
	print_note("%.1f%% of the user time was missed",
		   percent(result->missed_samples, result->samples + result->missed_samples));
	print_note("a sample held its thread for %.1f us, and took %.1f us of pgokit's own time",
		   (double)result->nanoseconds_held / MICROSECOND / samples,
		   (double)result->own_nanoseconds / MICROSECOND / samples);
	const uint64_t *endings = result->endings;
	uint64_t all = 0;
	for (size_t i = 0; i < ENDING_COUNT; i++)
		all += endings[i];
	print_note(
		"stops cut short: %.2f%% by a system call, %.2f%% by an unknown value, %.2f%% by "
		"memory, %.2f%% by an instruction",
		percent(endings[ENDING_SYSTEM_CALL], all),
		percent(endings[ENDING_UNKNOWN_VALUE], all), percent(endings[ENDING_MEMORY], all),
		percent(endings[ENDING_INSTRUCTION], all));
}

static void tell_of_daemon(const char *name)
{
	print_note("the program has ended, but has left %s running: recording goes on until that "
		   "ends, or Ctrl-C",
		   name);
}

static int record_in_software(const struct settings *settings, const struct record_options *request,
			      const char *const *invocation)
{
	struct record_result result;
	SCOPED(warnings_deinit) struct warnings warnings = {0};
	struct periods periods;
	struct counts_sink counts;
	struct perf_writer writer;
	perf_writer_init(&writer, invocation);
	struct sink *sink = makes_counts(settings) ? &counts.writer.sink : &writer.sink;
	counts_sink_init(&counts, &periods, invocation);
	struct error *error = makes_counts(settings)
				      ? open_periods(settings, &periods)
				      : perf_writer_open(&writer, output_of(settings), invocation);
	if (!error)
		error = record(request, sink, &result, &warnings);
	sink->deinit(sink);
	print_warnings(&warnings);
	if (error)
		return finish(error);
	print_note("wrote %" PRIu64 " sample%s of %" PRIu64 " process%s to %s", result.samples,
		   plural(result.samples), result.processes, result.processes == 1 ? "" : "es",
		   request->spares_stdout ? "standard output" : output_of(settings));
	if (settings->statistics)
		print_statistics(&result);
	return result.exit_status;
}

static bool is_method(const struct settings *settings, const char *name)
{
	return settings->method && strcmp(settings->method, name) == 0;
}

static struct error *check(const struct call *call)
{
	const struct settings *settings = call->settings;
	if ((call->operands.count > 0) == (settings->pid > 0))
		return usage_error(call, "give either a command or -p PID");
	if (settings->format && !makes_counts(settings) && strcmp(settings->format, "perf") != 0)
		return usage_error(call, "-f takes perf or counts");
	if (settings->every && !makes_counts(settings))
		return usage_error(call, "--every needs -f counts");
	if (settings->every && (!settings->output || output_is_stdout(settings->output)))
		return usage_error(call, "--every needs -o FOLDER");
	if (settings->keep && !settings->every)
		return usage_error(call, "--keep needs --every");
	if (is_method(settings, "perf"))
		return settings->software ? usage_error(call, "--method perf is not --software")
					  : NULL;
	if (settings->method && !is_method(settings, "interpret") && !is_method(settings, "step") &&
	    !is_method(settings, "plain"))
		return usage_error(call, "--method takes perf, interpret, step or plain");
	return NULL;
}

static int run(const struct call *call)
{
	const struct settings *settings = call->settings;
	SCOPED(vec_deinit) word_vec invocation = {0};
	struct error *error = require_proc() ?: copy_invocation(call->words, &invocation);
	if (error)
		return finish(error);

	const char *output = output_of(settings);
	struct record_options request = {
		.command = call->operands.count ? call->operands.items : NULL,
		.pid = (pid_t)settings->pid,
		.frequency = settings->frequency,
		.duration = settings->duration,
		.technique = settings->method,
		.call_chains = settings->call_chains,
		.spares_stdout = output_is_stdout(output),
		.on_daemon = tell_of_daemon,
		.on_trouble = settings->every ? print_finding : NULL,
	};
	if ((error = output_check(output, &request)))
		return finish(error);
	if (is_method(settings, "perf") || (!settings->software && !settings->method)) {
		SCOPED(perf_command_deinit) struct perf_command perf = {0};
		error = prepare_perf(settings, &request, &perf);
		if (!error && makes_counts(settings))
			return count_with_perf(settings, &request, &perf);
		if (!error)
			error = perf_command_run(&perf);
		if (settings->method)
			return finish(error);
		print_note("recording in software: %s", error->message);
		error_destroy(error);
	}
	return record_in_software(settings, &request, invocation.items);
}

const struct command record_command = {
	.name = "record",
	.summary = "Record the branches that a program takes, as perf.data or as counts",
	.usage = "[-o perf.data] [-F HZ] [-g] [--duration SECONDS] [--software] (-p PID | -- "
		 "COMMAND...)",
	.examples =
		"  pgokit record -- ./server --benchmark\n"
		"  pgokit record --software -F 5000 -g --duration 60 -o server.data -p 4242\n"
		"  pgokit record -f counts --every 60 --keep 1440 -o periods -- ./server\n"
		"  pgokit record -o - -- ./server | pgokit convert -b server -f llvm -o prof -\n",
	.options = options,
	.settings = &(struct settings){0},
	.stops_at_operand = true,
	.check = check,
	.run = run,
};
