#include "record/means.h"

#include "advice/mistakes.h"
#include "base/clock.h"
#include "record/permission.h"
#include "record/repair.h"
#include "record/timer.h"

#include <unistd.h>

/* The best first. */
static const struct technique *const techniques[] = {
#ifdef __x86_64__
	&interpreting,
	&stepping,
#endif
	&plain_sampling,
};

static struct error *try_technique(struct recorder *recorder, const struct technique *technique)
{
	recorder->technique = technique;
	if (!technique->create)
		return NULL;
	void *state = NULL;
	struct error *error = technique->create(&state);
	if (!error && !vec_push(&recorder->spare_states, state))
		error = error_no_memory();
	if (error)
		technique->destroy(state);
	recorder->state_count += !error;
	return error;
}

static struct error *choose_technique(struct recorder *recorder, struct warnings *warnings)
{
	const char *wanted = recorder->options->technique;
	for (size_t i = 0; i < ARRAY_SIZE(techniques); i++) {
		if (wanted && strcmp(wanted, techniques[i]->name) != 0)
			continue;
		struct error *error = try_technique(recorder, techniques[i]);
		if (!error && !wanted && !techniques[i]->has_branches)
			return warn(
				warnings,
				error_fix(error_new(FINDING_PLAIN_SAMPLES,
						    "the samples have no branches: software can "
						    "record those only on x86-64"),
					  "convert them with --ip-samples"));
		if (!error || wanted)
			return error;
		TRY(warn(warnings,
			 error_at(error, "the program was single-stepped, which is slow")));
	}
	return error_fix(
		error_new(FINDING_UNSUPPORTED, "--method %s needs an x86-64 machine", wanted),
		"use --method plain");
}

static const char allow_perf_events[] =
	"allow perf_event_open: `sudo sysctl kernel.perf_event_paranoid=2`, and in Docker "
	"--cap-add=PERFMON";

struct error *choose_means(struct recorder *recorder, struct warnings *warnings)
{
	struct proc_schedstat times;
	TRY(tracee_check_host());
	if (!proc_read_schedstat(getpid(), &times))
		return error_fix(
			error_new(FINDING_UNSUPPORTED, "cannot read /proc/%d/schedstat", getpid()),
			"mount /proc, and use a kernel with CONFIG_SCHED_INFO");
	TRY(permission_check(recorder->first_pid, recorder->options->command != NULL));
	recorder->result.has_timers = timer_is_allowed();
	recorder->watch = recorder->result.has_timers ? &watch_by_timers : &watch_by_polling;
	if (!recorder->result.has_timers && !CAN_REPAIR)
		return error_fix(error_new(FINDING_PERF_FORBIDDEN,
					   "without perf events, a thread cannot be stopped "
					   "harmlessly on this architecture"),
				 "%s", allow_perf_events);
	return choose_technique(recorder, warnings);
}

static struct error *explain_exemption(enum exemption reason, const char *name)
{
	if (reason == EXEMPT_LEAK_CHECK)
		return error_fix(error_new(FINDING_LEAK_SANITIZER,
					   "%s was left alone: it has LeakSanitizer, which fails "
					   "under a tracer",
					   name),
				 "record a build without -fsanitize=address or -fsanitize=leak");
	if (reason == EXEMPT_32_BIT)
		return error_fix(error_new(FINDING_UNSUPPORTED,
					   "%s was left alone: its code is 32-bit", name),
				 "build the program for 64 bits");
	return error_fix(error_new(FINDING_IGNORES_SIGTRAP,
				   "samples were not taken: %s ignores SIGTRAP, and a step would "
				   "undo that",
				   name),
			 "leave SIGTRAP at its default, block it or give it a handler");
}

static const char *remedy_for_missed_time(const struct recorder *recorder)
{
	const struct record_result *result = &recorder->result;
	const uint64_t *endings = result->endings;
	if (recorder->refusal)
		return "let pgokit trace all of the program's processes";
	if (!result->has_timers && endings[ENDING_NONE] >= result->stops / 2)
		return allow_perf_events;
	if (endings[ENDING_NONE] < result->stops * 9 / 10)
		return "see what cuts samples short with --statistics; keep a server busy, and use "
		       "a "
		       "lower -F";
	return "use a lower -F, or leave the recorder some of a processor";
}

struct error *explain_shortfall(struct recorder *recorder, struct warnings *warnings)
{
	const struct record_result *result = &recorder->result;
	if (result->samples == 0 && recorder->refusal)
		return take_error(&recorder->refusal);
	bool has_exempted = false;
	for (enum exemption reason = 0; reason < EXEMPTION_COUNT; reason++)
		if (*recorder->exempt_names[reason]) {
			TRY(warn(warnings,
				 explain_exemption(reason, recorder->exempt_names[reason])));
			has_exempted = true;
		}
	/* To leave a program alone is no failure, and must not change its exit status. */
	if (result->samples == 0 && has_exempted && recorder->options->command)
		return NULL;
	if (result->samples == 0)
		return error_fix(error_new(FINDING_NO_SAMPLES,
					   "no samples were taken: the program spent "
					   "too little time running its own code"),
				 "%s",
				 result->has_timers
					 ? "give it more work, or raise -F"
					 : "give it more work, raise -F, or allow perf_event_open");

	struct error *missed =
		missed_time_finding(result->samples, result->missed_samples, recorder->pace.period);
	if (missed)
		TRY(warn(warnings, error_fix(missed, "%s", remedy_for_missed_time(recorder))));
	return recorder->refusal ? warn(warnings, take_error(&recorder->refusal)) : NULL;
}
