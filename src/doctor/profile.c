#include "doctor/profile.h"

#include "rebase/rebase.h"

#include "base/folder.h"
#include "base/text.h"
#include "counts/file.h"

#include <sys/stat.h>

static struct error *search_folder(const char *path, bool *is_profile)
{
	SCOPED(paths_deinit) path_vec files = {0};
	TRY(list_files_below(path, &files));
	vec_each(file, &files)
		*is_profile |= is_part_of_folder_profile(*file);
	return NULL;
}

static struct error *peek_at_file(const char *path, bool *is_profile)
{
	SCOPED(stream_close) struct stream in;
	TRY(stream_open(&in, path));
	*is_profile = in.head_size == 0 && !in.cut_short;
	if (in.head_size == 0 || starts_with((const char *)in.head, "PERFILE2") ||
	    strstr((const char *)in.head, "PERF_RECORD_MMAP") ||
	    is_counts_file(in.head, in.head_size))
		return NULL;
	for (const struct profile_kind *const *kind = profile_kinds; *kind && !*is_profile; kind++)
		*is_profile = (*kind)->recognise(in.head, in.head_size);
	return NULL;
}

bool looks_like_profile(const char *path)
{
	struct stat status;
	if (strcmp(path, "-") == 0 || stat(path, &status) != 0)
		return false;
	/* Whoever reads the input next meets the same error, and reports it. */
	bool is_profile = false;
	if (S_ISDIR(status.st_mode))
		error_destroy(search_folder(path, &is_profile));
	else if (S_ISREG(status.st_mode))
		error_destroy(peek_at_file(path, &is_profile));
	return is_profile;
}

static struct error *empty_profile(const char *path, size_t functions)
{
	return error_fix(
		error_new(FINDING_EMPTY_PROFILE, "%s has no %s", path,
			  functions ? "count above 0" : "functions"),
		"check that the program did its work, and ended normally; if this was made "
		"from a recording, `pgokit doctor RECORDING -b BINARY` says why");
}

/* `merge` would take a word that starts so for an option or a list. */
static void put_path(struct writer *out, const char *path)
{
	put_text(out, *path == '-' || *path == '@' ? " ./" : " ");
	put_shell_word(out, path);
}

static struct error *find_readers(struct profile_report *report, const char *path)
{
	const struct profile *profile = &report->profile;
	if (profile->kind->name_readers)
		profile->kind->name_readers(profile->model, &report->readers);
	else
		put_text(&report->readers.text, "not known");

	const struct rewrite *rewrite = &report->readers.rewrite;
	struct writer *command = &report->rewrite_command;
	if (rewrite->purpose) {
		/* The output has the input's name and more, so that it can never be the input. */
		put_format(command, "pgokit merge %s -o", rewrite->options);
		put_path(command, file_name(path));
		put_text(command, rewrite->ending);
		put_path(command, path);
	}
	TRY(writer_error(&report->readers.text));
	return writer_error(command);
}

struct error *examine_profile(struct profile_report *report, const char *path, const char *binary,
			      const struct debug_paths *debug, struct warnings *findings)
{
	TRY(profile_open(&report->profile, path, findings));
	return examine_open_profile(report, path, binary, debug, findings);
}

struct error *examine_open_profile(struct profile_report *report, const char *path,
				   const char *binary, const struct debug_paths *debug,
				   struct warnings *findings)
{
	const struct profile *profile = &report->profile;
	const struct overview *overview = &report->overview;
	/* pgokit can still show such a file, but no compiler can use it. */
	vec_each(finding, &findings->list)
		if ((*finding)->id == FINDING_BLANK_TABLES)
			(*finding)->severity = SEVERITY_ERROR;
	TRY(overview_make(&report->overview, profile));
	TRY(find_readers(report, path));
	report->is_read = true;

	if (overview->total == 0 && overview->summary.total == 0)
		return empty_profile(path, overview->functions.count);
	if (profile->kind->check)
		TRY(profile->kind->check(profile->model, findings, &report->files_without_notes));
	struct error *huge = huge_count_finding(overview, profile);
	if (huge)
		TRY(warn(findings, with_severity(SEVERITY_ERROR, huge)));
	TRY(measure_thickness(&report->thickness, profile, overview));
	report->has_thickness = report->thickness.wanted > 0;
	TRY(warn_of_thinness(&report->thickness, findings));
	if (!binary)
		return NULL;
	TRY(measure_staleness(&report->staleness, profile, binary, debug, findings));
	report->has_staleness = true;
	return warn_of_staleness(
		&report->staleness, binary,
		(struct stale_policy){report->max_stale, can_rebase(profile->kind)}, findings);
}

void profile_report_deinit(struct profile_report *report)
{
	staleness_deinit(&report->staleness);
	writer_deinit(&report->readers.text);
	writer_deinit(&report->rewrite_command);
	overview_deinit(&report->overview);
	profile_close(&report->profile);
}
