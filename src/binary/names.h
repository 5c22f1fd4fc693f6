/* Symbols by name, and the names by which BOLT knows them: `global`, `local/1`, `imported@PLT`. */
#pragma once

#include "binary/image.h"
#include "binary/plt.h"

struct named_symbol {
	struct symbol symbol;
	const char *name; /* interned */
};

/* In order of address, and then of the symbol table. */
typedef VEC(struct named_symbol) named_symbol_vec;

/* Reads the name of every symbol of code. The image's symbols are loaded. */
MUST_CHECK struct error *name_code_symbols(const struct image *image, struct string_pool *pool,
					   named_symbol_vec *symbols);

/* The same for those at `addresses`, which are in order, and for all whose names `pool` has then.
 */
MUST_CHECK struct error *name_functions_at(const struct image *image, const number_vec *addresses,
					   struct string_pool *pool, named_symbol_vec *symbols);

/* Gives the symbols at `address` one by one. `previous` starts as NULL, and so the list ends. */
const struct named_symbol *next_symbol_at(const named_symbol_vec *symbols, uint64_t address,
					  const struct named_symbol *previous);

/*
 * Replaces each of the symbols of `from` with the one of its name in `to`, or with a zeroed one.
 * Those that share a name pair up in the order of their tables.
 */
MUST_CHECK struct error *find_namesakes(const struct image *from, const struct image *to,
					symbol_vec *symbols);

/* A local symbol belongs to the last of these before it in the table. */
struct file_symbol {
	uint64_t index;
	const char *name;
};

typedef VEC(struct file_symbol) file_symbol_vec;

MUST_CHECK struct error *list_file_symbols(const struct image *image, struct string_pool *pool,
					   file_symbol_vec *files);
/* NULL for a global one, or if it is not known. */
const char *file_of_symbol(const file_symbol_vec *files, const struct symbol *symbol);

struct named_code {
	uint64_t key;		     /* where it starts */
	const struct symbol *symbol; /* NULL for a PLT stub */
	const char *name;
	uint64_t origin; /* what offsets count from: for a stub without a name, its section */
};

/*
 * Ask for names by address, or for symbols by name, and then call bolt_names_read. Set `image`,
 * whose symbols are loaded, and zero the rest.
 */
struct bolt_names {
	const struct image *image;
	bool names_files; /* local symbols are given as `local/file.c/1` */
	struct string_pool pool;
	named_symbol_vec namesakes; /* every symbol with a plain name that was asked for */
	MAP(struct bolt_name {
		const char *key;
		const struct symbol *symbol; /* NULL unless one of code has this name */
		uint64_t locals;	     /* how many have been numbered under it */
	}) by_name;
	bool wants_symbols;

	struct code code;
	MAP(struct named_code) wanted;
	plt_stub_vec stubs;
	MAP(struct stub_place {
		uint64_t key; /* an address that was asked for */
		size_t index;
	}) in_stubs;
	struct range recent;
	size_t recent_index;
};

#define NO_NAME SIZE_MAX

/* Gives the index in `wanted` of the function or stub that holds `address`, or NO_NAME. */
MUST_CHECK struct error *bolt_names_want(struct bolt_names *names, uint64_t address, size_t *index);
/* The same again, for any thread. NULL if `address` was not asked for, or has no name. */
const struct named_code *bolt_names_at(const struct bolt_names *names, uint64_t address);
/* `name` may also be "local/file.c/1" or, with aliases, "main(*2)". */
MUST_CHECK struct error *bolt_names_want_symbol(struct bolt_names *names, const char *name);
MUST_CHECK struct error *bolt_names_read(struct bolt_names *names);
/* NULL if there is none. */
const struct symbol *bolt_names_find_symbol(struct bolt_names *names, const char *name);
void bolt_names_deinit(struct bolt_names *names);

/* These are BOLT's own names, for code that has no symbol. */
static inline bool is_bolt_stub(const char *name)
{
	return strstr(name, "@PLT") || starts_with(name, "__BOLT_");
}
