#include "convert/job.h"

#include "convert/needs.h"
#include "flow/original.h"
#include "flow/translate.h"
#include "flow/weigh.h"

#include <stdio.h>

/* A percentage of a binary's samples. */
static const double unused_worth_a_note = 1;
/* Percentages of its branches. Hardware misreports a few in a thousand. */
static const double mismatch_worth_a_warning = 1, mismatch_of_wrong_binary = 10;

struct job job_start(struct recordings *run, size_t index, struct convert_report *report)
{
	struct sampled_binary *binary = binary_of(run->binaries.targets.list.items[index]);
	return (struct job){
		binary,
		{.options = run->options,
		 .format = run->format,
		 .image = &binary->image,
		 .info = &run->info,
		 .event_names = &run->event_names,
		 .report = report},
		.original = {.paths = run->options->debug, .warnings = &report->warnings},
		.parts = needed_parts(run)};
}

/* For pprof, samples with and without branches are both counted. They are in different units. */
static struct error *prefer_branches(struct job *job)
{
	struct recording_target *target = &job->binary->target;
	if (counts_size(target->counts).traces == 0)
		return NULL;
	uint64_t plain = counts_drop_points(target->counts), all = target->samples;
	target->samples -= MIN(plain, all);
	if (percent(plain, all) < unused_worth_a_note)
		return NULL;
	return warn(&job->conversion.report->warnings,
		    error_fix(note_if(plain <= target->samples,
				      error_new(FINDING_PLAIN_SAMPLES,
						"%.1f%% of the samples of %s have no branches, and "
						"are left out since others have",
						percent(plain, all), target->path)),
			      "to count where each sample fell instead, add --ip-samples"));
}

/* A recording with nothing for the binary is an error only if all are so. */
struct error *job_check_samples(struct job *job)
{
	struct recording_target *target = &job->binary->target;
	struct convert_report *report = job->conversion.report;
	bool all_empty = target->samples == 0;
	TRY(prefer_branches(job));
	report->samples_in_binary = target->samples;
	for (size_t i = all_empty; i < target->why_empty.list.count; i++)
		TRY(warn(&report->warnings, take_error(&target->why_empty.list.items[i])));
	if (all_empty && target->why_empty.list.count)
		return take_error(target->why_empty.list.items);
	report->is_plain = counts_size(target->counts).points > 0;
	job->conversion.counts.period_unit = target->period_unit;
	return target->has_aggregated ? NULL
				      : sufficiency_measure(&job->conversion.sufficiency,
							    target->counts, target->samples);
}

struct error *job_open(struct job *job)
{
	struct conversion *conversion = &job->conversion;
	const char *original = conversion->options->original;
	TRY(sampled_binary_open(job->binary));
	if (conversion->image == &job->original)
		return NULL;
	TRY(check_rewriting(conversion));
	if (!original)
		return NULL;
	conversion->image = &job->original;
	TRY(image_open(&job->original, original, job->parts | WITH_SYMBOLS));
	TRY(check_has_symbols(conversion));
	return check_is_original(&job->binary->image, &job->original);
}

struct error *job_check_binary(struct job *job)
{
	TRY(job_open(job));
	TRY(check_needs(&job->conversion));
	return job->conversion.format->is_post_link ? note_lack_of_relocations(&job->conversion)
						    : NULL;
}

static struct error *judge_mismatch(const struct job *job)
{
	const struct conversion *conversion = &job->conversion;
	const struct recording_target *target = &job->binary->target;
	struct share fitting = conversion->counts.fitting;
	double mismatch = percent(fitting.whole - fitting.part, fitting.whole);
	if (mismatch < mismatch_worth_a_warning)
		return NULL;
	struct error *error =
		error_new(FINDING_CODE_MISMATCH, "%.1f%% of the %s in %s", mismatch,
			  conversion->counts.points.count ? "samples are not at instructions"
							  : "recorded branches are not branches",
			  target->path);
	/* Nothing vouches for the way in which we lay a module out. */
	bool is_known_build =
		!target->matched_by_name && target->kind != IMAGE_MODULE && !target->has_aggregated;
	if (!is_known_build && mismatch >= mismatch_of_wrong_binary)
		return error_fix(
			error,
			target->has_aggregated
				? "give the binary that was recorded; if the text counts from "
				  "another address than usual, name that with --text-base"
			: conversion->image->elf.is_module
				? "give the module that was recorded; if this is it, its code did "
				  "not start at the address in /proc/modules, and cannot be "
				  "converted"
				: "it is another build: give the binary that was recorded");
	return conversion_warn(
		conversion,
		error_fix(error, "they are left out; check that the file was not changed after "
				 "linking, and that the program does not patch its code"));
}

static struct error *note_plain_samples(const struct conversion *conversion)
{
	return conversion_warn(
		conversion,
		error_fix(note_new(FINDING_PLAIN_SAMPLES,
				   "plain samples show where %s spent time: "
				   "slow code looks frequent, and "
				   "branches, call counts and the targets of "
				   "indirect calls are unknown",
				   conversion->image->elf.path),
			  "for a better profile, record branches: `pgokit doctor` says how"));
}

static struct error *place(struct job *job)
{
	struct conversion *conversion = &job->conversion;
	struct convert_report *report = conversion->report;
	struct placed_counts *placed = &conversion->counts;
	struct counts_size size = counts_size(job->binary->target.counts);
	report->distinct_contexts = size.contexts;
	report->distinct_traces = size.traces + size.points;
	struct error *error =
		place_counts(placed, &job->binary->image, &job->binary->target.counts);
	memcpy(report->chains, placed->chains, sizeof(placed->chains));
	TRY(error);
	if (placed->points.count == 0)
		report->real_branches = placed->fitting;
	TRY(judge_mismatch(job));
	return conversion->image == &job->original
		       ? move_to_original(placed, &job->binary->image, &job->original)
		       : NULL;
}

static struct error *suit_format(struct conversion *conversion)
{
	const struct format *format = conversion->format;
	struct placed_counts *placed = &conversion->counts;
	struct image *image = conversion->image;
	if (placed->points.count > 0 && !format->wants_stacks)
		TRY(note_plain_samples(conversion));
	if (placed->points.count > 0 && !format->takes_points)
		TRY(points_to_traces(placed, image));
	if (!format->is_post_link)
		TRY(bypass_veneers(&placed->traces, &image->elf));
	if (format->parts)
		TRY(split_run_ons(&placed->traces, image));
	conversion->range_weight = total_range_weight(&placed->traces, &image->elf);
	return NULL;
}

struct outputs {
	struct writer first, second;
};

static void outputs_deinit(struct outputs *outputs)
{
	writer_deinit(&outputs->first);
	writer_deinit(&outputs->second);
}

static bool join(char **path, const char *start, const char *ending)
{
	if (asprintf(path, "%s%s", start, ending) < 0)
		*path = NULL;
	return *path;
}

static struct error *open_outputs(struct outputs *outputs, const struct conversion *conversion,
				  const char *output)
{
	const struct format *format = conversion->format;
	const char *second = conversion->options->second_output;
	if (!output || (!second && !format->second_extension))
		return writer_open(&outputs->first, output ?: "/dev/null");
	char **paths = conversion->report->outputs;
	TRY_ALLOC(join(&paths[0], output, second ? "" : format->extension) &&
		  join(&paths[1], second ?: output, second ? "" : format->second_extension));
	TRY(writer_open(&outputs->first, paths[0]));
	TRY(writer_open(&outputs->second, paths[1]));
	const struct writer *a = &outputs->first, *b = &outputs->second;
	return !a->path || !b->path || strcmp(a->path, b->path) != 0
		       ? NULL
		       : error_fix(error_new(FINDING_USAGE, "both files would be %s", paths[1]),
				   "give them different names");
}

static struct error *write_model(struct conversion *conversion, const struct profile *profile,
				 const char *name, const struct write_options *options,
				 bool is_trial, struct writer *out)
{
	const struct profile_format *format;
	TRY(profile_find_format(profile, name, &format));
	if (is_trial && format->holds_any_profile)
		return NULL;
	return format->write(profile->model, options, out, &conversion->report->warnings);
}

static struct error *put_profile(struct conversion *conversion, bool is_trial,
				 struct outputs *outputs)
{
	if (conversion->format->list_counts)
		return conversion->format->list_counts(conversion, &outputs->first);
	struct converted result = {.options.is_converted = true};
	struct error *error = conversion->format->make_profile(conversion, &result);
	SCOPED(profile_close) struct profile first = result.profile;
	SCOPED(profile_close) struct profile second = result.second;
	TRY(error);
	end_phase(conversion, "build profile");
	TRY(write_model(conversion, &first, result.format, &result.options, is_trial,
			&outputs->first));
	return second.model ? write_model(conversion, &second, NULL, &result.options, is_trial,
					  &outputs->second)
			    : NULL;
}

struct error *job_make_profile(struct job *job, const char *output)
{
	struct conversion *conversion = &job->conversion;
	TRY(job_open(job));
	TRY(place(job));
	bool is_plain = conversion->counts.points.count > 0;
	TRY(suit_format(conversion));
	end_phase(conversion, "check branches");

	SCOPED(outputs_deinit) struct outputs outputs = {0};
	TRY(open_outputs(&outputs, conversion, output));
	TRY(put_profile(conversion, !output, &outputs));
	/* Density is a measure of counted branches. */
	if (is_plain)
		conversion->sufficiency.density = 0;
	TRY(warn_of_too_few_samples(&conversion->sufficiency, conversion->info,
				    &conversion->report->warnings));
	/* So that a full disk replaces neither. */
	if (outputs.second.name)
		TRY(writer_flush(&outputs.second));
	TRY(writer_commit(&outputs.first));
	if (outputs.second.name)
		TRY(writer_commit(&outputs.second));
	end_phase(conversion, "write");
	return NULL;
}

void job_end(struct job *job)
{
	job->conversion.report->sufficiency = job->conversion.sufficiency;
	placed_counts_deinit(&job->conversion.counts);
	counts_destroy(&job->binary->target.counts);
	image_close(&job->binary->image);
	image_close(&job->original);
}
