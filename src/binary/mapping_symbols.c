#include "binary/mapping_symbols.h"

#include "binary/arch/arch.h"
#include "binary/symbols.h"

enum { MAX_VENEER_SIZE = 32 };

struct marker {
	uint64_t address;
	bool starts_data;
};

typedef VEC(struct marker) marker_vec;

static bool may_be_marker(const struct symbol *symbol)
{
	return symbol->is_code && symbol->is_local && symbol->size <= MAX_VENEER_SIZE;
}

/* lld's names, and GNU ld's. */
static bool names_veneer(const char *name)
{
	const char *suffix = strrchr(name, '_');
	return (starts_with(name, "__AArch64") && strstr(name, "Thunk_")) ||
	       (starts_with(name, "__") && strcmp(suffix, "_veneer") == 0);
}

/* Data lasts until the next code, or the end of its section. */
static struct error *list_data(struct elf *elf, marker_vec *markers)
{
	vec_each(section, &elf->sections)
		if (elf_section_is_code(section))
			TRY_ALLOC(vec_push(markers, (struct marker){section->header.sh_addr +
									    section->header.sh_size,
								    false}));
	TRY_ALLOC(vec_sort_by(markers, address));
	bool is_data = false;
	uint64_t start = 0;
	vec_each(marker, markers) {
		if (is_data && marker->address > start)
			TRY_ALLOC(vec_push(&elf->data_in_code,
					   (struct range){start, marker->address}));
		/* Of two markers at one address, code wins. */
		is_data = marker->starts_data && (is_data || marker->address > start);
		start = marker->address;
	}
	return NULL;
}

struct error *find_mapping_symbols(struct elf *elf, const struct elf *symbol_file)
{
	if (!elf->architecture->has_mapping_symbols ||
	    !elf_find_section_type(symbol_file, SHT_SYMTAB))
		return NULL;
	SCOPED(symbols_deinit) struct symbols symbols;
	symbols_init(&symbols, symbol_file);
	symbols.drops_mapping_symbols = false;
	SCOPED(vec_deinit) symbol_vec candidates = {0};
	TRY(symbols_collect(&symbols, may_be_marker, &candidates));
	TRY_ALLOC(vec_sort_by(&candidates, name));

	elf->data_in_code.count = elf->veneers.count = 0;
	SCOPED(window_deinit) struct window strings = {.section = &symbols.names};
	SCOPED(vec_deinit) marker_vec markers = {0};
	vec_each(symbol, &candidates) {
		const char *name;
		TRY(window_string(&strings, symbol->name, &name));
		if (names_mapping_symbol(name))
			TRY_ALLOC(vec_push(&markers,
					   (struct marker){symbol->address, name[1] == 'd'}));
		else if (symbol->size && names_veneer(name))
			TRY_ALLOC(vec_push(
				&elf->veneers,
				(struct range){symbol->address, symbol->address + symbol->size}));
	}
	TRY_ALLOC(vec_sort_by(&elf->veneers, end));
	return list_data(elf, &markers);
}
