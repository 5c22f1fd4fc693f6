#include "convert/many.h"

static const char *recorded_name(const struct job *job)
{
	return job->target.name ? job->target.name : file_name(job->target.path);
}

/* All namesakes get their build ids, so that no name depends on the order of sampling. */
static struct error *name_output(const struct jobs *jobs, const struct job *job,
				 struct binary_report *own)
{
	SCOPED(writer_deinit) struct writer path = {0};
	put_format(&path, "%s/%s", jobs->pattern.options->output, recorded_name(job));
	bool has_namesake = false;
	vec_each(other, &jobs->list)
		has_namesake |= *other != job && (*other)->target.samples > 0 &&
				strcmp(recorded_name(*other), recorded_name(job)) == 0;
	const char *place = job->target.real_path;
	if (has_namesake && job->target.build_id.size)
		put_format(&path, "-%s", build_id_text(&job->target.build_id).text);
	else if (has_namesake)
		put_format(&path, "-%016" PRIx64, hash_bytes(place, strlen(place)));
	put_text(&path, jobs->format->extension);
	own->output = strdup(writer_text(&path));
	TRY_ALLOC(own->output && !path.failure);
	return NULL;
}

static struct error *check_output(const struct jobs *jobs, const char *output)
{
	const struct convert_options *options = jobs->pattern.options;
	for (size_t i = 0; i < options->recording_count; i++)
		TRY(writer_check_is_not_input(output, options->recordings[i]));
	struct stat status;
	bool exists = stat(output, &status) == 0;
	vec_each(job, &jobs->list)
		if (exists && (*job)->inode == status.st_ino)
			TRY(writer_check_is_not_input(output, (*job)->target.path));
	return make_parent_folders(output);
}

static struct error *run_job(const struct jobs *jobs, struct job *job, struct binary_report *own)
{
	phases_start(&own->report.phases);
	TRY(job_check_samples(job));
	TRY(job_open(job));
	TRY(job_check_binary(job));
	TRY(name_output(jobs, job, own));
	TRY(check_output(jobs, own->output));
	job->conversion.output = own->output;
	return job_make_profile(job);
}

/* Among many, a finding has to say which binary it is about. */
static void name_binary(struct error **finding, const char *binary)
{
	if (*finding && !strstr((*finding)->message, binary))
		*finding = error_at(*finding, "%s", binary);
}

struct error *make_profiles(struct jobs *jobs)
{
	struct convert_report *report = jobs->pattern.report;
	size_t written = 0, refused = 0;
	for (size_t i = 0; i < jobs->list.count; i++) {
		struct job *job = jobs->list.items[i];
		struct binary_report *own = report->binaries.items[i];
		if (job->target.was_sought && job->target.samples == 0)
			continue;
		own->error = with_remedy(run_job(jobs, job, own));
		job_close(job);
		if (own->error &&
		    (own->error == error_no_memory() || own->error->id == FINDING_IO)) {
			free(own->output);
			own->output = NULL;
			return take_error(&own->error);
		}
		name_binary(&own->error, own->binary);
		vec_each(warning, &own->report.warnings.list)
			name_binary(warning, own->binary);
		if (own->error)
			own->error->severity =
				job->target.was_sought ? SEVERITY_WARNING : SEVERITY_ERROR;
		written += !own->error;
		refused += own->error && !job->target.was_sought;
	}
	phases_end(&report->phases, "make profiles");
	if (refused > 0)
		return error_fix(error_new(FINDING_INCOMPLETE,
					   "%zu of the binaries that were named got no profile",
					   refused),
				 "mend what is reported for each, or leave those out");
	if (written > 0)
		return NULL;
	return error_fix(error_new(FINDING_EMPTY_PROFILE, "no binary got a profile"),
			 "put the recorded binaries, with their debug information, below --symfs");
}
