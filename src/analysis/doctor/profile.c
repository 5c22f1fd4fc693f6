#include "analysis/doctor/profile.h"

#include "analysis/doctor/go.h"
#include "base/folder.h"
#include "counts/file.h"
#include "profile/bolt/fdata_profile.h"
#include "profile/gcda/kind.h"
#include "profile/gcda/races.h"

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

static struct error *check_for_bolt(const struct fdata_profile *profile, struct warnings *findings)
{
	if (!profile->has_huge_counts)
		return NULL;
	struct error *finding = error_new(FINDING_HUGE_COUNTS,
					  "some counts are 2^63 or more, which llvm-bolt refuses");
	return warn(findings, with_severity(SEVERITY_ERROR,
					    error_fix(finding, "check how the profile was made")));
}

static struct error *check_for_gcc(struct profile_report *report, struct warnings *findings)
{
	SCOPED(gcda_races_deinit) struct gcda_races races = {0};
	TRY(gcda_find_races(&races, report->profile.model));
	report->files_without_notes = races.unchecked_files;
	struct error *finding = gcda_race_finding(&races);
	enum severity severity = races.stops_gcc ? SEVERITY_ERROR : SEVERITY_WARNING;
	return finding ? warn(findings, with_severity(severity, finding)) : NULL;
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
	TRY(find_readers(&report->readers, profile, path));
	report->is_read = true;

	if (overview->total == 0 && overview->summary.total == 0)
		return empty_profile(path, overview->functions.count);
	if (profile->kind == &pprof_kind)
		TRY(check_for_go(profile->model, findings));
	if (profile->kind == &bolt_fdata_kind)
		TRY(check_for_bolt(profile->model, findings));
	if (profile->kind == &gcda_kind)
		TRY(check_for_gcc(report, findings));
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
	return warn_of_staleness(&report->staleness, binary, findings);
}

void profile_report_deinit(struct profile_report *report)
{
	staleness_deinit(&report->staleness);
	readers_deinit(&report->readers);
	overview_deinit(&report->overview);
	profile_close(&report->profile);
}
