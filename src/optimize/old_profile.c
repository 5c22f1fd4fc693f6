#include "optimize/old_profile.h"

#include "base/folder.h"
#include "profile/sample_kinds.h"

static struct error *add_stamp(const char *path, uint64_t *stamp)
{
	struct stat file;
	if (stat(path, &file) != 0)
		return error_from_errno("open", path);
	uint64_t facts[] = {file.st_ino, (uint64_t)file.st_size, (uint64_t)file.st_mtim.tv_sec,
			    (uint64_t)file.st_mtim.tv_nsec};
	*stamp = hash_mix(*stamp, hash_bytes(facts, sizeof(facts)));
	return NULL;
}

struct error *examine_old_profile(struct project *project)
{
	const struct optimize_options *options = project->options;
	struct old_profile *old = &project->old_profile;
	if (!options->profile)
		return NULL;
	SCOPED(profile_close) struct profile profile = {0};
	TRY(add_stamp(options->profile, &old->stamp));
	TRY(add_stamp(options->old_binary, &old->stamp));
	TRY(profile_open(&profile, options->profile, project->warnings));
	uint64_t stamp = hash_text(old->stamp, options->old_source);
	const struct profile_kind *kind = profile.kind;
	if (kind == &pprof_kind && uses(project, FAMILY_GO))
		*old = (struct old_profile){"autofdo", GO_PROFILE, stamp};
	else if (kind == &gcc_afdo_kind && uses(project, FAMILY_GCC))
		*old = (struct old_profile){"autofdo", GCC_PROFILE, stamp};
	else if (kind == &llvm_instr_kind && project->toolchain.llvm)
		*old = (struct old_profile){"instrumented", LLVM_PROFILE, stamp};
	else if (kind == &llvm_sample_kind && project->toolchain.llvm)
		*old = (struct old_profile){sample_profile_of(&profile)->is_probe_based ? "csspgo"
											: "autofdo",
					    LLVM_PROFILE, stamp};
	else
		return error_fix(
			error_new(
				FINDING_USAGE,
				"%s: no route of this project's compiler starts from this kind: %s",
				options->profile, kind->title),
			"give --profile an LLVM profile for clang or Rust, AutoFDO for GCC, or "
			"pprof for Go");
	return NULL;
}

bool starts_from_old_profile(const struct project *project, const char *route)
{
	return project->old_profile.route && strcmp(project->old_profile.route, route) == 0;
}

static struct error *run_rebase(struct attempt *attempt, const struct step *step, const void *data)
{
	struct project *project = attempt->project;
	const struct optimize_options *options = project->options;
	const struct build *build = data;
	const char *moved = TEXT("%s/rebased", project->scratch), *file = project->old_profile.file,
		   *output = TEXT("%s/%s", step->folder, file),
		   *binary = TEXT("%s/%s", build->folder, product_name(project, 0));
	/* A NULL ends the words early. */
	TRY(step_run_pgokit(project, step,
			    WORDS("rebase", options->profile, "--from", options->old_binary, "-b",
				  binary, "-o", moved, "--source", project->root,
				  options->old_source ? "--old-source" : NULL,
				  options->old_source)));
	if (strcmp(file, LLVM_PROFILE) != 0)
		return copy_file(moved, output);
	return step_run_pgokit(project, step,
			       WORDS("merge", "-f", "binary", "--llvm-version",
				     TEXT("%u", project->toolchain.llvm), "-o", output, moved));
}

struct error *rebase_old_profile(struct attempt *attempt, const struct recipe *recipe)
{
	struct project *project = attempt->project;
	const struct old_profile *old = &project->old_profile;
	struct build build;
	TRY(build_for_training(project, old->route, recipe, &build));
	return make_profile(attempt, old->route, hash_mix(build.id, old->stamp), run_rebase,
			    &build);
}
