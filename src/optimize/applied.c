#include "optimize/applied.h"

#include "binary/dwarf/debug_info.h"
#include "binary/names.h"
#include "optimize/link_map.h"
#include "profile/profile.h"

static struct error *add_unapplied(struct applied *applied, const char *name, size_t length,
				   const char *cause, uint64_t weight)
{
	const char *key = intern_bytes(&applied->names, name, length);
	struct unapplied *entry = key ? map_insert(&applied->rest, &key) : NULL;
	TRY_ALLOC(entry);
	entry->cause = cause;
	entry->weight += weight;
	return NULL;
}

/* `object` is "a.o" or "liba.a(a.o)". Compilers name their temporary objects as they please. */
static bool passed_by_wrappers(struct project *project, const char *object)
{
	const char *open = strrchr(object, '('), *name = open ? open + 1 : file_name(object);
	size_t length = strcspn(name, ")");
	if (starts_with(object, TEXT("%s/tmp/", project->scratch)) || strstr(object, ".lto.") ||
	    strstr(object, "ltrans"))
		return false;
	/* A crate's objects are named CRATE-HASH.UNIT.rcgu.o. */
	if (strstr(name, ".rcgu.o"))
		length = strcspn(name, "-.");
	return !string_pool_find(&project->toolchain.outputs, name, length);
}

static struct error *add_unapplied_section(const struct evidence *evidence,
					   const struct input_section *section, uint64_t weight)
{
	const char *object = section->object, *open = strrchr(object, '(');
	bool is_foreign = passed_by_wrappers(evidence->project, object);
	const char *name = file_name(object);
	/* A library that was left out is named once, and not by its members. */
	size_t length = is_foreign && open && open > name ? (size_t)(open - name) : strlen(name);
	return add_unapplied(evidence->applied, name, length,
			     is_foreign ? "not compiled through the wrappers: prebuilt, assembly, "
					  "cached, or by a compiler's absolute path"
					: NULL,
			     weight);
}

/* GCC keeps main out of .text.hot. There the evidence is the flags in its debug information. */
static struct error *list_main_if_profiled(const struct evidence *evidence,
					   const struct link_map *map, number_vec *with)
{
	SCOPED(warnings_deinit) struct warnings ignored = {0};
	SCOPED(image_close) struct image image = {.warnings = &ignored};
	SCOPED(string_pool_deinit) struct string_pool names = {0};
	SCOPED(vec_deinit) number_vec addresses = {0};
	SCOPED(debug_info_deinit) struct debug_info info = {0};
	vec_each(spot, &evidence->samples->spots) {
		const struct input_section *section = link_map_section_at(map, spot->address);
		if (section && !section->is_hot)
			TRY_ALLOC(vec_push(&addresses, spot->address));
	}
	TRY_ALLOC(numbers_sort_unique(&addresses));
	TRY(image_open(&image, evidence->linked, WITH_SYMBOLS | WITH_DWARF));
	if (!image.dwarf_file)
		return NULL;
	TRY(debug_info_read(
		&info, &image,
		(struct debug_request){&addresses, &names, .files = FILES_OF_FUNCTIONS}));
	vec_each(address, &addresses) {
		const struct debug_function *function = debug_info_function_at(&info, *address);
		if (function && function->producer &&
		    strcmp(debug_function_name(function), "main") == 0 &&
		    (strstr(function->producer, " -fprofile-use=") ||
		     strstr(function->producer, " -fauto-profile=")))
			TRY_ALLOC(vec_push(with, *address));
	}
	return NULL;
}

struct error *judge_by_hot_sections(const struct evidence *evidence)
{
	struct project *project = evidence->project;
	const char *path = TEXT("%s.map", evidence->linked);
	if (!file_exists(path)) {
		const char *name = product_name(project, evidence->product);
		/* The program was linked, but not by a wrapper. A library may have come prebuilt.
		 */
		evidence->applied->is_known &= evidence->product > 0;
		return add_unapplied(evidence->applied, name, strlen(name),
				     "not linked through the wrappers", evidence->samples->weight);
	}
	SCOPED(link_map_deinit) struct link_map map = {0};
	SCOPED(vec_deinit) number_vec in_main = {0};
	TRY(link_map_open(&map, path));
	if (uses(project, FAMILY_GCC))
		TRY(list_main_if_profiled(evidence, &map, &in_main));
	vec_each(spot, &evidence->samples->spots) {
		const struct input_section *section = link_map_section_at(&map, spot->address);
		if (section && (section->is_hot || numbers_include(&in_main, spot->address)))
			evidence->applied->share.part += spot->weight;
		else if (section)
			TRY(add_unapplied_section(evidence, section, spot->weight));
	}
	return NULL;
}

struct order_check {
	struct string_pool names;
	MAP(struct rank { const char *key; }) ranks; /* in the order's order */
};

static void order_check_deinit(struct order_check *check)
{
	string_pool_deinit(&check->names);
	map_deinit(&check->ranks);
}

static struct error *add_rank(void *self, const struct function_view *function,
			      UNUSED bool *wants_details)
{
	struct order_check *check = self;
	const char *name = intern(&check->names, function->name);
	TRY_ALLOC(name && map_insert(&check->ranks, &name));
	return NULL;
}

static struct error *ignore_site(UNUSED void *self, UNUSED const struct site *site)
{
	return NULL;
}

/* SIZE_MAX for a function that is not listed. */
static size_t rank_at(const struct order_check *check, const named_symbol_vec *symbols,
		      uint64_t address)
{
	for (const struct named_symbol *symbol = NULL;
	     (symbol = next_symbol_at(symbols, address, symbol));) {
		const struct rank *rank = map_find(&check->ranks, &symbol->name);
		if (rank)
			return (size_t)(rank - check->ranks.items);
	}
	return SIZE_MAX;
}

struct error *judge_by_order(const struct evidence *evidence, const char *order)
{
	/* A neighbour in the list may be gone, or be in another section. */
	enum { MAX_GAP = 3 };
	SCOPED(warnings_deinit) struct warnings ignored = {0};
	SCOPED(order_check_deinit) struct order_check check = {0};
	SCOPED(profile_close) struct profile profile = {0};
	SCOPED(image_close) struct image image = {.warnings = &ignored};
	SCOPED(vec_deinit) named_symbol_vec symbols = {0};
	TRY(profile_open_as(&profile, &symbol_order_kind, order, &ignored));
	TRY(profile.kind->visit(profile.model,
				&(struct site_visitor){&check, add_rank, ignore_site}));
	TRY(image_open(&image, evidence->linked, WITH_SYMBOLS));
	TRY(image_load_symbols(&image));
	TRY(name_code_symbols(&image, &check.names, &symbols));
	const symbol_vec *functions = &image.symbols.functions;
	vec_each(spot, &evidence->samples->spots) {
		const struct symbol *function = symbols_function_at(&image.symbols, spot->address);
		size_t rank = function ? rank_at(&check, &symbols, function->address) : SIZE_MAX;
		if (rank == SIZE_MAX)
			continue;
		size_t before = function > functions->items
					? rank_at(&check, &symbols, function[-1].address)
					: SIZE_MAX,
		       after = function != &vec_last(functions)
				       ? rank_at(&check, &symbols, function[1].address)
				       : SIZE_MAX;
		if (check.ranks.count == 1 || (before <= rank && rank - before <= MAX_GAP) ||
		    (after != SIZE_MAX && after >= rank && after - rank <= MAX_GAP))
			evidence->applied->share.part += spot->weight;
	}
	return NULL;
}

static int compare_weights(const void *left, const void *right)
{
	const struct unapplied *a = left, *b = right;
	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : strcmp(a->key, b->key);
}

struct error *measure_applied(struct project *project, const struct build *build,
			      const char *counts, judge_function *judge, struct applied *applied)
{
	SCOPED(hot_code_deinit) hot_code code = {0};
	TRY(load_hot_code(project, counts, build->finished, &code));
	applied->is_known = true;
	for (size_t i = 0; i < code.count; i++) {
		const char *name = product_name(project, i);
		applied->share.whole += code.items[i].weight;
		if (code.items[i].weight > 0)
			TRY(judge(&(struct evidence){
				project, build, i, TEXT("%s/%s", build->folder, name),
				TEXT("%s/%s", build->finished, name), &code.items[i], applied}));
	}
	applied->is_known &= applied->share.whole > 0;
	vec_sort(&applied->rest, compare_weights);
	return NULL;
}

void applied_deinit(struct applied *applied)
{
	map_deinit(&applied->rest);
	string_pool_deinit(&applied->names);
}

const char *describe_unapplied(struct texts *texts, const struct applied *applied)
{
	enum { MAX_NAMED = 3, LEAST_PERCENT = 2 };
	SCOPED(writer_deinit) struct writer out = {0};
	for (size_t i = 0; i < MIN(applied->rest.count, MAX_NAMED); i++) {
		const struct unapplied *part = &applied->rest.items[i];
		double share = percent(part->weight, applied->share.whole);
		if (share < LEAST_PERCENT)
			break;
		put_format(&out, "%s%.0f%% %sin %s", i ? "; " : "", share, i ? "" : "is ",
			   part->key);
		if (part->cause)
			put_format(&out, " (%s)", part->cause);
	}
	return out.buffer.count ? keep_text(texts, &out) : NULL;
}
