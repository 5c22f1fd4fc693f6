#include "analysis/memprof/names.h"

#include "profile/llvm_names.h"

/* A percentage. Those that were always inlined may be named only in .dwo files. */
static const double unnamed_worth_a_warning = 50;

static struct error *try_name(struct memprof *profile, const char *name)
{
	SCOPED(free_pointer) char *canonical = NULL;
	if (strchr(name, '.')) {
		/* llvm-profdata keeps the suffixes of a coroutine's parts. */
		TRY(memprof_set_name(profile, llvm_name_hash(name), name));
		TRY_ALLOC(name = canonical = strndup(name, llvm_canonical_length(name)));
	}
	return memprof_set_name(profile, llvm_name_hash(name), name);
}

static struct error *try_symbols(struct memprof *profile, const struct elf *elf)
{
	struct symbols symbols;
	symbols_init(&symbols, elf);
	SCOPED(vec_deinit) symbol_vec functions = {0};
	SCOPED(window_deinit) struct window window = {.section = &symbols.names};
	TRY(symbols_collect(&symbols, symbol_is_in_code, &functions));
	TRY_ALLOC(vec_sort_by(&functions, name));
	vec_each(function, &functions) {
		const char *name;
		TRY(window_string(&window, function->name, &name));
		TRY(try_name(profile, name));
	}
	return NULL;
}

/* Hashing every string is far quicker than finding those that name functions. */
static struct error *try_debug_strings(struct memprof *profile, const struct elf *elf)
{
	struct section strings = elf_content(elf, ".debug_str");
	SCOPED(window_deinit) struct window window = {.section = &strings};
	const char *name;
	for (uint64_t offset = 0; offset < strings.size; offset += strlen(name) + 1) {
		TRY(window_string(&window, offset, &name));
		TRY(try_name(profile, name));
	}
	return NULL;
}

static size_t count_unnamed(const struct memprof *profile)
{
	size_t count = 0;
	vec_each(function, &profile->functions)
		count += !function->name;
	return count;
}

struct error *name_functions(struct memprof *profile, struct image *image)
{
	const struct elf *dwarf_file;
	if (count_unnamed(profile) == 0)
		return NULL;
	TRY(image_find_parts(image, WITH_SYMBOLS));
	TRY(image_find_section(image, ".debug_str", &dwarf_file));
	TRY(try_symbols(profile, image->symbol_file ? image->symbol_file : &image->elf));
	if (dwarf_file && count_unnamed(profile) > 0)
		TRY(try_debug_strings(profile, dwarf_file));
	if (percent(count_unnamed(profile), profile->functions.count) < unnamed_worth_a_warning)
		return NULL;
	return warn(image->warnings,
		    error_fix(error_new(FINDING_BINARY_MISMATCH,
					"%s names only %zu of the profile's %zu functions",
					image->elf.path,
					profile->functions.count - count_unnamed(profile),
					profile->functions.count),
			      "give -b the program that was profiled, with its symbols and debug "
			      "information"));
}
