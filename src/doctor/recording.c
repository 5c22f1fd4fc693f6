#include "doctor/recording.h"

#include "base/workers.h"
#include "convert/counts/reduce.h"
#include "convert/formats.h"
#include "convert/job.h"
#include "convert/needs.h"

static struct error *examine_without_binary(struct recordings *run)
{
	TRY(sampled_binaries_add(&run->binaries, NULL));
	TRY(recordings_read(run));
	SCOPED(job_end) struct job job = job_start(run, 0, run->report);
	TRY(job_check_samples(&job));
	return warn_of_too_few_samples(&job.conversion.sufficiency, &run->info,
				       &run->report->warnings);
}

/* Without a format, the trial is for LLVM if the binary allows that, and else for BOLT. */
static struct error *choose_format(struct job *job)
{
	struct conversion *conversion = &job->conversion;
	bool is_for_any = !conversion->options->format;
	TRY(job_open(job));
	if (is_for_any && conversion->image->is_rewritten) {
		job->binary->target.unwinder = (struct chain_sink){0};
		TRY(find_format("bolt", &conversion->format));
	}
	if (is_for_any || conversion->format->is_post_link)
		TRY(note_lack_of_relocations(conversion));
	struct error *lack = check_needs(conversion);
	if (!lack)
		return NULL;
	bool suits_bolt = is_for_any && conversion->image->symbol_file;
	TRY(conversion_warn(conversion,
			    with_severity(suits_bolt ? SEVERITY_WARNING : SEVERITY_ERROR, lack)));
	job->binary->target.unwinder = (struct chain_sink){0};
	return find_format(suits_bolt ? "bolt" : "bolt-preagg", &conversion->format);
}

/* Goes on where `convert` would stop, so that one report has all that is wrong. */
static struct error *run_trial(const struct convert_options *options,
			       struct recording_report *report)
{
	SCOPED(workers_restore) size_t former = workers_limit(options->workers);
	SCOPED(recordings_deinit) struct recordings run;
	TRY(recordings_init(&run, options, options->format ? options->format : "llvm",
			    &report->trial));
	run.follows_every_file = true;
	if (makes_counts(options))
		return reduce_recordings(&run, "/dev/null");
	if (options->binary_count == 0)
		return examine_without_binary(&run);
	struct error *error = sampled_binaries_add(&run.binaries, options->binaries[0]);
	/* The recording can still be judged, for another converter. */
	if (error && error->id == FINDING_UNSUPPORTED_ARCHITECTURE) {
		sampled_binaries_deinit(&run.binaries);
		TRY(warn(&report->trial.warnings, error));
		return examine_without_binary(&run);
	}
	TRY(error);

	report->has_binary = true;
	SCOPED(job_end) struct job job = job_start(&run, 0, &report->trial);
	TRY(choose_format(&job));
	TRY(recordings_read(&run));
	TRY(job_check_samples(&job));
	return job_make_profile(&job, NULL);
}

static void list_stages(struct recording_report *result)
{
	const struct convert_report *report = &result->trial;
	const struct sample_stats *samples = &report->info.samples;
	bool is_plain =
		report->is_plain || (!report->info.needs_branches && !samples->with_branches);
	uint64_t all = samples->all,
		 mapped = is_plain ? all - samples->unmapped
				   : samples->with_branches - samples->unmapped_with_branches;
	const struct stage known[MAX_STAGES] = {
		{"read", "read", "samples", {all, all}},
		{"with_branches",
		 "with branches",
		 "samples",
		 {samples->with_branches, is_plain ? 0 : all}},
		{"mapped", "mapped", "samples", {mapped, report->info.is_text ? 0 : all}},
		{"in_binary",
		 "in this binary",
		 "samples",
		 {report->samples_in_binary, result->has_binary ? all : 0}},
		{"on_branch_instructions", "on real branch instructions", "branches",
		 report->real_branches},
		{"with_source", "with a source line or probe", "stretches", report->placed_ranges},
	};
	for (size_t i = 0; i < MAX_STAGES; i++) {
		if (i > 0 && known[i].passed.whole == 0)
			continue;
		result->stages[result->stage_count++] = known[i];
		if (known[i].passed.part == 0)
			break;
	}
}

struct error *examine_recording(const struct convert_options *options,
				struct recording_report *report)
{
	struct error *error = with_remedy(run_trial(options, report));
	const struct recording_info *info = &report->trial.info;
	if (error_is_damage(error) && info->is_text && !recording_has_content(info))
		error->id = FINDING_NOT_A_RECORDING;
	list_stages(report);
	return error;
}
