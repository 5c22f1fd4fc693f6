#include "advice/mistakes.h"

#include "advice/command_line.h"
#include "advice/events.h"
#include "base/clock.h"
#include "base/text.h"
#include "recording/options.h"

#include <stdio.h>

/* Percentages of samples. Less loss or throttling is only noted; one pause can drop hundreds. */
static const double harmful_loss = 2, harmful_throttling = 0.1, mostly_idle = 50,
		    much_unmapped = 10, harmful_missed_time = 10;

enum {
	USUAL_PERIOD = 1000000,
	/* Kernels allow 100,000 samples a second at first, and lower that when they take long. */
	HIGHEST_ADVISED_FREQUENCY = 25000,
	SHORTEST_ADVISED_PERIOD = 100000,
	/* Any recording in software may lose its last few stops. */
	FEW_MISSED_SAMPLES = 24,
};

/* The event whose samples are used or, failing that, would be if it were recorded well. */
static const struct perf_event *main_event(const struct recording_info *info)
{
	static const enum branch_mode modes[] = {BRANCHES_ALL, BRANCHES_CALL_STACK,
						 BRANCHES_FILTERED, BRANCHES_NONE};
	const struct perf_event *event = NULL;
	if (info->is_text)
		return NULL;
	vec_each(used, &info->events.list)
		if (event_is_used(used) && (!event || used->gives_branches > event->gives_branches))
			event = used;
	if (event && (event->gives_branches || !info->needs_branches))
		return event;
	event = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(modes) && !event; i++)
		event = recording_busiest_event(info, modes[i]);
	return event || !info->events.list.count ? event : info->events.list.items;
}

/* Those that `perf inject` makes from a trace name no type of branch. */
static bool is_decoded_trace(const struct recording_info *info, const struct perf_event *event)
{
	if (event->branch_mode == BRANCHES_NONE)
		return info->command.count > 1 && strcmp(info->command.items[1], "inject") == 0;
	return event->branch_mode == BRANCHES_ALL &&
	       !(event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_ANY);
}

static bool counts_nothing_that_runs(const struct perf_event *event)
{
	uint32_t type = event->attr.type;
	return type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT ||
	       type == PERF_TYPE_BREAKPOINT;
}

/* The number of hardware events between two samples, or 0 if the kernel varies it. */
static uint64_t fixed_period(const struct recording_info *info)
{
	const struct perf_event *event = main_event(info);
	bool is_fixed = event && !event->attr.freq && !counts_nothing_that_runs(event) &&
			!is_decoded_trace(info, event) && info->trace == TRACE_NONE;
	return is_fixed ? event->attr.sample_period : 0;
}

static bool is_tiny(uint64_t period)
{
	return period > 0 && period < TINY_PERIOD;
}

static bool is_round(uint64_t period)
{
	return period > 0 && (period % 100 == 0 || period % 64 == 0);
}

uint64_t lost_samples(const struct recording_info *info)
{
	return MAX(info->samples.lost_records, info->samples.lost_samples);
}

static bool has_share(const struct recording_info *info, uint64_t samples, double share)
{
	return percent(samples, info->samples.all) >= share;
}

static void correct_branches(const struct recording_info *info, const struct perf_event *event,
			     struct command_edit *edit)
{
	uint64_t levels = event ? event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_PLM_ALL : 0;
	if (info->samples.with_branches > 0 || !info->needs_branches)
		return;
	if (is_pgokit(&info->command)) {
		edit->dropped |= RECORD_METHOD;
		return;
	}
	if (event && event->branch_mode == BRANCHES_FILTERED)
		edit_replace(edit, RECORD_BRANCHES,
			     levels == PERF_SAMPLE_BRANCH_USER	   ? "-j any,u"
			     : levels == PERF_SAMPLE_BRANCH_KERNEL ? "-j any,k"
								   : "-b");
	else
		edit_replace(edit, RECORD_BRANCHES, "-b");
	if (event && event->branch_mode == BRANCHES_CALL_STACK)
		edit->dropped |= RECORD_CALL_GRAPH;
	if (event && counts_nothing_that_runs(event) &&
	    (command_has_option(&info->command, RECORD_EVENT) ||
	     !is_record_command(&info->command)))
		edit->dropped |= RECORD_EVENT | RECORD_RATE;
}

static void correct_rate(const struct recording_info *info, const struct perf_event *event,
			 struct command_edit *edit)
{
	if (!event || (edit->dropped & RECORD_EVENT))
		return;

	uint64_t period = fixed_period(info);
	if (is_tiny(period) ||
	    (period > 0 && period < SHORTEST_ADVISED_PERIOD && info->samples.throttles > 0))
		edit_rate(edit, event, (double)period / (double)USUAL_PERIOD);
	else if (info->samples.throttles > 0 || lost_samples(info))
		edit_rate(edit, event, 0.5);
	else if (is_round(period))
		edit_rate(edit, event, 1);
}

/* The kernel gives a clock no branch stacks. */
bool is_from_software_recorder(const struct recording_info *info)
{
	const struct perf_event *event = main_event(info);
	return event && is_clock_event(event) &&
	       (event->branch_mode == BRANCHES_ALL || is_pgokit(&info->command));
}

/* For a recording that does not hold its command: what its event shows of that. */
static void infer_command(const struct recording_info *info, const struct perf_event *event,
			  struct command_edit *edit)
{
	edit->is_software = is_from_software_recorder(info);
	if (!event || is_decoded_trace(info, event))
		return;
	const char *name = recording_event_name(info, event);
	if (!edit->is_software && !(edit->dropped & RECORD_EVENT) && strcmp(name, "cycles") != 0 &&
	    !strchr(name, ' '))
		edit->event = name;
	if (!edit->is_software && event->branch_mode == BRANCHES_ALL &&
	    !(edit->dropped & RECORD_BRANCHES))
		edit_replace(edit, 0, "-b");
	if ((event->attr.sample_type & PERF_SAMPLE_CALLCHAIN) &&
	    !(edit->dropped & RECORD_CALL_GRAPH))
		edit_replace(edit, 0, "-g");
}

static struct command_edit correct_all(const struct recording_info *info)
{
	struct command_edit edit = {0};
	const struct perf_event *event = main_event(info);
	correct_branches(info, event, &edit);
	correct_rate(info, event, &edit);
	if (!is_record_command(&info->command))
		infer_command(info, event, &edit);

	const char *workload = command_workload(&info->command);
	if (has_share(info, info->samples.idle, mostly_idle) &&
	    command_has_option(&info->command, RECORD_ALL_CPUS))
		edit_replace(&edit, RECORD_ALL_CPUS,
			     workload && strcmp(workload, "sleep") != 0 ? "" : "-p PID");
	if (has_share(info, info->samples.unmapped, much_unmapped) && !is_pgokit(&info->command) &&
	    !is_simpleperf(&info->command))
		edit_replace(&edit, RECORD_MAPPINGS, "--proc-map-timeout 10000");
	return edit;
}

static struct error *advise_edit(struct error *finding, const struct recording_info *info,
				 const char *advice, const struct command_edit *edit)
{
	SCOPED(writer_deinit) struct writer fix = {0};
	put_format(&fix, "%s:\n", advice);
	put_edited_command(&fix, &info->command, edit);
	return error_fix_from(finding, &fix);
}

static struct error *advise(struct error *finding, const struct recording_info *info,
			    const char *advice)
{
	struct command_edit edit = correct_all(info);
	return advise_edit(finding, info, advice, &edit);
}

static struct error *explain_trace(const struct recording_info *info)
{
	SCOPED(writer_deinit) struct writer fix = {0};
	if (is_simpleperf(&info->command))
		put_text(&fix, "decode it into counts, and convert those:\nsimpleperf inject -o "
			       "branches.txt -i ");
	else
		put_format(&fix,
			   "decode it, where the recorded binaries are at hand:\nperf inject "
			   "--itrace=%s --strip -o branches.data -i ",
			   info->trace == TRACE_ETM ? "i100003il" : "i100usle");
	put_shell_word(&fix, info->name);
	return error_fix_from(error_new(FINDING_UNDECODED_TRACE,
					"%s holds an undecoded %s trace and no branch stacks",
					info->name, trace_name(info->trace)),
			      &fix);
}

static const char *why_no_stacks(const struct recording_info *info, const struct perf_event *event)
{
	if (info->is_text)
		return ": perf script needs -F ip,brstack, and perf record -b";
	if (event && event->branch_mode == BRANCHES_ALL)
		return ": they were asked for, but the processor or the hypervisor gave none";
	if (is_pgokit(&info->command))
		return ": the method 'plain' records none";
	if (event && is_clock_event(event) && !command_has_option(&info->command, RECORD_EVENT))
		return ": its event is a software one, which is what perf falls back to without "
		       "hardware counters";
	if (event && (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
		return ": call chains (-g) say who called, not which branches were taken";
	return "";
}

static struct error *explain_lack_of_stacks(const struct recording_info *info)
{
	struct command_edit edit = correct_all(info);
	SCOPED(writer_deinit) struct writer fix = {0};
	put_text(&fix, "record branches:\n");
	put_edited_command(&fix, &info->command, &edit);
	if (!is_pgokit(&info->command)) {
		put_text(&fix, "\n`pgokit doctor` there says if the machine can. If not, as in "
			       "most virtual "
			       "machines:\n");
		put_software_command(&fix, &info->command);
	}
	put_text(&fix, "\nOr give convert --ip-samples, for a coarser profile from these samples.");
	return error_fix_from(error_new(FINDING_NO_BRANCH_STACKS,
					"%s has samples but no branch stacks%s", info->name,
					why_no_stacks(info, main_event(info))),
			      &fix);
}

static struct error *explain_aggregated(const struct recording_info *info)
{
	if (info->samples.all > 0)
		return error_fix(error_new(FINDING_NO_BRANCH_STACKS,
					   "%s counts plain samples, and no branches", info->name),
				 "give convert --ip-samples, for a coarser profile from these");
	return error_fix(error_new(FINDING_NO_SAMPLES,
				   "%s has no counts of the kind that is wanted", info->name),
			 "if it counts branches, leave out --ip-samples");
}

struct error *explain_lack_of_branches(const struct recording_info *info)
{
	if (info->is_aggregated || info->is_stored)
		return explain_aggregated(info);
	if (recording_busiest_event(info, BRANCHES_CALL_STACK))
		return advise(error_new(FINDING_CALL_STACK_LBR,
					"%s was recorded with --call-graph lbr, so its branch "
					"stacks hold open calls, not the branches taken",
					info->name),
			      info, "record with -b in place of --call-graph lbr");
	if (recording_busiest_event(info, BRANCHES_FILTERED))
		return advise(error_new(FINDING_BRANCH_FILTER,
					"%s holds only some kinds of branch, so the code that ran "
					"between them is unknown",
					info->name),
			      info, "record every kind, with -b or -j any");
	if (info->trace == TRACE_SPE)
		return error_fix(
			error_new(info->samples.all ? FINDING_NO_BRANCH_STACKS : FINDING_NO_SAMPLES,
				  "%s has no branches in its Arm SPE data", info->name),
			"record with -e arm_spe/branch_filter=1/, while the program is busy%s",
			info->samples.all ? "; or give convert --ip-samples" : "");
	if (info->trace != TRACE_NONE)
		return explain_trace(info);
	if (info->samples.all == 0)
		return advise(error_new(FINDING_NO_SAMPLES, "%s has no samples", info->name), info,
			      "record for longer, while the program is busy");
	return explain_lack_of_stacks(info);
}

struct error *explain_lack_of_process(const struct recording_info *info, const number_vec *pids)
{
	if (pids->count == 0 || info->samples.of_other_processes < info->samples.all)
		return NULL;
	return error_fix(error_new(FINDING_BINARY_NOT_SAMPLED,
				   "%s has no samples of process %" PRIu64 "%s", info->name,
				   pids->items[0], pids->count > 1 ? ", nor of the others" : ""),
			 "check --pid, or leave it out");
}

struct error *explain_useless_recording(const struct recording_info *info,
					const struct recording_options *options)
{
	if ((info->needs_branches ? info->samples.with_branches : info->samples.all) == 0)
		return explain_lack_of_branches(info);
	TRY(explain_lack_of_event(info, options->event));
	return explain_lack_of_process(info, &options->pids);
}

struct error *missed_time_finding(uint64_t samples, uint64_t missed, uint64_t period)
{
	double share = percent(missed, saturating_add(samples, missed));
	if (share < harmful_missed_time || missed < FEW_MISSED_SAMPLES)
		return NULL;
	char time[64] = "";
	if (period)
		(void)snprintf(time, sizeof(time), " (%.2f s)",
			       (double)missed * (double)period / NANOSECONDS_PER_SECOND);
	return error_new(FINDING_MISSED_TIME,
			 "the recorder missed %.0f%% of the program's user time%s, so code "
			 "that ran then counts too little",
			 share, time);
}

static struct error *warn_of_missed_time(const struct recording_info *info, uint64_t missed,
					 uint64_t period, struct warnings *warnings)
{
	struct error *finding = missed_time_finding(info->samples.all, missed, period);
	if (!finding)
		return NULL;
	return warn(warnings,
		    error_fix(error_at(finding, "%s", info->name),
			      "record again where perf_event_open is allowed, with a busy "
			      "program and a lower -F; `pgokit record` says which is wanted"));
}

static struct error *warn_of_gaps(const struct recording_info *info, struct warnings *warnings)
{
	if (is_from_software_recorder(info))
		return warn_of_missed_time(info, lost_samples(info), event_period(main_event(info)),
					   warnings);
	const struct sample_stats *samples = &info->samples;
	TRY(warn_of_missed_time(info, samples->missed, 0, warnings));
	double share =
		percent(lost_samples(info), saturating_add(samples->all, lost_samples(info)));
	if (lost_samples(info))
		TRY(warn(warnings,
			 advise(note_if(share < harmful_loss,
					error_new(FINDING_LOST_SAMPLES,
						  "%s: %" PRIu64
						  " samples (%.1f%%) were lost, which "
						  "happens most when the program is busiest",
						  info->name, lost_samples(info), share)),
				info,
				"use a faster disk, a larger buffer (-m, which takes root or a "
				"higher kernel.perf_event_mlock_kb), or a lower rate")));
	if (samples->throttles == 0)
		return NULL;
	return warn(warnings,
		    advise(note_if(!has_share(info, samples->throttles, harmful_throttling),
				   error_new(FINDING_THROTTLED,
					     "%s: the kernel paused the sampling %" PRIu64
					     " time%s in %" PRIu64 " samples, as it took too long",
					     info->name, samples->throttles,
					     plural(samples->throttles), samples->all)),
			   info, "sample less often, and for longer"));
}

static struct error *warn_of_period(const struct recording_info *info, struct warnings *warnings)
{
	uint64_t period = fixed_period(info);
	if (!is_tiny(period) && !is_round(period))
		return NULL;
	struct error *finding = error_new(
		FINDING_PERIOD, "%s has a period of %" PRIu64 ", %s", info->name, period,
		is_tiny(period) ? "so short that sampling disturbs what it measures"
				: "a round number, which can keep step with a loop and always "
				  "hit the same part of it");
	return warn(warnings,
		    advise(note_if(!is_tiny(period), finding), info, "use a large prime number"));
}

static struct error *warn_of_spe(const struct recording_info *info, struct warnings *warnings)
{
	const struct sample_stats *samples = &info->samples;
	if (samples->of_guessed_processes > 0)
		TRY(warn(warnings,
			 error_fix(error_new(FINDING_AMBIGUOUS_PROCESS,
					     "%s: %.1f%% of the SPE samples have neither a thread "
					     "nor a time, and may be credited to the wrong process",
					     info->name,
					     percent(samples->of_guessed_processes, samples->all)),
				   "record with -e arm_spe/ts_enable=1/, or with --per-thread")));
	if (info->trace != TRACE_SPE || samples->full_trace_buffers == 0)
		return NULL;
	return warn(warnings,
		    error_fix(error_new(FINDING_LOST_SAMPLES,
					"%s: sampling stopped %" PRIu64
					" time%s, as an SPE buffer was full",
					info->name, samples->full_trace_buffers,
					plural(samples->full_trace_buffers)),
			      "use a longer period (-c) or, as root, a larger buffer (-m ,16M)"));
}

static struct error *warn_of_deferred_chains(const struct recording_info *info,
					     struct warnings *warnings)
{
	uint64_t count = info->samples.without_deferred_chain;
	if (count == 0)
		return NULL;
	return warn(
		warnings,
		error_fix(note_if(!has_share(info, count, harmful_loss),
				  error_new(FINDING_DEFERRED_CHAINS,
					    "%s: %" PRIu64
					    " samples (%.1f%%) lack the deferred part of their "
					    "call chain, and have no callers in the program",
					    info->name, count, percent(count, info->samples.all))),
			  "record with --call-graph fp, without defer"));
}

struct error *warn_of_mistakes(const struct recording_info *info, struct warnings *warnings)
{
	const struct sample_stats *samples = &info->samples;
	TRY(warn_of_gaps(info, warnings));
	TRY(warn_of_period(info, warnings));
	TRY(warn_of_spe(info, warnings));
	TRY(warn_of_deferred_chains(info, warnings));
	if (has_share(info, samples->idle, mostly_idle))
		TRY(warn(warnings,
			 advise(error_new(FINDING_MOSTLY_IDLE,
					  "%s: %.1f%% of the samples are of idle processors",
					  info->name, percent(samples->idle, samples->all)),
				info, "put the program under load, and record only it")));
	if (!has_share(info, samples->unmapped, much_unmapped))
		return NULL;
	return warn(warnings,
		    advise(error_new(FINDING_UNMAPPED,
				     "%s: %.1f%% of the samples are at addresses where it knows of "
				     "no file",
				     info->name, percent(samples->unmapped, samples->all)),
			   info,
			   "let perf list every process's mappings, as root if they are others'"));
}

static bool can_sample_more_often(const struct recording_info *info,
				  const struct command_edit *faster)
{
	return !lost_samples(info) && !info->samples.throttles && !is_tiny(fixed_period(info)) &&
	       (faster->period ? faster->period >= SHORTEST_ADVISED_PERIOD
			       : faster->frequency <= HIGHEST_ADVISED_FREQUENCY);
}

struct error *advise_more_samples(struct error *finding, const struct recording_info *info,
				  double factor)
{
	const struct perf_event *event = main_event(info);
	if (event && !is_decoded_trace(info, event)) {
		struct command_edit faster = correct_all(info);
		edit_rate(&faster, event, factor);
		if (can_sample_more_often(info, &faster))
			return advise_edit(
				finding, info,
				"record for longer, convert several recordings together, "
				"or sample more often",
				&faster);
	}
	return error_fix(finding,
			 "record about %.0f times as long, or convert that many recordings "
			 "together",
			 factor);
}
