#include "base/workers.h"
#include "convert/many.h"
#include "convert/reduce.h"

static struct error *check_folder_options(const struct convert_options *options)
{
	if (options->debug.file || options->debug.package)
		return error_fix(
			error_new(FINDING_USAGE, "--debug-file and --dwp are for one binary"),
			"put debug files below --debug-dir, and each .dwp beside its binary");
	if (options->symfs && !is_folder(options->symfs))
		return error_fix(
			error_new(FINDING_USAGE, "--symfs %s is not a folder", options->symfs),
			"name the folder that has the binaries");
	return strcmp(options->output, "-") != 0
		       ? NULL
		       : error_fix(error_new(FINDING_USAGE,
					     "several profiles cannot go to standard output"),
				   "name a folder with -o");
}

static struct error *check_options(const struct convert_options *options)
{
	if (converts_many(options))
		return check_folder_options(options);
	const char *inputs[] = {options->debug.file, options->debug.package};
	for (size_t i = 0; i < options->binary_count; i++)
		TRY(writer_check_is_not_input(options->output, options->binaries[i]));
	for (size_t i = 0; i < ARRAY_SIZE(inputs); i++)
		TRY(writer_check_is_not_input(options->output, inputs[i]));
	for (size_t i = 0; i < options->recording_count; i++)
		TRY(writer_check_is_not_input(options->output, options->recordings[i]));
	return NULL;
}

static struct error *run(struct jobs *jobs)
{
	const struct convert_options *options = jobs->pattern.options;
	TRY(check_options(options));
	if (makes_counts(options))
		return reduce_recordings(&jobs->pattern);
	for (size_t i = 0; i < options->binary_count; i++)
		TRY(jobs_add(jobs, options->binaries[i]));
	TRY(jobs_read_recordings(jobs));
	if (converts_many(options))
		return make_profiles(jobs);

	struct job *job = jobs->list.items[0];
	TRY(job_check_samples(job));
	/* Not before: a wrong binary is the better thing to be told. */
	TRY(job_check_binary(job));
	return job_make_profile(job);
}

static struct error *run_without_binary(struct jobs *jobs)
{
	struct convert_report *report = jobs->pattern.report;
	TRY(jobs_add(jobs, NULL));
	TRY(jobs_read_recordings(jobs));
	TRY(job_check_samples(jobs->list.items[0]));
	return warn_of_too_few_samples(&report->sufficiency, &report->info, &report->warnings);
}

/* Without a format, the trial is for LLVM if the binary allows that, and else for BOLT. */
static struct error *check_binary_for_trial(struct job *job)
{
	struct conversion *conversion = &job->conversion;
	bool is_for_any = !conversion->options->format;
	if (is_for_any || job->format->is_for_bolt)
		TRY(note_lack_of_relocations(conversion));
	struct error *lack = check_needs(conversion, job->format->needs);
	if (!lack)
		return NULL;
	bool suits_bolt = is_for_any && conversion->symbol_file;
	TRY(warn(&conversion->report->warnings,
		 with_severity(suits_bolt ? SEVERITY_WARNING : SEVERITY_ERROR, lack)));
	job->target.unwinder = NULL;
	return find_format(suits_bolt ? "bolt" : "bolt-preagg", &job->format);
}

/* Goes on where `run` would stop, so that one report has all that is wrong. */
static struct error *run_trial(struct jobs *jobs)
{
	const struct convert_options *options = jobs->pattern.options;
	struct convert_report *report = jobs->pattern.report;
	if (makes_counts(options))
		return reduce_recordings(&jobs->pattern);
	if (options->binary_count == 0)
		return run_without_binary(jobs);
	struct error *error = jobs_add(jobs, options->binaries[0]);
	/* The recording can still be judged, for another converter. */
	if (error && error->id == FINDING_UNSUPPORTED_ARCHITECTURE) {
		jobs_deinit(jobs);
		TRY(warn(&report->warnings, error));
		return run_without_binary(jobs);
	}
	TRY(error);

	struct job *job = jobs->list.items[0];
	report->has_binary = true;
	TRY(check_binary_for_trial(job));
	TRY(jobs_read_recordings(jobs));
	TRY(job_check_samples(job));
	return job_make_profile(job);
}

static struct error *start(const struct convert_options *options, const char *format, bool is_trial,
			   struct convert_report *report)
{
	SCOPED(jobs_deinit)
	struct jobs jobs = {.pattern = {
				    .options = options,
				    .report = report,
				    .info = &report->info,
				    .event_names = &jobs.event_names,
				    .output = is_trial ? "/dev/null" : options->output,
				    .is_trial = is_trial,
				    .workers = options->workers ? MIN(options->workers, MAX_WORKERS)
								: workers_available(),
			    }};
	TRY(find_format(format, &jobs.format));
	phases_start(&report->phases);
	return with_remedy(is_trial ? run_trial(&jobs) : run(&jobs));
}

struct error *convert(const struct convert_options *options, struct convert_report *report)
{
	return start(options, options->format, false, report);
}

struct error *examine_recording(const struct convert_options *options,
				struct convert_report *report)
{
	const char *format = options->format ? options->format : "llvm";
	struct error *error = start(options, format, true, report);
	if (error_is_damage(error) && report->info.is_text && !recording_has_content(&report->info))
		error->id = FINDING_NOT_A_RECORDING;
	return error;
}

void convert_report_deinit(struct convert_report *report)
{
	vec_each(each, &report->binaries) {
		free((*each)->binary);
		free((*each)->output);
		error_destroy((*each)->error);
		convert_report_deinit(&(*each)->report);
		free(*each);
	}
	vec_deinit(&report->binaries);
	recording_info_deinit(&report->info);
	warnings_deinit(&report->warnings);
}
