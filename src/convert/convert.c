#include "base/lines.h"
#include "base/workers.h"
#include "convert/counts/reduce.h"
#include "convert/many.h"

static struct error *check_folder_options(const struct convert_options *options)
{
	if (options->original || options->second_output)
		return error_fix(error_new(FINDING_USAGE, "%s is for one binary",
					   options->original ? "--original" : "a second output"),
				 "convert each binary on its own");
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

static struct error *check_options(const struct convert_options *options,
				   const struct format *format)
{
	if (options->linker && !has_word("lld gold bfd", options->linker))
		return error_fix(error_new(FINDING_USAGE, "unknown linker '%s'", options->linker),
				 "choose one of lld, gold, bfd");
	if (converts_many(options))
		return check_folder_options(options);
	if (format->second_extension && !options->second_output)
		return strcmp(options->output, "-") != 0
			       ? NULL
			       : error_fix(error_new(FINDING_USAGE,
						     "two files cannot go to standard output"),
					   "give -o the start of their names, or name the second "
					   "with --ld-profile");
	const char *inputs[] = {options->debug.file, options->debug.package, options->original};
	for (size_t i = 0; i < options->binary_count; i++)
		TRY(writer_check_is_not_input(options->output, options->binaries[i]));
	for (size_t i = 0; i < ARRAY_SIZE(inputs); i++)
		TRY(writer_check_is_not_input(options->output, inputs[i]));
	for (size_t i = 0; i < options->recording_count; i++)
		TRY(writer_check_is_not_input(options->output, options->recordings[i]));
	return NULL;
}

static struct error *convert_all(struct recordings *run)
{
	const struct convert_options *options = run->options;
	TRY(check_options(options, run->format));
	if (makes_counts(options))
		return reduce_recordings(run, options->output);
	for (size_t i = 0; i < options->binary_count; i++)
		TRY(sampled_binaries_add(&run->binaries, options->binaries[i]));
	TRY(recordings_read(run));
	if (converts_many(options))
		return make_profiles(run);

	SCOPED(job_end) struct job job = job_start(run, 0, run->report);
	/* Samples first: if the binary is both wrong and stripped, wrong is the cause. */
	TRY(job_check_samples(&job));
	TRY(job_check_binary(&job));
	return job_make_profile(&job, options->output);
}

struct error *convert(const struct convert_options *options, struct convert_report *report)
{
	SCOPED(workers_restore) size_t former = workers_limit(options->workers);
	SCOPED(recordings_deinit) struct recordings run;
	TRY(recordings_init(&run, options, options->format, report));
	return with_remedy(convert_all(&run));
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
	free(report->outputs[0]);
	free(report->outputs[1]);
	recording_info_deinit(&report->info);
	warnings_deinit(&report->warnings);
}
