/* The functions of a symbol table. Names stay in the file until they are asked for. */
#pragma once

#include "binary/elf.h"

struct symbol {
	uint64_t address, size;
	uint64_t name;	/* an offset in the string table */
	uint32_t index; /* in the symbol table */
	bool is_local, is_function, is_code;
	bool is_ifunc : 1; /* its address is that of its resolver */
	bool is_weak : 1;
};

typedef VEC(struct symbol) symbol_vec;

static inline bool symbol_is_in_code(const struct symbol *symbol)
{
	return symbol->is_code;
}

/* On AArch64, $x and $d mark the starts of code and of data, and name nothing. */
static inline bool names_mapping_symbol(const char *name)
{
	return name[0] == '$' && (name[1] == 'x' || name[1] == 'd') && (!name[2] || name[2] == '.');
}

struct symbols {
	const struct elf *elf;
	struct section table, names;
	bool drops_mapping_symbols;
	/* In order of address, without aliases or overlaps. One with no size gets all its room. */
	symbol_vec functions;
	/* Ways into the middle of a function, such as another's symbol, in order of address. */
	number_vec inner_entries;
};

/* Aims at .symtab, or failing that .dynsym, without reading either. */
void symbols_init(struct symbols *symbols, const struct elf *elf);
MUST_CHECK struct error *symbols_load_functions(struct symbols *symbols);
void symbols_deinit(struct symbols *symbols);

/* Appends the symbols that have an address and that `wanted` accepts, in the table's order. */
MUST_CHECK struct error *symbols_collect(const struct symbols *symbols,
					 bool (*wanted)(const struct symbol *), symbol_vec *out);
/* The function that holds `address`, or NULL. */
const struct symbol *symbols_function_at(const struct symbols *symbols, uint64_t address);

/* A global symbol without a size, as a linker script defines. */
struct script_symbol {
	const char *name;
	uint64_t address;
};

/* Sets the addresses of those that `elf` has. */
MUST_CHECK struct error *find_script_symbols(const struct elf *elf, struct script_symbol *wanted,
					     size_t count);
/* Whether any symbol's name ends in `name`. */
MUST_CHECK struct error *symbols_mention(const struct symbols *symbols, const char *name,
					 bool *found);
