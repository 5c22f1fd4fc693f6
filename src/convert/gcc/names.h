/* The names by which GCC looks functions up, before it has made any clones of them. */
#pragma once

#include "binary/dwarf/debug_info.h"
#include "binary/symbols.h"

struct gcc_name {
	const struct source_function *key;
	const char *name;
};

/* Set the first three fields, and zero the rest. */
struct gcc_names {
	const struct debug_info *debug;
	struct string_pool *pool;
	unsigned reader; /* a release of GCC */

	pthread_mutex_t lock; /* over the rest */
	MAP(struct gcc_name) known;
	/* A name with a semicolon, which would pass for the end of a file's. */
	const char *unwritable;
};

/* Tell of each function's symbol before asking for any name. */
MUST_CHECK struct error *gcc_names_add_symbol(struct gcc_names *names,
					      const struct debug_function *function,
					      const char *symbol);
/*
 * Interned, and "file;symbol" for a release that reads files. NULL without memory. Several threads
 * may call it at once.
 */
MUST_CHECK const char *gcc_name(struct gcc_names *names, const struct source_function *function);
void gcc_names_deinit(struct gcc_names *names);
