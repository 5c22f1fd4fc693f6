#include "advice/explain.h"

#include "advice/events.h"
#include "advice/mistakes.h"
#include "base/writer.h"

enum { MAX_FILES_LISTED = 5 };

/* Percentages: of a binary's samples, and of all. */
static const double other_builds_worth_a_warning = 1, missing_worth_a_warning = 1;

/* Shares are known only if the recording could be read again to follow every file. */
static void list_files(struct writer *out, const struct recording_info *info)
{
	for (size_t i = 0; i < MIN(info->files.count, MAX_FILES_LISTED); i++) {
		const struct sampled_file *file = &info->files.items[i];
		put_text(out, i				 ? ", "
			      : info->follows_every_file ? "; samples fell in "
							 : "; it maps ");
		put_text(out, file->path);
		if (file->build_id.size)
			put_format(out, " (build id %s)", build_id_text(&file->build_id).text);
		if (file->samples)
			put_format(out, " %.1f%%", percent(file->samples, info->samples.all));
	}
	if (info->files.count > MAX_FILES_LISTED)
		put_format(out, " and %zu more", info->files.count - MAX_FILES_LISTED);
}

static struct error *explain_hidden_kernel(const struct reading *reading,
					   const struct recording_target *target)
{
	return error_fix(error_new(FINDING_UNMAPPED,
				   "%s does not say where %s was loaded, as when the kernel hides "
				   "its addresses",
				   reading->name, target->path),
			 "record as root, after `sysctl kernel.kptr_restrict=0`");
}

static void put_difference(struct writer *out, const struct mapped_file *file)
{
	const struct recording_target *target = file->other_build;
	put_text(out, file->path);
	if (file->difference == DIFFERS_IN_BUILD_ID)
		put_format(out, " with build id %s, but %s has build id %s",
			   build_id_text(&file->build_id).text, target->path,
			   build_id_text(&target->build_id).text);
	else if (file->difference == DIFFERS_IN_CODE)
		put_format(out, " with other code than %s has", target->path);
	else
		put_format(out, " before that file was %s",
			   file->difference == DIFFERS_IN_INODE ? "replaced" : "last changed");
}

static struct error *explain_other_build(const struct reading *reading,
					 const struct mapped_file *file)
{
	SCOPED(writer_deinit) struct writer difference = {0};
	put_difference(&difference, file);
	return error_fix(error_new(FINDING_BUILD_ID_MISMATCH, "%s recorded %s%s", reading->name,
				   writer_text(&difference),
				   file->difference == DIFFERS_IN_BUILD_ID ||
						   file->difference == DIFFERS_IN_CODE
					   ? ""
					   : ", and no build id says that it is the same build"),
			 "give the binary that was recorded, or record this one; if their "
			 "code is the same, add --ignore-build-id");
}

static struct error *explain_unknown_binary(const struct reading *reading,
					    const struct recording_target *target,
					    const char *files)
{
	struct error *error = error_new(FINDING_BINARY_NOT_SAMPLED,
					"%s has no file with the build id or the name of %s%s",
					reading->name, target->path, files);
	vec_each(file, &reading->info->files)
		if (memfd_name(file->path))
			return error_fix(
				error,
				"if it ran from the memfd '%s', give a copy of it under that name, "
				"or link with --build-id and record with --buildid-mmap",
				memfd_name(file->path));
	return error_fix(
		error,
		"give the binary that was recorded; one without a build id must keep its name");
}

struct error *explain_empty_recording(const struct reading *reading,
				      const struct recording_target *target)
{
	if (usable_samples(reading) == 0)
		return explain_lack_of_branches(reading->info);
	TRY(explain_lack_of_event(reading->info, reading->options->event));

	const struct mapped_file *match = NULL, *other_build = NULL;
	bool maps_kernel = false;
	vec_each(entry, &reading->files.entries) {
		const struct mapped_file *file = entry->file;
		maps_kernel |= file->is_in_kernel;
		if (file->is_mapped && file->target == target)
			match = file;
		else if (file->is_mapped && file->other_build == target)
			other_build = file;
	}
	if (target->kind != IMAGE_PROGRAM &&
	    (match ? match->is_hidden : !maps_kernel && reading->info->samples.in_kernel > 0))
		return explain_hidden_kernel(reading, target);
	if (other_build && (!match || other_build->samples > 0))
		return explain_other_build(reading, other_build);
	TRY(explain_lack_of_process(reading->info, &reading->options->pids));

	if (!target->path)
		return error_fix(
			error_new(FINDING_NO_BRANCH_STACKS,
				  "%s has only empty branch stacks, or only those of guests",
				  reading->name),
			"record on the machine that runs the program; `pgokit doctor` there says "
			"how");

	SCOPED(writer_deinit) struct writer list = {0};
	list_files(&list, reading->info);
	if (target->kind != IMAGE_PROGRAM && reading->info->samples.in_kernel == 0 &&
	    !reading->info->is_text)
		return error_fix(error_new(FINDING_BINARY_NOT_SAMPLED,
					   "%s has no samples in the kernel%s", reading->name,
					   writer_text(&list)),
				 "record as root, with -a and an event that ends in :k");
	if (match)
		return error_fix(error_new(FINDING_BINARY_NOT_SAMPLED,
					   "%s has no samples in %s, though it was loaded%s",
					   reading->name, target->path, writer_text(&list)),
				 "convert for the binary that does the work, or record a workload "
				 "that spends time in this one");
	return explain_unknown_binary(reading, target, writer_text(&list));
}

struct error *warn_of_other_builds(struct reading *reading, const struct recording_target *target,
				   uint64_t own)
{
	const struct mapped_file *busiest = NULL;
	uint64_t others = 0;
	for (size_t i = 0; reading->files.has_other_builds && i < reading->files.entries.count;
	     i++) {
		const struct mapped_file *file = reading->files.entries.items[i].file;
		if (file->other_build != target || file->samples == 0)
			continue;
		add_to(&others, file->samples);
		busiest = busiest && busiest->samples >= file->samples ? busiest : file;
	}
	if (!busiest)
		return NULL;
	SCOPED(writer_deinit) struct writer difference = {0};
	put_difference(&difference, busiest);
	double share = percent(others, saturating_add(others, own));
	return warn(reading->warnings,
		    error_fix(note_if(share < other_builds_worth_a_warning,
				      error_new(FINDING_OTHER_BUILD,
						"%s: %" PRIu64
						" samples of %s (%.1f%%) are of another build, and "
						"are left out: it recorded %s",
						reading->name, others, file_name(target->path),
						share, writer_text(&difference))),
			      "convert those with their own binary; if the code is the same, add "
			      "--ignore-build-id"));
}

struct error *warn_of_doubtful_matches(struct reading *reading, struct recording_target *target)
{
	const struct mapped_file *earlier_by_name = NULL;
	vec_each(entry, &reading->files.entries) {
		const struct mapped_file *file = entry->file;
		if (!file->is_mapped || file->target != target)
			continue;
		if (file->has_several_ids)
			TRY(warn(reading->warnings,
				 error_fix(error_new(FINDING_AMBIGUOUS_BINARY,
						     "%s: %s has several build ids, so samples of "
						     "another build may be mixed in",
						     reading->name, file->path),
					   "pick one process with --pid")));
		if (file != file->first_version && file->first_version->target &&
		    !reading->info->is_stored &&
		    (file->first_version->target == target || target->is_stand_in))
			TRY(warn(reading->warnings,
				 error_fix(error_new(FINDING_AMBIGUOUS_BINARY,
						     "%s: %s was replaced while it was recorded, "
						     "so samples of another build may be mixed in",
						     reading->name, file->path),
					   "pick processes with --pid, or link with --build-id and "
					   "record with --buildid-mmap")));
		if (file->match != MATCH_BY_NAME)
			continue;

		target->matched_by_name = true;
		if (file->build_id.size)
			TRY(warn(reading->warnings,
				 error_fix(error_new(FINDING_BUILD_ID_IGNORED,
						     "%s: %s has build id %s and %s does not; "
						     "matched by name",
						     reading->name, file->path,
						     build_id_text(&file->build_id).text,
						     target->path),
					   "give the binary that was recorded, unless their code "
					   "is the same")));
		if (file->is_anonymous)
			continue;
		if (earlier_by_name && earlier_by_name->path != file->path)
			TRY(warn(
				reading->warnings,
				error_fix(error_new(FINDING_AMBIGUOUS_BINARY,
						    "%s: both %s and %s are taken for %s, by name",
						    reading->name, earlier_by_name->path,
						    file->path, target->path),
					  "pick one process with --pid, or link with --build-id")));
		earlier_by_name = file;
	}
	return NULL;
}

struct error *warn_of_missing_binaries(const struct recording_info *info, struct warnings *warnings)
{
	vec_each(file, &info->files) {
		double share = percent(file->samples, info->samples.all);
		bool is_file = (*file->path == '/' && !starts_with(file->path, "//")) ||
			       file->build_id.size;
		if (file->is_target || !is_file || share < missing_worth_a_warning)
			continue;
		struct error *missing = error_new(
			FINDING_BINARY_NOT_FOUND,
			"%s has %.1f%% of the samples of %s, and was not found%s%s", file->path,
			share, info->name, file->build_id.size ? " with build id " : "",
			build_id_text(&file->build_id).text);
		TRY(warn(warnings,
			 error_fix(missing, "put the recorded file anywhere below --symfs")));
	}
	return NULL;
}
