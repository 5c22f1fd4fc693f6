/* One build, and one recording of it, serve BOLT, Propeller and the link order. */
#include "optimize/routes.h"

const char *layout_obstacle(struct project *project)
{
	return uses(project, FAMILY_GO)
		       ? "Go's runtime has tables that only its own linker can keep true"
		       : old_compiler(project);
}

const char *address_map_flag(const struct project *project)
{
	enum { RENAMED_IN = 19 };
	return project->toolchain.releases[FAMILY_CLANG] >= RENAMED_IN
		       ? "-fbasic-block-address-map"
		       : "-fbasic-block-sections=labels";
}

static struct error *record_layout(struct project *project, struct layout_base *layout)
{
	struct recipe *recipe = &layout->recipe;
	/* BOLT splits functions itself, and does not follow every part that GCC splits off. */
	add_flags(project, &recipe->flags[FAMILY_GCC],
		  "-ffunction-sections -fno-reorder-blocks-and-partition");
	add_flags(project, &recipe->flags[FAMILY_CLANG], "-ffunction-sections");
	if (!propeller_route.obstacle(project))
		add_flags(project, &recipe->flags[FAMILY_CLANG], address_map_flag(project));
	add_flags(project, &recipe->link_flags, "-Wl,--emit-relocs");
	TRY(build_and_record(project, "layout", recipe, false, &layout->training));
	SCOPED(hot_code_deinit) hot_code code = {0};
	TRY(load_hot_code(project, layout->training.recording.counts, layout->training.build.folder,
			  &code));
	layout->product = hottest_product(&code);
	return NULL;
}

struct error *prepare_layout(struct attempt *attempt)
{
	struct project *project = attempt->project;
	struct layout_base *layout = attempt->layout;
	if (layout->failure)
		return error_fix(error_new(FINDING_BUILD_FAILED, "%s", layout->failure),
				 "see the logs of `layout`");
	if (layout->is_made)
		return NULL;
	layout->recipe = attempt->recipe;
	struct error *error = record_layout(project, layout);
	layout->is_made = true;
	layout->failure = error ? TEXT("%s", error->message) : NULL;
	return error;
}
