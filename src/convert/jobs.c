#include "convert/jobs.h"

#include "convert/veneers.h"
#include "perf/mistakes.h"

/* A percentage of a binary's samples. */
static const double unused_worth_a_note = 1;

static bool wants_contexts(const struct job *job)
{
	/* A patched kernel's calls and returns are not where its file has them. */
	return job->format->unwinds && !job->conversion.options->contexts.ignore_chains &&
	       job->target.kind == IMAGE_PROGRAM;
}

struct error *job_open(struct job *job)
{
	struct conversion *conversion = &job->conversion;
	if (job->is_open)
		return take_error(&job->failure);
	struct error *error = conversion_open_binary(conversion, job->format->needs);
	if (!error && conversion->symbol_file)
		unwinder_init(&job->unwinder, &conversion->binary.elf, conversion->symbol_file,
			      conversion->options->contexts.chain_depth);
	job->unwinder.keeps_frame_edges = job->format->wants_stacks;
	return error;
}

static struct error *count_with_chain(void *self, size_t worker, struct counts *counts,
				      const struct sample *sample)
{
	struct job *job = self;
	if (!job->is_open) {
		pthread_mutex_lock(&job->lock);
		if (!job->is_open)
			job->failure = job_open(job);
		job->is_open = true;
		pthread_mutex_unlock(&job->lock);
	}
	return job->failure || !job->conversion.symbol_file
		       ? counts_add_sample(counts, sample)
		       : unwinder_count(&job->unwinder, worker, counts, sample);
}

static struct error *start_report(struct jobs *jobs, struct job *job, const char *path)
{
	struct convert_report *whole = jobs->pattern.report;
	TRY_ALLOC(vec_reserve(&whole->binaries, 1));
	struct binary_report *own = calloc(1, sizeof(*own));
	TRY_ALLOC(own && vec_push(&whole->binaries, own) && (own->binary = strdup(path)));
	job->conversion.report = &own->report;
	job->conversion.path = own->binary;
	return NULL;
}

static struct error *start_job(struct jobs *jobs, const char *path)
{
	TRY_ALLOC(vec_reserve(&jobs->list, 1) && vec_reserve(&jobs->targets, 1));
	struct job *job = calloc(1, sizeof(*job));
	TRY_ALLOC(job);
	job->target.index = jobs->list.count;
	jobs->list.items[jobs->list.count++] = job;
	jobs->targets.items[jobs->targets.count++] = &job->target;
	job->format = jobs->format;
	job->conversion = jobs->pattern;
	job->conversion.path = path;
	return converts_many(jobs->pattern.options) ? start_report(jobs, job, path) : NULL;
}

static struct error *describe(struct job *job, const struct elf *elf)
{
	struct stat status;
	if (fstat(elf->file.fd, &status) != 0)
		return error_from_errno("open", elf->path);
	job->inode = status.st_ino;
	TRY(target_describe(&job->target, elf));
	job->target.unwinder = wants_contexts(job) ? job : NULL;
	return NULL;
}

static struct error *check_is_new(const struct jobs *jobs, const struct recording_target *target)
{
	for (size_t i = 0; i < target->index; i++) {
		const struct recording_target *other = jobs->targets.items[i];
		if (strcmp(other->real_path, target->real_path) == 0 ||
		    build_id_matches(&other->build_id, &target->build_id))
			return error_fix(error_new(FINDING_USAGE, "%s and %s are the same binary",
						   other->path, target->path),
					 "name it once");
	}
	return NULL;
}

struct error *jobs_add(struct jobs *jobs, const char *path)
{
	TRY(start_job(jobs, path));
	struct job *job = vec_last(&jobs->list);
	if (!path)
		return NULL;
	TRY(job_open(job));
	job->is_open = true;
	TRY(describe(job, &job->conversion.binary.elf));
	return check_is_new(jobs, &job->target);
}

/* A file that was found by its build id may be called anything. NULL without memory. */
static char *name_for_output(const char *recorded, const char *found)
{
	if (strcmp(recorded, PERF_KERNEL_NAME) == 0)
		return strdup("vmlinux");
	const char *name = file_name(*recorded == '/' ? recorded : found);
	return strndup(name, (size_t)length_without_compression(name));
}

/* Of the names that one build was recorded under, the first in the alphabet, not in the input. */
static struct error *offer_name(struct recording_target *target, const char *recorded,
				const char *found)
{
	char *name = name_for_output(recorded, found);
	TRY_ALLOC(name);
	bool is_better = !target->name || strcmp(name, target->name) < 0;
	free(is_better ? target->name : name);
	target->name = is_better ? name : target->name;
	return NULL;
}

/* Other threads may be using the copy that was found first, so a fuller one waits for the end. */
static struct error *offer_copy(const struct jobs *jobs, struct job *job, const char *path)
{
	bool is_fuller;
	TRY(is_fuller_copy(&jobs->search, path,
			   job->fuller_copy ? job->fuller_copy : job->target.path, &is_fuller));
	if (!is_fuller)
		return NULL;
	free(job->fuller_copy);
	TRY_ALLOC(job->fuller_copy = strdup(path));
	return NULL;
}

/* Call chains cannot be followed through a copy without symbols. */
static bool has_lost_chains(const struct job *job)
{
	return job->fuller_copy && !job->failure && job->is_open && !job->conversion.symbol_file;
}

static struct error *take_fuller_copy(struct job *job, struct binary_report *own, bool reads_again)
{
	struct conversion *conversion = &job->conversion;
	if (has_lost_chains(job) && !reads_again)
		TRY(warn(
			&own->report.warnings,
			error_fix(
				error_new(
					FINDING_CONTEXTS_LEFT_OUT,
					"the call chains of %s are left out: its stripped "
					"copy %s was mapped first, and a pipe cannot be read again",
					job->fuller_copy, job->target.path),
				"name it with -b too")));
	unwinder_deinit(&job->unwinder);
	binary_close(&conversion->binary);
	conversion->symbol_file = conversion->dwarf_file = conversion->probe_file = NULL;
	job->is_open = false;

	struct stat status;
	if (stat(job->fuller_copy, &status) != 0)
		return error_from_errno("open", job->fuller_copy);
	job->inode = status.st_ino;
	free(job->target.path);
	free(own->binary);
	conversion->path = own->binary = job->fuller_copy;
	job->fuller_copy = NULL;
	TRY_ALLOC(job->target.path = strdup(own->binary));
	return NULL;
}

static struct error *seek_target(void *self, const char *path, const struct build_id *id,
				 struct recording_target **found)
{
	struct jobs *jobs = self;
	if (*found && *path == '/')
		TRY(offer_name(*found, path, path));
	SCOPED(elf_close) struct elf elf = {0};
	TRY(search_for_binary(&jobs->search, path, id, &elf));
	if (!elf_is_open(&elf))
		return NULL;
	vec_each(known, &jobs->list) {
		struct recording_target *target = &(*known)->target;
		if (strcmp(target->path, elf.path) != 0 &&
		    !build_id_matches(&target->build_id, &elf.build_id))
			continue;
		*found = target;
		if (!target->was_sought)
			return NULL;
		TRY(offer_copy(jobs, *known, elf.path));
		return offer_name(target, path, elf.path);
	}

	TRY(start_job(jobs, elf.path));
	struct job *job = vec_last(&jobs->list);
	job->target.was_sought = true;
	TRY(offer_name(&job->target, path, elf.path));
	*found = &job->target;
	/* What is wrong with one binary is told if it turns out to have samples. */
	job->failure = describe(job, &elf);
	job->is_open = job->failure != NULL;
	return job->failure == error_no_memory() ? take_error(&job->failure) : NULL;
}

static struct error *add_event_name(struct jobs *jobs, const char *name)
{
	size_t at = 0;
	while (at < jobs->event_names.count && strcmp(jobs->event_names.items[at], name) < 0)
		at++;
	if (at < jobs->event_names.count && strcmp(jobs->event_names.items[at], name) == 0)
		return NULL;
	const char **place = vec_insert(&jobs->event_names, at);
	TRY_ALLOC(place && (*place = intern(&jobs->texts, name)));
	return NULL;
}

static struct error *add_event_names(struct jobs *jobs, const struct recording_info *info)
{
	vec_each(event, &info->events.list)
		if (event_is_used(event))
			TRY(add_event_name(jobs, recording_event_name(info, event)));
	for (size_t i = 0; info->is_stored && i < info->event_names.count; i++)
		TRY(add_event_name(jobs, info->event_names.items[i]));
	return NULL;
}

/* For --all, after each recording: tells of the samples that no binary will get. */
static struct error *warn_of_unused_samples(const struct jobs *jobs,
					    const struct recording_options *reading)
{
	struct convert_report *report = jobs->pattern.report;
	const struct convert_options *options = jobs->pattern.options;
	struct error *useless = explain_useless_recording(&report->info, reading);
	if (!useless)
		return warn_of_missing_binaries(&report->info, &report->warnings);
	return options->recording_count > 1 ? warn(&report->warnings, useless) : useless;
}

static struct error *read_each_recording(struct jobs *jobs)
{
	const struct convert_options *options = jobs->pattern.options;
	struct convert_report *report = jobs->pattern.report;
	const struct format *format = jobs->format;
	struct recording_options reading = {
		.targets = &jobs->targets,
		.seek_target = options->all ? seek_target : NULL,
		.seeker = jobs,
		.ignore_build_id = options->ignore_build_id,
		.pids = options->pids,
		.event = options->event,
		.workers = jobs->pattern.workers,
		.follows_every_file = jobs->pattern.is_trial || options->all,
		.use = options->ip_samples    ? USE_POINTS
		       : format->wants_stacks ? USE_EITHER
					      : USE_BRANCHES,
		.wants_chains = !options->contexts.ignore_chains &&
				(format->wants_stacks || (format->unwinds && !options->ip_samples)),
		.callers_of_points = format->wants_stacks && !options->contexts.ignore_chains
					     ? options->contexts.chain_depth
					     : 0,
		.count_with_chain = count_with_chain,
		.text_base = options->text_base,
		.progress = options->progress,
		.observer = options->observer,
	};
	for (size_t i = 0; i < options->recording_count; i++) {
		TRY(recording_count(options->recordings[i], &reading, &report->totals,
				    &report->info, &report->warnings));
		TRY(add_event_names(jobs, &report->info));
		if (options->all)
			TRY(warn_of_unused_samples(jobs, &reading));
	}
	return NULL;
}

static bool is_worth_reading_again(const struct jobs *jobs)
{
	const struct convert_options *options = jobs->pattern.options;
	for (size_t i = 0; i < options->recording_count; i++)
		if (!can_be_read_again(options->recordings[i]))
			return false;
	vec_each(job, &jobs->list)
		if (has_lost_chains(*job))
			return true;
	return false;
}

static struct error *take_fuller_copies(struct jobs *jobs, bool reads_again)
{
	for (size_t i = 0; i < jobs->list.count; i++) {
		struct job *job = jobs->list.items[i];
		if (job->fuller_copy && !job->failure)
			TRY(take_fuller_copy(job, jobs->pattern.report->binaries.items[i],
					     reads_again));
	}
	return NULL;
}

struct error *jobs_read_recordings(struct jobs *jobs)
{
	const struct convert_options *options = jobs->pattern.options;
	struct convert_report *report = jobs->pattern.report;
	jobs->search = (struct binary_search){.symfs = options->symfs, .debug = &options->debug};
	TRY(read_each_recording(jobs));
	if (is_worth_reading_again(jobs)) {
		TRY(take_fuller_copies(jobs, true));
		vec_each(job, &jobs->list)
			target_forget_samples(&(*job)->target);
		report->totals = (struct recording_totals){0};
		warnings_deinit(&report->warnings);
		TRY(read_each_recording(jobs));
	}
	vec_each(job, &jobs->list)
		unwinder_deinit(&(*job)->unwinder);
	TRY(take_fuller_copies(jobs, false));
	phases_end(&report->phases, "read recordings");
	return NULL;
}

/* For pprof, samples with and without branches are both counted. They are in different units. */
static struct error *prefer_branches(struct job *job)
{
	struct recording_target *target = &job->target;
	if (target->counts.traces.count == 0)
		return NULL;
	uint64_t plain = 0, all = target->samples;
	vec_each(point, &target->counts.points)
		plain = saturating_add(plain, point->count);
	map_deinit(&target->counts.points);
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
	struct recording_target *target = &job->target;
	struct convert_report *report = job->conversion.report;
	bool all_empty = target->samples == 0;
	TRY(prefer_branches(job));
	report->samples_in_binary = target->samples;
	for (size_t i = all_empty; i < target->why_empty.list.count; i++)
		TRY(warn(&report->warnings, take_error(&target->why_empty.list.items[i])));
	if (all_empty && target->why_empty.list.count)
		return take_error(target->why_empty.list.items);
	report->is_plain = target->counts.points.count > 0;
	job->conversion.period_unit = target->period_unit;
	job->conversion.has_aggregated = target->has_aggregated;
	/* Nothing vouches for the way in which we lay a module out. */
	job->conversion.build_id_matched =
		!target->matched_by_name && target->kind != IMAGE_MODULE && !target->has_aggregated;
	return target->has_aggregated ? NULL
				      : sufficiency_measure(&report->sufficiency, &target->counts,
							    target->samples);
}

struct error *job_check_binary(struct job *job)
{
	TRY(check_needs(&job->conversion, job->format->needs));
	return job->format->is_for_bolt ? note_lack_of_relocations(&job->conversion) : NULL;
}

static struct error *note_plain_samples(const struct conversion *conversion)
{
	return warn(&conversion->report->warnings,
		    error_fix(with_severity(SEVERITY_NOTE,
					    error_new(FINDING_PLAIN_SAMPLES,
						      "plain samples show where %s spent time: "
						      "slow code looks frequent, and "
						      "branches, call counts and the targets of "
						      "indirect calls are unknown",
						      conversion->path)),
			      "for a better profile, record branches: `pgokit doctor` says how"));
}

struct error *job_make_profile(struct job *job)
{
	struct conversion *conversion = &job->conversion;
	struct convert_report *report = conversion->report;
	TRY(conversion_load_counts(conversion, &job->target.counts));
	bool is_plain = conversion->points.count > 0;
	if (is_plain && !job->format->wants_stacks)
		TRY(note_plain_samples(conversion));
	if (is_plain && !job->format->takes_points)
		TRY(points_to_traces(conversion));
	if (!job->format->is_for_bolt)
		TRY(bypass_veneers(conversion));
	end_phase(conversion, "check branches");

	SCOPED(writer_deinit) struct writer out = {0};
	TRY(writer_open(&out, conversion->output));
	TRY(job->format->convert(conversion, &out));
	/* Density is a measure of counted branches. */
	if (is_plain)
		report->sufficiency.density = 0;
	TRY(warn_of_too_few_samples(&report->sufficiency, conversion->info, &report->warnings));
	TRY(writer_commit(&out));
	end_phase(conversion, "write");
	return NULL;
}

void job_close(struct job *job)
{
	unwinder_deinit(&job->unwinder);
	counts_deinit(&job->target.counts);
	binary_close(&job->conversion.binary);
	vec_deinit(&job->conversion.traces);
	vec_deinit(&job->conversion.points);
	vec_deinit(&job->conversion.contexts);
}

void jobs_deinit(struct jobs *jobs)
{
	vec_each(job, &jobs->list) {
		job_close(*job);
		target_deinit(&(*job)->target);
		error_destroy((*job)->failure);
		free((*job)->fuller_copy);
		free(*job);
	}
	vec_deinit(&jobs->list);
	vec_deinit(&jobs->targets);
	binary_search_deinit(&jobs->search);
	vec_deinit(&jobs->event_names);
	string_pool_deinit(&jobs->texts);
}
