#include "analysis/coverage/cover.h"

#include "analysis/profiled_binary.h"
#include "base/folder.h"
#include "fit/kinds.h"

static struct error *cover_with_binary(const struct cover_options *options,
				       const struct profile *profile, binary_coverer *cover_kind,
				       struct coverage *coverage, struct warnings *warnings)
{
	if (!options->binary)
		return error_fix(error_new(FINDING_NO_BINARY,
					   "%s: this kind of profile (%s) names no source files",
					   options->profile, profile->kind->title),
				 "give the binary that was profiled, with -b");
	SCOPED(covering_close)
	struct covering covering = {profile, coverage,
				    .image = {.paths = options->debug, .warnings = warnings}};
	struct error *error = covering_open(&covering, options->binary);
	if (!error)
		error = cover_kind(&covering);
	return error_fix_damage(error, "copy or build the binary again");
}

static struct error *check_options(const struct cover_options *options,
				   const struct profile_kind *kind, bool takes_binary)
{
	const struct {
		const char *name, *value;
		bool applies;
	} given[] = {
		{"--binary", options->binary, takes_binary},
		{"--debug-file", options->debug.file, takes_binary},
		{"--debug-dir", options->debug.folder, takes_binary},
		{"--dwp", options->debug.package, takes_binary},
		{"--classpath", options->sources.classpath, kind == &iprof_kind},
		{"--gcno-dir", options->sources.notes_folder, kind == &gcda_kind},
	};
	for (size_t i = 0; i < ARRAY_SIZE(given); i++)
		if (given[i].value && !given[i].applies)
			return error_fix(error_new(FINDING_USAGE,
						   "%s: %s does not apply to this kind of profile "
						   "(%s)",
						   options->profile, given[i].name, kind->title),
					 "leave it out");
	return check_debug_paths(&(struct profiled_binary){options->binary, options->debug});
}

struct error *cover_profile(const struct cover_options *options, const struct profile *profile,
			    struct coverage *coverage, struct warnings *warnings)
{
	const struct profile_kind *kind = profile->kind;
	binary_coverer *cover_kind = fit_kind_of(kind).cover;
	if (!cover_kind && !kind->cover)
		return error_fix(
			error_new(FINDING_UNSUPPORTED,
				  "%s: this kind of profile (%s) names no files", options->profile,
				  kind->title),
			"use a profile of what ran; `pgokit convert` makes one from counts");
	TRY(check_options(options, kind, cover_kind));
	if (!cover_kind || (kind->cover && !options->binary))
		return kind->cover(profile->model, &options->sources, coverage, warnings);
	return cover_with_binary(options, profile, cover_kind, coverage, warnings);
}

static struct error *find_coverage(const struct cover_options *options, struct coverage *coverage,
				   struct warnings *warnings)
{
	SCOPED(profile_close) struct profile profile = {0};
	TRY(profile_open(&profile, options->profile, warnings));
	return cover_profile(options, &profile, coverage, warnings);
}

struct error *cover(const struct cover_options *options, struct cover_report *report)
{
	if (!is_folder(options->profile))
		TRY(writer_check_is_not_input(options->output, options->profile));
	TRY(check_is_not_binary(options->output,
				&(struct profiled_binary){options->binary, options->debug}));

	SCOPED(coverage_deinit) struct coverage coverage = {0};
	TRY(find_coverage(options, &coverage, &report->warnings));

	SCOPED(writer_deinit) struct writer out = {0};
	TRY(writer_open(&out, options->output));
	TRY(lcov_write(&coverage, &out, &report->totals, &report->warnings));
	if (report->totals.files == 0)
		return error_fix(error_new(FINDING_EMPTY_COVERAGE,
					   "%s has no function or line to report",
					   options->profile),
				 "check that the program ran, and has debug information");
	return writer_commit(&out);
}

void cover_report_deinit(struct cover_report *report)
{
	warnings_deinit(&report->warnings);
}
