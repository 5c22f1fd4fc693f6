/* clang and lld build again, with the blocks and functions in Propeller's order. */
#include "optimize/routes.h"

#define NAME "propeller"

static const char *obstacle(struct project *project)
{
	const char *why = layout_obstacle(project), *found;
	if (why)
		return why;
	if (uses(project, FAMILY_RUSTC) || !uses(project, FAMILY_CLANG))
		return "only clang takes Propeller's files";
	/* clang looks beside itself first. */
	const char *clang =
		quoted(&project->texts, project->toolchain.compilers[FAMILY_CLANG]->real);
	struct error *error = ask_shell(&project->texts, &project->runner, project->root,
					TEXT("%s -fuse-ld=lld -Wl,--version", clang), &found);
	bool has_lld = !error && strstr(found, "LLD ");
	error_destroy(error);
	return has_lld ? NULL : "clang finds no lld";
}

static struct error *convert_files(struct attempt *attempt, const struct step *step,
				   UNUSED const void *data)
{
	struct project *project = attempt->project;
	return convert_product(project, step, &attempt->layout->training, attempt->layout->product,
			       WORDS("-f", "propeller", "-o", TEXT("%s/propeller", step->folder)));
}

static struct error *make(struct attempt *attempt)
{
	struct project *project = attempt->project;
	struct recipe *recipe = &attempt->recipe;
	if (recipe->profiles[0] && strcmp(recipe->profiles[0], csspgo_route.name) == 0)
		return error_fix(note_new(FINDING_ROUTE_UNAVAILABLE,
					  "clang cannot put pseudo probes in Propeller's sections"),
				 "leave csspgo out of --route");
	TRY(prepare_layout(attempt));
	TRY(make_profile(attempt, NAME, attempt->layout->training.recording.id, convert_files,
			 NULL));
	const char *blocks = PROFILE(NAME, "propeller_cc_profile.txt"),
		   *order = PROFILE(NAME, "propeller_ld_profile.txt");
	add_flags(project, &recipe->flags[FAMILY_CLANG],
		  TEXT("-ffunction-sections -fbasic-block-sections=list=%s", blocks));
	add_flags(project, &recipe->link_flags,
		  TEXT("-fuse-ld=lld -Wl,--no-warn-symbol-ordering "
		       "-Xlinker --symbol-ordering-file=%s "
		       "-Xlinker --lto-basic-block-sections=%s",
		       order, blocks));
	return build_candidate(project, NAME, recipe, &attempt->build);
}

static struct error *judge(const struct evidence *evidence)
{
	return judge_by_order(evidence, "propeller_ld_profile.txt");
}

const struct route propeller_route = {
	NAME,	      .is_post_link = true, .records = true, .obstacle = obstacle,
	.make = make, .judge = judge};
