/* The project's own linker puts the functions that run together side by side. */
#include "optimize/routes.h"

#define NAME "order"

struct linker {
	const char *name; /* for `convert --linker` */
	const char *flags;
};

static struct error *find_linker(const char *path, struct linker *linker)
{
	SCOPED(elf_close) struct elf elf = {0};
	TRY(elf_open(&elf, path));
	struct section comment = elf_content(&elf, ".comment");
	bool is_lld, is_mold;
	TRY(section_contains(&comment, "Linker: ", strlen("Linker: "), &is_lld));
	TRY(section_contains(&comment, "mold ", strlen("mold "), &is_mold));
	if (is_mold)
		return error_fix(
			note_new(FINDING_ROUTE_UNAVAILABLE, "mold takes no order of functions"),
			"link with lld, gold or GNU ld");
	*linker = is_lld ? (struct linker){"lld", "-Wl,--no-warn-symbol-ordering -Xlinker "
						  "--symbol-ordering-file="}
		  : elf_find_section(&elf, ".note.gnu.gold-version")
			  ? (struct linker){"gold", "-Xlinker --section-ordering-file="}
			  : (struct linker){"bfd", "-Xlinker --script="};
	return NULL;
}

static struct error *convert_orders(struct attempt *attempt, const struct step *step,
				    const void *data)
{
	struct project *project = attempt->project;
	const struct layout_base *layout = attempt->layout;
	const struct linker *linker = data;
	TRY(convert_product(
		project, step, &layout->training, layout->product,
		WORDS("-f", "symbol-order", "-o", TEXT("%s/symbols.txt", step->folder))));
	return convert_product(project, step, &layout->training, layout->product,
			       WORDS("-f", "symbol-order", "--linker", linker->name, "-o",
				     TEXT("%s/for-linker.txt", step->folder)));
}

static struct error *make(struct attempt *attempt)
{
	struct project *project = attempt->project;
	struct layout_base *layout = attempt->layout;
	struct recipe *recipe = &attempt->recipe;
	struct linker linker;
	TRY(prepare_layout(attempt));
	TRY(find_linker(TEXT("%s/%s", layout->training.build.folder,
			     product_name(project, layout->product)),
			&linker));
	TRY(make_profile(attempt, NAME, layout->training.recording.id, convert_orders, &linker));
	add_flags(project, &recipe->flags[FAMILY_GCC], "-ffunction-sections");
	add_flags(project, &recipe->flags[FAMILY_CLANG], "-ffunction-sections");
	add_flags(project, &recipe->link_flags,
		  TEXT("%s%s", linker.flags, PROFILE(NAME, "for-linker.txt")));
	return build_candidate(project, NAME, recipe, &attempt->build);
}

static struct error *judge(const struct evidence *evidence)
{
	return judge_by_order(evidence, "symbols.txt");
}

const struct route order_route = {
	NAME,	      .is_post_link = true, .records = true, .obstacle = layout_obstacle,
	.make = make, .judge = judge};
