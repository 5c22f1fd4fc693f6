#include "convert/recordings.h"

#include "advice/events.h"
#include "advice/explain.h"
#include "advice/mistakes.h"
#include "convert/formats.h"

struct error *recordings_init(struct recordings *run, const struct convert_options *options,
			      const char *format, struct convert_report *report)
{
	*run = (struct recordings){
		.options = options, .report = report, .follows_every_file = options->all};
	phases_start(&report->phases);
	TRY(find_format(format, &run->format));
	run->debug = options->original ? (struct debug_paths){.folder = options->debug.folder}
				       : options->debug;
	run->binaries = (struct sampled_binaries){
		.search = {.symfs = options->symfs, .debug = &run->debug},
		.parts = options->original ? WITH_SYMBOLS : needed_parts(run),
		.warnings = converts_many(options) ? NULL : &report->warnings,
		.unwinds = run->format->unwinds && !options->contexts.ignore_chains,
		.keeps_frame_edges = run->format->wants_stacks,
		.chain_depth = options->contexts.chain_depth,
	};
	if (options->all && !makes_counts(options))
		sampled_binaries_seek_all(&run->binaries);
	return NULL;
}

/* Of several recordings, those of incidents count only if the target has no others. */
static struct error *drop_incidents(struct reading *reading, struct recording_target *target,
				    struct target_counts *counter)
{
	if (target->samples == 0 || target->is_of_incidents == reading->info->is_of_incidents)
		return NULL;
	uint64_t *samples = target->is_of_incidents ? &target->samples : &counter->samples,
		 count = *samples;
	counts_destroy(target->is_of_incidents ? &target->counts : &counter->counts);
	*samples = 0;
	return warn(
		reading->warnings,
		error_fix(
			error_new(
				FINDING_UNLIKE_EVENTS,
				"%" PRIu64
				" samples of %s are left out: they are of an event such as a miss "
				"or a fault, and other recordings tell how often its code ran",
				count, target->path),
			"convert each event's recordings on their own"));
}

static struct error *credit_target(struct reading *reading, struct recording_target *target)
{
	struct target_counts *counter = counts_of_target(&reading->counter, target);
	TRY_ALLOC(counter);
	if (counter->samples == 0 && !target->was_sought)
		return warn(&target->why_empty, explain_empty_recording(reading, target));
	TRY(warn_of_other_builds(reading, target, counter->samples));
	if (counter->samples > 0)
		TRY(drop_incidents(reading, target, counter));
	if (counter->samples == 0)
		return NULL;
	enum measure unit =
		reading->info->is_stored ? counter->stored_period_unit : reading->info->period_unit;
	target->period_unit = target->samples ? common_measure(target->period_unit, unit) : unit;
	target->is_of_incidents = reading->info->is_of_incidents;
	add_to(&target->samples, counter->samples);
	target->has_aggregated |= reading->info->is_aggregated;
	TRY(warn_of_doubtful_matches(reading, target));
	return counts_absorb(&target->counts, &counter->counts);
}

struct error *recording_credit(struct reading *reading, struct recording_totals *totals)
{
	TRY(warn_of_events(reading->info, reading->options->event, reading->warnings));
	TRY(warn_of_mistakes(reading->info, reading->warnings));
	add_to(&totals->samples, reading->info->samples.all);
	totals->branch_entries += reading->branch_entries;
	totals->nanoseconds_in_order += reading->nanoseconds_in_order;
	vec_each(target, &reading->options->targets->list)
		TRY(credit_target(reading, *target));
	return NULL;
}

static struct error *add_event_names(struct recordings *run, const struct recording_info *info)
{
	vec_each(event, &info->events.list)
		if (event_is_used(event))
			TRY_ALLOC(texts_insert(
				&run->event_names,
				intern(&run->texts, recording_event_name(info, event))));
	for (size_t i = 0; info->is_stored && i < info->event_names.count; i++)
		TRY_ALLOC(texts_insert(&run->event_names,
				       intern(&run->texts, info->event_names.items[i])));
	return NULL;
}

/* For --all, after each recording: tells of the samples that no binary will get. */
static struct error *warn_of_unused_samples(const struct recordings *run,
					    const struct reading *reading)
{
	struct error *useless = explain_useless_recording(&run->info, reading->options);
	if (!useless)
		return warn_of_missing_binaries(&run->info, reading->warnings);
	return run->inputs.paths.count > 1 ? warn(reading->warnings, useless) : useless;
}

static struct error *take_recording(void *self, struct reading *reading, UNUSED size_t index)
{
	struct recordings *run = self;
	TRY(recording_credit(reading, &run->report->totals));
	TRY(add_event_names(run, &run->info));
	return run->options->all ? warn_of_unused_samples(run, reading) : NULL;
}

static struct error *read_each(struct recordings *run)
{
	const struct convert_options *options = run->options;
	const struct format *format = run->format;
	struct recording_options how = {
		.targets = &run->binaries.targets,
		.ignore_build_id = options->ignore_build_id,
		.pids = options->pids,
		.event = options->event,
		.follows_every_file = run->follows_every_file,
		.use = options->ip_samples    ? USE_POINTS
		       : format->wants_stacks ? USE_EITHER
					      : USE_BRANCHES,
		.wants_chains = !options->contexts.ignore_chains &&
				(format->wants_stacks || (format->unwinds && !options->ip_samples)),
		.callers_of_points = format->wants_stacks && !options->contexts.ignore_chains
					     ? options->contexts.chain_depth
					     : 0,
		.text_base = options->text_base,
		.progress = options->progress,
		.observer = options->observer,
	};
	return read_each_recording(&run->inputs, &how,
				   (struct recording_visitor){run, take_recording,
							      &run->report->warnings, &run->info});
}

struct error *recordings_read(struct recordings *run)
{
	TRY(recording_inputs_find(&run->inputs, run->options));
	TRY(read_each(run));
	bool reads_again = sampled_binaries_lost_chains(&run->binaries);
	for (size_t i = 0; i < run->options->recording_count && reads_again; i++)
		reads_again = can_be_read_again(run->options->recordings[i]);
	if (reads_again) {
		TRY(sampled_binaries_settle(&run->binaries, true));
		run->report->totals = (struct recording_totals){0};
		warnings_deinit(&run->report->warnings);
		TRY(read_each(run));
	}
	TRY(sampled_binaries_settle(&run->binaries, false));
	phases_end(&run->report->phases, "read recordings");
	return NULL;
}

void recordings_deinit(struct recordings *run)
{
	run->report->info = run->info;
	sampled_binaries_deinit(&run->binaries);
	recording_inputs_deinit(&run->inputs);
	vec_deinit(&run->event_names);
	string_pool_deinit(&run->texts);
}
