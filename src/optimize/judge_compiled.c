/*
 * Whether a compiler built code by its profile. GCC and LLVM put a function in .text.hot when the
 * profile shows it to be hot, and the link map tells where that went. Some hot code stays
 * elsewhere, and needs other evidence: see has_llvm_counts and has_gcc_evidence.
 */
#include "binary/dwarf/debug_info.h"
#include "binary/names.h"
#include "optimize/applied.h"
#include "optimize/link_map.h"
#include "profile/profile.h"

/* `object` is "a.o" or "liba.a(a.o)". Compilers name their temporary objects as they please. */
static bool missed_the_wrappers(struct project *project, const char *object)
{
	const char *open = strrchr(object, '('), *name = open ? open + 1 : file_name(object);
	size_t length = strcspn(name, ")");
	if (starts_with(object, project->temporary) || strstr(object, ".lto.") ||
	    strstr(object, "ltrans") || strcmp(object, "lto.tmp") == 0)
		return false;
	/* A crate's objects are named CRATE-HASH.UNIT.rcgu.o. */
	if (strstr(name, ".rcgu.o"))
		length = strcspn(name, "-.");
	return !string_pool_find(&project->toolchain.outputs, name, length);
}

struct inquiry {
	const struct evidence *evidence;
	struct link_map map;
	struct warnings ignored;
	struct image image;
	struct string_pool names;
	named_symbol_vec symbols;
	struct debug_info debug;

	struct string_pool counted; /* the stable names of those with counts in LLVM's profile */
	VEC(char) name;
};

static void inquiry_deinit(struct inquiry *inquiry)
{
	link_map_deinit(&inquiry->map);
	debug_info_deinit(&inquiry->debug);
	image_close(&inquiry->image);
	warnings_deinit(&inquiry->ignored);
	string_pool_deinit(&inquiry->names);
	string_pool_deinit(&inquiry->counted);
	vec_deinit(&inquiry->symbols);
	vec_deinit(&inquiry->name);
}

static struct error *set_name(struct inquiry *inquiry, const char *name)
{
	TRY_ALLOC(vec_reset(&inquiry->name, strlen(name) + 1));
	inquiry->name.count = stable_name(name, inquiry->name.items);
	return NULL;
}

static struct error *visit_function(void *self, const struct function_view *function,
				    UNUSED bool *wants_details)
{
	return set_name(self, function->symbol ? function->symbol : function->name);
}

static struct error *visit_site(void *self, const struct site *site)
{
	struct inquiry *inquiry = self;
	if (site->kind == SITE_COUNT && site->count > 0)
		TRY_ALLOC(
			intern_bytes(&inquiry->counted, inquiry->name.items, inquiry->name.count));
	return NULL;
}

static struct error *open_inquiry(struct inquiry *inquiry)
{
	const struct evidence *evidence = inquiry->evidence;
	struct project *project = evidence->project;
	inquiry->image.warnings = &inquiry->ignored;
	TRY(image_open(&inquiry->image, evidence->linked, WITH_SYMBOLS | WITH_DWARF));
	TRY(image_load_symbols(&inquiry->image));
	const char *path = TEXT("%s/" LLVM_PROFILE, evidence->profiles);
	if (file_exists(path)) {
		SCOPED(profile_close) struct profile profile = {0};
		TRY(profile_open(&profile, path, &inquiry->ignored));
		TRY(profile.kind->visit(
			profile.model,
			&(struct site_visitor){inquiry, visit_function, visit_site}));
		TRY(name_code_symbols(&inquiry->image, &inquiry->names, &inquiry->symbols));
	}
	if (!uses(project, FAMILY_GCC) || !inquiry->image.dwarf_file)
		return NULL;
	SCOPED(vec_deinit) number_vec addresses = {0};
	vec_each(spot, &evidence->samples->spots) {
		const struct input_section *section =
			link_map_section_at(&inquiry->map, spot->address);
		if (section && !section->is_hot)
			TRY_ALLOC(vec_push(&addresses, spot->address));
	}
	TRY_ALLOC(numbers_sort_unique(&addresses));
	return debug_info_read(
		&inquiry->debug, &inquiry->image,
		(struct debug_request){&addresses, &inquiry->names, .files = FILES_OF_FUNCTIONS});
}

/* LLVM derives the counts of blocks anew, so even the hottest loop can fall just short of hot. */
static struct error *has_llvm_counts(struct inquiry *inquiry, uint64_t address, bool *answer)
{
	const struct symbol *function = symbols_function_at(&inquiry->image.symbols, address);
	for (const struct named_symbol *symbol = NULL;
	     function && (symbol = next_symbol_at(&inquiry->symbols, function->address, symbol));) {
		TRY(set_name(inquiry, symbol->name));
		*answer |= string_pool_find(&inquiry->counted, inquiry->name.items,
					    inquiry->name.count) != NULL;
	}
	return NULL;
}

/*
 * GCC splits parts off a hot function. And it has a section of its own for
 * main, whose debug information lists the flags that it got.
 */
static bool has_gcc_evidence(const struct inquiry *inquiry, uint64_t address)
{
	const struct debug_function *function = debug_info_function_at(&inquiry->debug, address);
	const struct input_section *home =
		function ? link_map_section_at(&inquiry->map, function->entry) : NULL;
	return (home && home->is_hot) || (function && function->producer &&
					  strcmp(debug_function_name(function), "main") == 0 &&
					  (strstr(function->producer, " -fprofile-use=") ||
					   strstr(function->producer, " -fauto-profile=")));
}

static struct error *judge_spot(struct inquiry *inquiry, const struct hot_spot *spot)
{
	struct applied *applied = inquiry->evidence->applied;
	const struct input_section *section = link_map_section_at(&inquiry->map, spot->address);
	if (!section)
		return NULL;
	bool is_applied = section->is_hot || has_gcc_evidence(inquiry, spot->address);
	bool is_foreign =
		!is_applied && missed_the_wrappers(inquiry->evidence->project, section->object);
	if (!is_applied && !is_foreign)
		TRY(has_llvm_counts(inquiry, spot->address, &is_applied));
	if (is_applied) {
		applied->share.part += spot->weight;
		return NULL;
	}
	/* A library that was left out is named once, and not by its members. */
	const char *name = file_name(section->object);
	return add_unapplied(applied, name, strcspn(name, is_foreign ? "(" : ""),
			     is_foreign ? "not compiled through the wrappers: prebuilt, assembly, "
					  "cached, or by a compiler's absolute path"
					: NULL,
			     spot->weight);
}

struct error *judge_compiled(const struct evidence *evidence)
{
	struct project *project = evidence->project;
	const char *path = TEXT("%s.map", evidence->linked);
	if (!file_exists(path)) {
		const char *name = product_name(project, evidence->product);
		/* Of the program nothing can then be said. A library may have come prebuilt. */
		evidence->applied->is_known &= evidence->product > 0;
		return add_unapplied(evidence->applied, name, strlen(name),
				     "not linked through the wrappers", evidence->samples->weight);
	}
	SCOPED(inquiry_deinit) struct inquiry inquiry = {.evidence = evidence};
	TRY(link_map_open(&inquiry.map, path));
	TRY(open_inquiry(&inquiry));
	vec_each(spot, &evidence->samples->spots)
		TRY(judge_spot(&inquiry, spot));
	return NULL;
}
