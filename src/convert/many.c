#include "convert/many.h"

static const char *recorded_name(const struct recording_target *target)
{
	return target->name ? target->name : file_name(target->path);
}

/* All namesakes get their build ids, so that no name depends on the order of sampling. */
static struct error *name_output(const struct recordings *run,
				 const struct recording_target *target, struct binary_report *own)
{
	SCOPED(writer_deinit) struct writer path = {0};
	put_format(&path, "%s/%s", run->options->output, recorded_name(target));
	bool has_namesake = false;
	vec_each(other, &run->binaries.targets.list)
		has_namesake |= *other != target && (*other)->samples > 0 &&
				strcmp(recorded_name(*other), recorded_name(target)) == 0;
	const char *place = target->real_path;
	if (has_namesake && target->build_id.size)
		put_format(&path, "-%s", build_id_text(&target->build_id).text);
	else if (has_namesake)
		put_format(&path, "-%016" PRIx64, hash_bytes(place, strlen(place)));
	put_text(&path, run->format->second_extension ? "" : run->format->extension);
	own->output = strdup(writer_text(&path));
	TRY_ALLOC(own->output && !path.failure);
	return NULL;
}

/* writer_open refuses an output that is one of the binaries or recordings: all have been opened. */
static struct error *run_job(struct recordings *run, size_t index, struct binary_report *own)
{
	phases_start(&own->report.phases);
	SCOPED(job_end) struct job job = job_start(run, index, &own->report);
	own->report.warnings = job.binary->warnings;
	job.binary->warnings = (struct warnings){0};
	job.binary->image.warnings = &own->report.warnings;

	TRY(job_check_samples(&job));
	TRY(job_check_binary(&job));
	TRY(name_output(run, &job.binary->target, own));
	TRY(make_parent_folders(own->output));
	return job_make_profile(&job, own->output);
}

/* Among many, a finding has to say which binary it is about. */
static void name_binary(struct error **finding, const char *binary)
{
	if (*finding && !strstr((*finding)->message, binary))
		*finding = error_at(*finding, "%s", binary);
}

/* These say nothing of the binary, so leaving it out would hide a fault of the system. */
static bool stops_all(const struct error *error)
{
	return error == error_no_memory() || error->id == FINDING_IO ||
	       error->id == FINDING_DEBUGINFOD_FAILED;
}

struct error *make_profiles(struct recordings *run)
{
	struct convert_report *report = run->report;
	size_t written = 0, refused = 0;
	TRY(warnings_absorb(&report->warnings, &run->binaries.search.warnings));
	vec_each(each, &run->binaries.targets.list) {
		const struct recording_target *target = *each;
		if (target->was_sought && target->samples == 0)
			continue;
		TRY_ALLOC(vec_reserve(&report->binaries, 1));
		struct binary_report *own = calloc(1, sizeof(*own));
		TRY_ALLOC(own && vec_push(&report->binaries, own) &&
			  (own->binary = strdup(target->path)));
		own->error = with_remedy(run_job(run, target->index, own));
		if (own->error && stops_all(own->error)) {
			free(own->output);
			own->output = NULL;
			return take_error(&own->error);
		}
		name_binary(&own->error, own->binary);
		vec_each(warning, &own->report.warnings.list)
			name_binary(warning, own->binary);
		if (own->error)
			own->error->severity =
				target->was_sought ? SEVERITY_WARNING : SEVERITY_ERROR;
		written += !own->error;
		refused += own->error && !target->was_sought;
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
			 "put the recorded binaries, with their debug information, below --symfs, "
			 "or on a server in DEBUGINFOD_URLS");
}
