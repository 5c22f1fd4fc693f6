#include "convert/layout/namesakes.h"

#include "base/symbol_names.h"
#include "binary/dwarf/debug_info.h"
#include "profile/fold.h"

/* A percentage of the counts. */
static const double dropped_worth_a_warning = 1;

struct name_use {
	struct qualified_name {
		const char *name, *module;
	} key;
	uint64_t address; /* of the first function that has it */
	bool is_shared;
};

typedef MAP(struct name_use) name_uses;

static struct error *note_use(name_uses *uses, struct qualified_name name, uint64_t address)
{
	struct name_use *use = map_insert(uses, &name);
	TRY_ALLOC(use);
	use->address = use->address ?: address;
	use->is_shared |= use->address != address;
	return NULL;
}

static bool is_shared(const name_uses *uses, const struct function_name *function)
{
	vec_each(name, &function->names)
		if (map_find(uses, (&(struct qualified_name){*name, function->module}))->is_shared)
			return true;
	return false;
}

/* Code elsewhere, as in the kernel's .init.text, must stay in its section. */
static bool is_in_text(const struct elf *elf, uint64_t address)
{
	const struct elf_section *section = elf_code_section_at(elf, address);
	return section && starts_with(section->content.name, ".text");
}

static void keep_first(UNUSED void *self, UNUSED void *first, UNUSED const void *other)
{
}

static struct error *find_names(struct function_names *names, struct image *image,
				const struct address_map *map)
{
	SCOPED(vec_deinit) number_vec entries = {0};
	SCOPED(vec_deinit) named_symbol_vec symbols = {0};
	SCOPED(map_deinit) name_uses uses = {0};
	vec_each(function, &map->functions)
		TRY_ALLOC(vec_push(&entries, function->entry));
	TRY(image_load_symbols(image));
	TRY(name_functions_at(image, &entries, &names->pool, &symbols));
	vec_each(named, &symbols)
		TRY(note_use(&uses, (struct qualified_name){.name = named->name},
			     named->symbol.address));
	for (size_t i = 0; i < entries.count; i++) {
		struct function_name *function = &names->functions.items[i];
		if (!is_in_text(&image->elf, entries.items[i]))
			continue;
		vec_each_with(alias, &symbols, symbol.address, entries.items[i])
			if (!strpbrk(alias->name, " \t\r\n@") &&
			    !has_suffix(alias->name, SUFFIX_SECTION))
				TRY_ALLOC(vec_push(&function->names, alias->name));
		vec_fold(&function->names, compare_text_pointers, keep_first, NULL);
		function->has_namesake = is_shared(&uses, function);
	}
	return NULL;
}

/* A module's name only matches where the next build has debug information, so few get one unasked.
 */
static struct error *find_modules(struct function_names *names, struct conversion *conversion,
				  const struct address_map *map)
{
	SCOPED(vec_deinit) number_vec entries = {0};
	for (size_t i = 0; i < map->functions.count; i++)
		if (conversion->options->module_names || names->functions.items[i].has_namesake)
			TRY_ALLOC(vec_push(&entries, map->functions.items[i].entry));
	if (entries.count > 0)
		TRY(image_find_parts(conversion->image, WITH_DWARF));
	if (entries.count == 0 || !conversion->image->dwarf_file)
		return NULL;
	SCOPED(debug_info_deinit) struct debug_info debug = {0};
	TRY(debug_info_read(
		&debug, conversion->image,
		(struct debug_request){&entries, &names->pool, .files = FILES_OF_FUNCTIONS}));
	vec_each(entry, &entries) {
		const struct debug_function *function = debug_info_function_at(&debug, *entry);
		if (function && function->unit_name && !strpbrk(function->unit_name, " \t\r\n"))
			names->functions.items[vec_lower_bound(&map->functions, entry, *entry)]
				.module = function->unit_name;
	}
	return NULL;
}

/* clang stops at two entries for one function. */
static struct error *drop_clashes(struct function_names *names, const struct address_map *map,
				  const struct layout_graph *weights, struct share *dropped,
				  const char **example)
{
	SCOPED(map_deinit) name_uses uses = {0};
	for (size_t i = 0; i < map->functions.count; i++) {
		const struct function_name *function = &names->functions.items[i];
		vec_each(name, &function->names) {
			uint64_t entry = map->functions.items[i].entry;
			TRY(note_use(&uses, (struct qualified_name){*name, function->module},
				     entry));
			TRY(note_use(&uses, (struct qualified_name){.name = *name}, entry));
		}
	}
	for (size_t i = 0; i < map->functions.count; i++) {
		struct function_name *function = &names->functions.items[i];
		add_to(&dropped->whole, weights->nodes.items[i].count);
		if (!is_shared(&uses, function))
			continue;
		add_to(&dropped->part, weights->nodes.items[i].count);
		*example = function->names.items[0];
		function->names.count = 0;
	}
	return NULL;
}

struct error *name_mapped_functions(struct function_names *names, struct conversion *conversion,
				    const struct address_map *map,
				    const struct layout_graph *weights, bool may_name_modules)
{
	TRY_ALLOC(vec_reset(&names->functions, map->functions.count));
	TRY(find_names(names, conversion->image, map));
	if (may_name_modules)
		TRY(find_modules(names, conversion, map));
	struct share dropped = {0};
	const char *example = NULL;
	TRY(drop_clashes(names, map, weights, &dropped, &example));
	if (!example)
		return NULL;
	double share = percent(dropped.part, dropped.whole);
	return conversion_warn(
		conversion,
		error_fix(note_if(share < dropped_worth_a_warning,
				  error_new(FINDING_SHARED_NAMES,
					    "%.1f%% of the counts of %s are left out: they are in "
					    "functions, such as %s, that share a name",
					    share, conversion->image->elf.path, example)),
			  "build with -funique-internal-linkage-names, and record again"));
}

void function_names_deinit(struct function_names *names)
{
	vec_each(function, &names->functions)
		vec_deinit(&function->names);
	vec_deinit(&names->functions);
	string_pool_deinit(&names->pool);
}
