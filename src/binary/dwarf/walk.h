/* Finding functions, and the calls inlined into them, among a unit's DIEs. */
#pragma once

#include "binary/dwarf/origins.h"
#include "binary/dwarf/ranges.h"
#include "binary/symbols.h"

/* Of DIEs, and so of inlining. Real code stays near a hundred. */
enum { MAX_DIE_DEPTH = 1024 };

struct wanted_address {
	uint64_t address;
	bool found;
};

/* One thread's. */
struct walker {
	const struct symbols *symbols; /* loaded, or NULL */
	struct window symbol_names;    /* scratch */
	const range_vec *bounds;       /* see list_code_bounds */
	struct origins origins;
	bool wants_all;			   /* every function, whatever its address */
	bool wants_only_names;		   /* and nothing inside them */
	bool wants_files_of_lines;	   /* in place of discriminators */
	bool wants_columns;		   /* likewise */
	VEC(struct wanted_address) wanted; /* in order */
	debug_function_vec functions;	   /* the results, which grow with each unit */
	range_vec ranges;		   /* scratch */
};

/* Adds the unit's functions that hold a wanted address. Their lines are still to be read. */
MUST_CHECK struct error *walk_unit(struct walker *walker, const struct unit *unit);
void walker_deinit(struct walker *walker);
