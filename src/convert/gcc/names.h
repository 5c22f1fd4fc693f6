/* The names by which GCC looks functions up, before it has made any clones of them. */
#pragma once

#include "binary/dwarf/debug_info.h"
#include "binary/symbols.h"

struct gcc_name {
	const char *key; /* interned, and "file;symbol" for a release that reads files */
};

struct symbol_name {
	const struct source_function *key;
	uint32_t number;
};

struct source_name {
	struct source_name_key {
		const char *name, *path;
	} key;
	uint32_t number;
};

/* Set the first three fields, and zero the rest. */
struct gcc_names {
	const struct debug_info *debug;
	struct string_pool *pool;
	unsigned reader; /* a release of GCC */

	MAP(struct symbol_name) from_symbols;
	VEC(MAP(struct source_name)) known; /* to each worker, which so seldom needs the lock */

	pthread_mutex_t lock; /* over the rest */
	MAP(struct gcc_name) all;
	/* A name with a semicolon, which would pass for the end of a file's. */
	const char *unwritable;
};

/* Tell of each function's symbol before asking for any name. */
MUST_CHECK struct error *gcc_names_add_symbol(struct gcc_names *names,
					      const struct debug_function *function,
					      const char *symbol);
/* The two steps of that. Several threads may take the first, which gives 0 for a poor name. */
MUST_CHECK struct error *gcc_symbol_number(struct gcc_names *names,
					   const struct debug_function *function,
					   const char *symbol, uint32_t *number);
MUST_CHECK struct error *gcc_names_prefer(struct gcc_names *names,
					  const struct debug_function *function, uint32_t number);
/* For one thread. NULL without memory. */
MUST_CHECK const char *gcc_name(struct gcc_names *names, const struct source_function *function);

/* Prepares for what follows. */
MUST_CHECK struct error *gcc_names_share(struct gcc_names *names);
/* Gives a number from 1, which depends on the threads. Each worker may call it at the same time. */
MUST_CHECK struct error *gcc_name_number(struct gcc_names *names, size_t worker,
					 const struct source_function *function, uint32_t *number);

/* Not while names are added. */
static inline const char *gcc_name_text(const struct gcc_names *names, uint32_t number)
{
	return names->all.items[number - 1].key;
}

void gcc_names_deinit(struct gcc_names *names);
