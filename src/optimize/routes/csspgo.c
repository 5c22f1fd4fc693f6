/* Samples by pseudo probe, with their calling contexts. */
#include "optimize/old_profile.h"

#define NAME "csspgo"

static const char *obstacle(struct project *project)
{
	if (uses(project, FAMILY_GO) || uses(project, FAMILY_RUSTC) || !uses(project, FAMILY_CLANG))
		return "only clang has pseudo probes";
	return old_compiler(project);
}

static struct error *convert_all(struct attempt *attempt, const struct step *step,
				 const void *training)
{
	return convert_products(attempt->project, step, training, "llvm", LLVM_PROFILE);
}

static struct error *make(struct attempt *attempt)
{
	struct project *project = attempt->project;
	struct recipe *recipe = &attempt->recipe;
	recipe->flags[FAMILY_CLANG] = "-fpseudo-probe-for-profiling";
	/* For the pre-inliner, and for hardware's call chains. Probes do not depend on these. */
	struct recipe with_frames = *recipe;
	add_flags(project, &with_frames.flags[FAMILY_CLANG],
		  "-g -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer");
	if (starts_from_old_profile(project, NAME)) {
		TRY(rebase_old_profile(attempt, &with_frames));
	} else {
		struct training training;
		TRY(build_and_record(project, NAME, &with_frames, true, &training));
		TRY(make_profile(attempt, NAME, training.recording.id, convert_all, &training));
	}
	add_flags(project, &recipe->flags[FAMILY_CLANG],
		  "-fprofile-sample-use=" PROFILE(NAME, LLVM_PROFILE) " " CLANG_USE_FLAGS);
	return build_candidate(project, NAME, recipe, &attempt->build);
}

const struct route csspgo_route = {NAME, .records = true, .obstacle = obstacle, .make = make,
				   .judge = judge_compiled};
