#include "binary/symbols.h"

#include "binary/arch/arch.h"

#define SCAN_SIZE (64 * KIB)

void symbols_init(struct symbols *symbols, const struct elf *elf)
{
	*symbols =
		(struct symbols){.elf = elf,
				 .drops_mapping_symbols = elf->architecture &&
							  elf->architecture->has_mapping_symbols};
	const struct elf_section *table = elf_find_section_type(elf, SHT_SYMTAB);
	if (!table)
		table = elf_find_section_type(elf, SHT_DYNSYM);
	if (table) {
		symbols->table = table->content;
		symbols->names = elf_linked_content(elf, table);
	}
}

void symbols_deinit(struct symbols *symbols)
{
	vec_deinit(&symbols->functions);
	vec_deinit(&symbols->inner_entries);
	*symbols = (struct symbols){0};
}

static bool describe(const struct elf *elf, const Elf64_Sym *entry, struct symbol *symbol)
{
	unsigned type = ELF64_ST_TYPE(entry->st_info);
	if (entry->st_shndx == SHN_UNDEF || entry->st_value == 0 || entry->st_name == 0 ||
	    type == STT_FILE || type == STT_SECTION || type == STT_TLS)
		return false;

	const struct elf_section *section = NULL;
	if (entry->st_shndx == SHN_XINDEX)
		section = elf_code_section_at(elf, entry->st_value);
	else if (entry->st_shndx < MIN(elf->sections.count, SHN_LORESERVE))
		section = &elf->sections.items[entry->st_shndx];
	if (section && !(section->header.sh_flags & SHF_ALLOC))
		return false;

	symbol->address = entry->st_value;
	symbol->size = entry->st_size;
	symbol->name = entry->st_name;
	symbol->is_local = ELF64_ST_BIND(entry->st_info) == STB_LOCAL;
	symbol->is_weak = ELF64_ST_BIND(entry->st_info) == STB_WEAK;
	symbol->is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
	symbol->is_ifunc = type == STT_GNU_IFUNC;
	symbol->is_code = section && elf_section_is_code(section) &&
			  entry->st_value - section->header.sh_addr < section->header.sh_size;
	return true;
}

static struct error *add_symbol(const struct symbols *symbols, struct window *strings,
				const struct symbol *symbol, symbol_vec *out)
{
	const char *name = "";
	if (symbols->drops_mapping_symbols && symbol->is_local && !symbol->is_function &&
	    symbol->size == 0)
		TRY(window_string(strings, symbol->name, &name));
	TRY_ALLOC(names_mapping_symbol(name) || vec_push(out, *symbol));
	return NULL;
}

struct error *symbols_collect(const struct symbols *symbols, bool (*wanted)(const struct symbol *),
			      symbol_vec *out)
{
	SCOPED(window_deinit) struct window window = {.section = &symbols->table};
	SCOPED(window_deinit) struct window strings = {.section = &symbols->names};
	size_t count = MIN(symbols->table.size / sizeof(Elf64_Sym), UINT32_MAX);
	for (size_t index = 0; index < count;) {
		struct cursor in;
		TRY(window_peek(&window, index * sizeof(Elf64_Sym), SCAN_SIZE, &in));
		for (; cursor_left(&in) >= sizeof(Elf64_Sym); index++) {
			Elf64_Sym entry;
			memcpy(&entry, in.at, sizeof(entry));
			cursor_skip(&in, sizeof(entry));
			entry.st_value = elf_symbol_address(symbols->elf, &entry);
			struct symbol symbol = {.index = (uint32_t)index};
			if (entry.st_name < symbols->names.size &&
			    describe(symbols->elf, &entry, &symbol) && wanted(&symbol))
				TRY(add_symbol(symbols, &strings, &symbol, out));
		}
	}
	return NULL;
}

/* Assembly often leaves symbols without a type or a size; of those, only scope tells a label. */
static bool is_label_in(const struct symbol *symbol, const struct symbol *function)
{
	if (symbol->address - function->address < function->size)
		return true;
	return function->size == 0 && !symbol->is_function && symbol->is_local;
}

/* Of the names at one address, BOLT's discoverFileObjects goes by the first plain function's. */
static int rank(const struct symbol *symbol)
{
	return symbol->is_function + (symbol->is_function && !symbol->is_ifunc);
}

static struct error *drop_aliases_and_labels(struct symbols *symbols)
{
	struct symbol *functions = symbols->functions.items;
	size_t kept = 0;
	vec_each(symbol, &symbols->functions) {
		struct symbol *last = kept ? &functions[kept - 1] : NULL;
		if (last && last->address == symbol->address) {
			uint64_t size = MAX(last->size, symbol->size);
			if (rank(symbol) > rank(last))
				*last = *symbol;
			last->size = size;
		} else if (!last || !is_label_in(symbol, last)) {
			functions[kept++] = *symbol;
		} else if (symbol->is_function && !symbol->is_local) {
			TRY_ALLOC(vec_push(&symbols->inner_entries, symbol->address));
		}
	}
	symbols->functions.count = kept;
	return NULL;
}

struct error *symbols_load_functions(struct symbols *symbols)
{
	TRY(symbols_collect(symbols, symbol_is_in_code, &symbols->functions));
	TRY_ALLOC(vec_sort_by(&symbols->functions, address));
	TRY(drop_aliases_and_labels(symbols));

	vec_each(function, &symbols->functions) {
		const struct elf_section *section =
			function->size ? NULL
				       : elf_code_section_at(symbols->elf, function->address);
		if (!section)
			continue;
		function->size =
			section->header.sh_size - (function->address - section->header.sh_addr);
		if (function != &vec_last(&symbols->functions))
			function->size =
				MIN(function->size, function[1].address - function->address);
	}
	return NULL;
}

const struct symbol *symbols_function_at(const struct symbols *symbols, uint64_t address)
{
	size_t after = vec_upper_bound(&symbols->functions, address, address);
	const struct symbol *function = after ? &symbols->functions.items[after - 1] : NULL;
	return function && address - function->address < function->size ? function : NULL;
}

static bool is_script_symbol(const struct symbol *symbol)
{
	return !symbol->is_local && symbol->size == 0;
}

struct error *find_script_symbols(const struct elf *elf, struct script_symbol *wanted, size_t count)
{
	struct symbols symbols;
	symbols_init(&symbols, elf);
	SCOPED(vec_deinit) symbol_vec candidates = {0};
	SCOPED(window_deinit) struct window names = {.section = &symbols.names};
	TRY(symbols_collect(&symbols, is_script_symbol, &candidates));
	TRY_ALLOC(vec_sort_by(&candidates, name));
	vec_each(symbol, &candidates) {
		const char *name;
		TRY(window_string(&names, symbol->name, &name));
		for (size_t i = 0; i < count; i++)
			if (strcmp(name, wanted[i].name) == 0)
				wanted[i].address = symbol->address;
	}
	return NULL;
}

struct error *symbols_mention(const struct symbols *symbols, const char *name, bool *found)
{
	return section_contains(&symbols->names, name, strlen(name) + 1, found);
}
