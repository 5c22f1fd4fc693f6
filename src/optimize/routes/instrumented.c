/* The compiler's own counters: -fprofile-generate, and then -fprofile-use. */
#include "base/folder.h"
#include "optimize/old_profile.h"

#define NAME "instrumented"

/* Without these, static functions are known by paths, which differ between checkouts. */
#define GCC_BY_NUMBER "--param=profile-func-internal-id=1"
#define CLANG_BY_FILE_NAME "-mllvm -static-func-full-module-prefix=false"

static const char *obstacle(struct project *project)
{
	return uses(project, FAMILY_GO) ? "Go has no instrumented profiles" : old_compiler(project);
}

static struct error *collect_counts(struct attempt *attempt, const struct step *step,
				    const void *build)
{
	struct project *project = attempt->project;
	const char *counts = TEXT("%s/counts", project->scratch), *llvm = TEXT("%s/llvm", counts),
		   *gcc = TEXT("%s/gcc", counts);
	/* The build's own tools may have run, and counted. */
	TRY(renew_folder(counts));
	TRY(run_training(project, step, build));
	SCOPED(paths_deinit) path_vec raw = {0};
	if (is_folder(llvm))
		TRY(list_files_below(llvm, &raw));
	/* LLVM's runtime creates its file at the start, and fills it at the exit. */
	bool has_llvm = false;
	vec_each(path, &raw) {
		struct stat file;
		has_llvm |= stat(*path, &file) == 0 && file.st_size > 0;
	}
	if (!has_llvm && !is_folder(gcc))
		return step_blame(
			step,
			error_new(FINDING_NO_PROFILE_WRITTEN,
				  "the instrumented %s wrote no counts: it does so only when it "
				  "calls exit or returns from main",
				  product_name(project, 0)),
			"have --train shut it down in order, and wait for it");
	if (has_llvm)
		TRY(step_run_pgokit(project, step,
				    WORDS("merge", "--llvm-version",
					  TEXT("%u", project->toolchain.llvm), "-o",
					  TEXT("%s/" LLVM_PROFILE, step->folder), llvm)));
	return is_folder(gcc) ? copy_folder(&project->texts, gcc, TEXT("%s/gcda", step->folder))
			      : NULL;
}

static struct error *make(struct attempt *attempt)
{
	struct project *project = attempt->project;
	struct recipe counting = attempt->recipe, *recipe = &attempt->recipe;
	counting.flags[FAMILY_GCC] =
		"-fprofile-generate=\"$PGOKIT_COUNTS/gcc\" " GCC_BY_NUMBER " -Wno-error";
	counting.flags[FAMILY_CLANG] =
		"-fprofile-generate=\"$PGOKIT_COUNTS/llvm\" " CLANG_BY_FILE_NAME;
	counting.flags[FAMILY_RUSTC] = "-Cprofile-generate=\"$PGOKIT_COUNTS/llvm\"";
	/* rustc links with -nodefaultlibs, so GCC does not add its runtime. */
	if (uses(project, FAMILY_RUSTC) && uses(project, FAMILY_GCC))
		counting.link_flags = "-lgcov -lc";
	if (starts_from_old_profile(project, NAME)) {
		TRY(rebase_old_profile(attempt, &counting));
	} else {
		struct build build;
		TRY(build_for_training(project, NAME, &counting, &build));
		TRY(make_profile(attempt, NAME, build.id, collect_counts, &build));
	}

	/* Threads race for GCC's counters. */
	if (has_profile(project, NAME, "gcda"))
		recipe->flags[FAMILY_GCC] =
			TEXT("-fprofile-use=%s %s -fprofile-correction %s", PROFILE(NAME, "gcda"),
			     GCC_BY_NUMBER, GCC_USE_FLAGS);
	if (has_profile(project, NAME, LLVM_PROFILE)) {
		const char *profile = PROFILE(NAME, LLVM_PROFILE);
		recipe->flags[FAMILY_CLANG] = TEXT("-fprofile-use=%s %s %s", profile,
						   CLANG_BY_FILE_NAME, CLANG_USE_FLAGS);
		recipe->flags[FAMILY_RUSTC] = TEXT("-Cprofile-use=%s", profile);
	}
	return build_candidate(project, NAME, recipe, &attempt->build);
}

const struct route instrumented_route = {NAME, .obstacle = obstacle, .make = make,
					 .judge = judge_compiled};
