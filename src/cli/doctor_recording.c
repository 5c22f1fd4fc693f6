/* The report of `doctor RECORDING`. */
#include "advice/command_line.h"
#include "cli/diagnosis.h"
#include "cli/table.h"
#include "cli/terminal.h"
#include "doctor/recording.h"
#include "profile/density.h"

#include <stdio.h>

/* --json lists them all. */
enum { EVENTS_SHOWN = 3, FILES_SHOWN = 4 };

static void put_branch_filter(struct writer *out, const struct perf_event *event)
{
	/* By bit, as `perf record -j` spells them. */
	static const char *const names[] = {"u",       "k",	   "hv",       "any",	"any_call",
					    "any_ret", "ind_call", "abort_tx", "in_tx", "no_tx",
					    "cond",    "stack",	   "ind_jmp",  "call"};
	const char *separator = "";
	for (size_t bit = 0; bit < ARRAY_SIZE(names) && event->branch_mode != BRANCHES_NONE; bit++)
		if (event->attr.branch_sample_type >> bit & 1) {
			put_format(out, "%s%s", separator, names[bit]);
			separator = ",";
		}
}

static struct error *print_event(const struct recording_info *info, const struct perf_event *event)
{
	if (info->is_text)
		return print_fact("event", "%s; %s samples", recording_event_name(info, event),
				  with_commas(event->samples).text);
	SCOPED(writer_deinit) struct writer text = {0};
	put_format(&text, event->attr.freq ? "%s, %s a second" : "%s, every %s",
		   recording_event_name(info, event), with_commas(event->attr.sample_period).text);
	if (!event->attr.freq && is_clock_event(event))
		put_text(&text, " ns");
	if (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
		put_text(&text, "; call chains");
	if (event->branch_mode != BRANCHES_NONE) {
		put_format(&text, "; up to %" PRIu64 " branches", info->samples.branch_depth);
		size_t length = text.buffer.count;
		put_text(&text, ", filter ");
		size_t empty = text.buffer.count;
		put_branch_filter(&text, event);
		if (text.buffer.count == empty)
			text.buffer.count = length;
	}
	if (info->events.list.count > 1)
		put_format(&text, "; %s samples", with_commas(event->samples).text);
	return print_fact("event", "%s", writer_text(&text));
}

static double duration(const struct recording_info *info)
{
	return (double)(info->samples.last_time - info->samples.first_time) / 1e9;
}

static struct error *print_origin(const struct recording_info *info)
{
	TRY(print_text(info->name));
	printf(info->is_aggregated || info->is_stored ? ": aggregated counts\n"
	       : info->is_text			      ? ": the text of perf script\n"
						      : "\n");
	SCOPED(writer_deinit) struct writer text = {0};
	put_command(&text, &info->command);
	if (info->command.count)
		TRY(print_fact("command", "%s", writer_text(&text)));

	const char *const parts[] = {info->cpu, info->architecture, info->perf_version};
	text.buffer.count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (parts[i] && *parts[i])
			put_format(&text, "%s%s%s", text.buffer.count ? "; " : "",
				   i == 2 ? "perf " : "", parts[i]);
	if (text.buffer.count)
		TRY(print_fact("machine", "%s", writer_text(&text)));
	if (info->trace != TRACE_NONE)
		TRY(print_fact("trace", "%s", trace_name(info->trace)));

	size_t shown = 0;
	vec_each(event, &info->events.list)
		if ((event->samples > 0 || info->samples.all == 0) && shown++ < EVENTS_SHOWN)
			TRY(print_event(info, event));
	if (shown > EVENTS_SHOWN)
		TRY(print_fact("", "and %zu more", shown - EVENTS_SHOWN));
	return duration(info) >= 0.001 ? print_fact("length", "%.3f s", duration(info)) : NULL;
}

static struct error *print_files(const struct recording_info *info)
{
	if (!info->follows_every_file || info->files.count == 0)
		return NULL;
	printf("Where the samples fell\n");
	size_t others = 0;
	uint64_t other_samples = 0;
	vec_each(file, &info->files) {
		if (file - info->files.items >= FILES_SHOWN && !file->is_target) {
			others++;
			other_samples += file->samples;
			continue;
		}
		printf("  %5.1f%%  ", percent(file->samples, info->samples.all));
		TRY(print_text(file->path));
		if (file->build_id.size)
			printf("  %s", build_id_text(&file->build_id).text);
		putchar('\n');
	}
	if (others)
		printf("  %5.1f%%  %zu other%s\n", percent(other_samples, info->samples.all),
		       others, plural(others));
	return NULL;
}

static const char *summarised_sites(const struct convert_report *report)
{
	if (!report->sufficiency.has_density)
		return report->is_plain ? "places" : "branches";
	return report->decoded_probes.whole ? "probes" : "lines";
}

static struct error *print_report(const struct recording_report *result)
{
	const struct convert_report *report = &result->trial;
	TRY(print_origin(&report->info));
	TRY(print_files(&report->info));

	printf("What can be used\n");
	for (size_t i = 0; i < result->stage_count; i++) {
		struct share passed = result->stages[i].passed;
		printf("  %5.1f%%  %s %s %s\n", percent(passed.part, passed.whole),
		       with_commas(passed.part).text, result->stages[i].unit,
		       result->stages[i].label);
	}

	const struct sufficiency *sufficiency = &report->sufficiency;
	if (!sufficiency->is_measured)
		return NULL;
	printf("Is it enough?\n");
	TRY(print_fact("stability", "%.1f%% overlap between two halves; %d%% is enough",
		       sufficiency->stability, WANTED_STABILITY));
	if (sufficiency->has_density)
		TRY(print_fact("density", "%.1f in %s functions; %d is enough",
			       shown_density(sufficiency->density),
			       with_commas(report->functions).text, WANTED_DENSITY));
	else if (!result->has_binary)
		TRY(print_fact("density", "needs the binary (-b), as do the checks of its code"));
	return print_concentration(&sufficiency->summary, summarised_sites(report));
}

static void put_event(struct json *json, const struct recording_info *info,
		      const struct perf_event *event)
{
	SCOPED(writer_deinit) struct writer filter = {0};
	put_branch_filter(&filter, event);
	json_open_object(json, NULL);
	json_text(json, "name", recording_event_name(info, event));
	json_count(json, event->attr.freq ? "frequency" : "period", event->attr.sample_period);
	json_text(json, "branch_filter",
		  event->branch_mode == BRANCHES_NONE ? NULL : writer_text(&filter));
	json_bool(json, "call_chains", event->attr.sample_type & PERF_SAMPLE_CALLCHAIN);
	json_count(json, "samples", event->samples);
	json_bool(json, "used", event_is_used(event));
	json_close_object(json);
}

static void put_recording_info(struct json *json, const struct recording_info *info)
{
	json_open_array(json, "command");
	vec_each(word, &info->command)
		json_text(json, NULL, *word);
	json_close_array(json);
	json_text(json, "cpu", info->cpu);
	json_text(json, "architecture", info->architecture);
	json_text(json, "perf_version", info->perf_version);
	json_text(json, "trace", trace_name(info->trace));
	json_number(json, "seconds", duration(info));
	json_count(json, "branch_depth", info->samples.branch_depth);

	json_open_array(json, "events");
	vec_each(event, &info->events.list)
		put_event(json, info, event);
	json_close_array(json);

	json_open_array(json, "binaries");
	vec_each(file, &info->files) {
		json_open_object(json, NULL);
		json_text(json, "path", file->path);
		json_text(json, "build_id",
			  file->build_id.size ? build_id_text(&file->build_id).text : NULL);
		if (info->follows_every_file) {
			json_count(json, "samples", file->samples);
			json_number(json, "share", percent(file->samples, info->samples.all));
		}
		json_close_object(json);
	}
	json_close_array(json);
}

static void put_report(struct json *json, const struct recording_report *result)
{
	const struct convert_report *report = &result->trial;
	json_count(json, "samples", report->info.samples.all);
	json_count(json, "branch_entries", report->totals.branch_entries);
	put_recording_info(json, &report->info);

	json_open_array(json, "funnel");
	for (size_t i = 0; i < result->stage_count; i++) {
		json_open_object(json, NULL);
		json_text(json, "stage", result->stages[i].key);
		json_text(json, "unit", result->stages[i].unit);
		json_count(json, "count", result->stages[i].passed.part);
		json_count(json, "of", result->stages[i].passed.whole);
		json_close_object(json);
	}
	json_close_array(json);

	const struct sufficiency *sufficiency = &report->sufficiency;
	if (!sufficiency->is_measured)
		return;
	json_number(json, "stability", sufficiency->stability);
	if (sufficiency->has_density) {
		json_number(json, "density", sufficiency->density);
		json_count(json, "functions", report->functions);
	}
	json_number(json, "samples_factor", needed_for_all(sufficiency));
	json_number(json, "samples_factor_for_stability", needed_for_stability(sufficiency));
	json_summary(json, &sufficiency->summary);
}

struct error *diagnose_recording(const struct doctor_request *request, struct json *json,
				 struct warnings *findings)
{
	struct progress_bar bar = {0};
	struct convert_options options = request->trial;
	options.binaries = &request->binary;
	options.binary_count = request->binary != NULL;
	options.recordings = &request->path;
	options.recording_count = 1;
	options.progress = progress_bar_update;
	options.observer = &bar;
	struct recording_report report = {0};
	struct error *error = examine_recording(&options, &report);
	progress_bar_clear(&bar);
	*findings = report.trial.warnings;
	report.trial.warnings = (struct warnings){0};

	struct error *failure = NULL;
	if (json)
		put_report(json, &report);
	else if (recording_has_content(&report.trial.info))
		failure = print_report(&report);
	convert_report_deinit(&report.trial);
	if (!failure)
		return error;
	error_destroy(error);
	return failure;
}
