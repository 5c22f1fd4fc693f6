/* BOLT rewrites the linked program. */
#include "optimize/routes.h"

#define NAME "bolt"

/* The first has -reorder-functions=cdsort. */
enum { OLDEST_RELEASE = 18, NEWEST_SOUGHT = 40 };

/* Debian has llvm-bolt-22 and the like. NULL if there is none. */
static const char *find_bolt(struct project *project)
{
	if (find_on_path(&project->texts, "llvm-bolt"))
		return "llvm-bolt";
	for (unsigned release = NEWEST_SOUGHT; release >= OLDEST_RELEASE; release--)
		if (find_on_path(&project->texts, TEXT("llvm-bolt-%u", release)))
			return TEXT("llvm-bolt-%u", release);
	return NULL;
}

static const char *obstacle(struct project *project)
{
	const char *why = layout_obstacle(project);
	return why || find_bolt(project) ? why : "there is no llvm-bolt on PATH";
}

/* Unlike fdata, YAML still serves the script's builds after the source has changed. */
static struct error *convert_yaml(struct attempt *attempt, const struct step *step,
				  UNUSED const void *data)
{
	struct project *project = attempt->project;
	return convert_product(project, step, &attempt->layout->training, attempt->layout->product,
			       WORDS("-f", "bolt-yaml", "-o", TEXT("%s/bolt.yaml", step->folder)));
}

static struct error *make(struct attempt *attempt)
{
	struct project *project = attempt->project;
	struct layout_base *layout = attempt->layout;
	struct recipe *recipe = &attempt->recipe;
	TRY(prepare_layout(attempt));
	*recipe = layout->recipe;
	TRY(make_profile(attempt, NAME, layout->training.recording.id, convert_yaml, NULL));
	const char *bolt = find_bolt(project),
		   *strip = TEXT("llvm-strip%s", bolt + strlen("llvm-bolt"));
	recipe->rewritten = layout->product;
	recipe->rewriter =
		TEXT("%s -data=%s -infer-stale-profile -reorder-blocks=ext-tsp "
		     "-reorder-functions=cdsort -split-functions -split-all-cold -split-eh "
		     "--enable-bat%s",
		     bolt, PROFILE(NAME, "bolt.yaml"),
		     project->has_debug_info ? " -update-debug-sections" : "");
	/* GNU strip breaks what BOLT has written. */
	recipe->strip = find_on_path(&project->texts, strip) ? strip : NULL;
	return rewrite_build(project, NAME, recipe, &layout->training.build, &attempt->build);
}

/* BOLT moves the code that its profile shows to be hot to a new .text, and renames the old one. */
static struct error *judge(const struct evidence *evidence)
{
	SCOPED(elf_close) struct elf elf = {0};
	TRY(elf_open(&elf, evidence->finished));
	const struct elf_section *text = elf_find_section(&elf, ".text");
	if (!text || !elf_find_section(&elf, ".bolt.org.text"))
		return NULL;
	vec_each(spot, &evidence->samples->spots)
		if (spot->address - text->header.sh_addr < text->header.sh_size)
			evidence->applied->share.part += spot->weight;
	return NULL;
}

const struct route bolt_route = {
	NAME,	      .is_post_link = true, .records = true, .obstacle = obstacle,
	.make = make, .judge = judge};
