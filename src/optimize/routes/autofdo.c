/* Samples by source line, for every compiler. */
#include "fit/stale/stale.h"
#include "optimize/old_profile.h"

#define NAME "autofdo"

static struct error *convert_all(struct attempt *attempt, const struct step *step,
				 const void *training)
{
	struct project *project = attempt->project;
	if (uses(project, FAMILY_GO))
		return convert_products(project, step, training, "pprof", GO_PROFILE);
	bool uses_llvm = project->toolchain.llvm > 0;
	if (uses_llvm)
		TRY(convert_products(project, step, training, "llvm", LLVM_PROFILE));
	if (!uses(project, FAMILY_GCC))
		return NULL;
	struct error *error = convert_products(project, step, training, "gcc", GCC_PROFILE);
	if (!uses_llvm)
		return error;
	/* The C in a Rust program may not have run. */
	error_destroy(error);
	return NULL;
}

/* "-Cname" or "-Zname", as the first line of `help` of the form "-C   name=val" has it; or NULL. */
static const char *listed_option(struct project *project, const char *help, const char *name)
{
	for (const char *at = help; *at; at = strchrnul(at, '\n')) {
		at += strspn(at, " \n");
		if ((starts_with(at, "-C ") || starts_with(at, "-Z ")) &&
		    starts_with(at + 2 + strspn(at + 2, " "), TEXT("%s=", name)))
			return TEXT("%.2s%s", at, name);
	}
	return NULL;
}

/* rustc renames its options, and moves them from -Z to -C as they become stable. */
static struct error *ask_rustc(struct project *project, const char **for_profiling,
			       const char **use)
{
	const char *help,
		*rustc = quoted(&project->texts, project->toolchain.compilers[FAMILY_RUSTC]->real);
	TRY(ask_shell(&project->texts, &project->runner, project->root,
		      TEXT("%s -C help; RUSTC_BOOTSTRAP=1 %s -Z help", rustc, rustc), &help));
	*use = listed_option(project, help, "profile-sample-use") ?: "-Zprofile-sample-use";
	*for_profiling = listed_option(project, help, "debuginfo-for-profiling")
				 ?: "-Zdebug-info-for-profiling";
	return NULL;
}

static struct error *make(struct attempt *attempt)
{
	struct project *project = attempt->project;
	struct recipe *recipe = &attempt->recipe;
	const char **flags = recipe->flags, *rustc_use = "";
	flags[FAMILY_CLANG] = "-fdebug-info-for-profiling";
	if (uses(project, FAMILY_RUSTC))
		TRY(ask_rustc(project, &flags[FAMILY_RUSTC], &rustc_use));
	if (starts_from_old_profile(project, NAME)) {
		TRY(rebase_old_profile(attempt, recipe));
	} else {
		struct training training;
		TRY(build_and_record(project, NAME, recipe, uses(project, FAMILY_GO), &training));
		TRY(make_profile(attempt, NAME, training.recording.id, convert_all, &training));
	}

	flags[FAMILY_GO] = "-pgo=" PROFILE(NAME, GO_PROFILE);
	if (has_profile(project, NAME, GCC_PROFILE))
		flags[FAMILY_GCC] = "-fauto-profile=" PROFILE(NAME, GCC_PROFILE) " " GCC_USE_FLAGS;
	if (has_profile(project, NAME, LLVM_PROFILE)) {
		add_flags(project, &flags[FAMILY_CLANG],
			  "-fprofile-sample-use=" PROFILE(NAME, LLVM_PROFILE) " " CLANG_USE_FLAGS);
		add_flags(project, &flags[FAMILY_RUSTC],
			  TEXT("%s=%s", rustc_use, PROFILE(NAME, LLVM_PROFILE)));
	}
	return build_candidate(project, NAME, recipe, &attempt->build);
}

/* Go marks no code as hot. It does record the profile's path, and matches functions by name. */
static struct error *judge_go(const struct evidence *evidence)
{
	struct project *project = evidence->project;
	const char *path = TEXT("%s/" GO_PROFILE, evidence->profiles);
	SCOPED(elf_close) struct elf elf = {0};
	TRY(elf_open(&elf, evidence->linked));
	struct section settings = elf_content(&elf, ".go.buildinfo");
	static const char option[] = "\t-pgo=";
	bool was_given;
	TRY(section_contains(&settings, option, strlen(option), &was_given));
	if (!was_given)
		return NULL;
	SCOPED(warnings_deinit) struct warnings ignored = {0};
	SCOPED(profile_close) struct profile profile = {0};
	SCOPED(staleness_deinit) struct staleness staleness = {0};
	TRY(profile_open(&profile, path, &ignored));
	TRY(measure_staleness(&staleness, &profile, evidence->linked, &(struct debug_paths){0},
			      &ignored));
	evidence->applied->is_known &= staleness_is_known(&staleness);
	evidence->applied->share.part +=
		(uint64_t)((double)evidence->samples->weight * (1 - stale_share(&staleness) / 100));
	return NULL;
}

static struct error *judge(const struct evidence *evidence)
{
	return uses(evidence->project, FAMILY_GO) ? judge_go(evidence) : judge_compiled(evidence);
}

const struct route autofdo_route = {NAME, .records = true, .obstacle = old_compiler, .make = make,
				    .judge = judge};
