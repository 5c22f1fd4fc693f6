/*
 * Reading DWARF for the functions that hold given addresses, in one sweep over .debug_info.
 * Of any other unit, only the first DIE is read.
 */
#pragma once

#include "binary/binary.h"
#include "binary/dwarf/walk.h"
#include "binary/symbols.h"

/* Units that were passed over for one reason, and the error of the first. */
struct skipped_units {
	size_t count;
	uint64_t first_offset;
	struct error *first;
};

struct debug_info {
	debug_function_vec functions; /* in order of entry; each has a name */
	struct skipped_units damaged, missing_dwo;
	text_vec paths; /* by number, if files were asked for */
	VEC(struct arena) arenas;
};

enum wanted_files {
	FILES_NONE,
	FILES_OF_FUNCTIONS,
	FILES_OF_LINES,	  /* and of functions and inlined calls, at the cost of discriminators */
	COLUMNS_OF_LINES, /* the same, with columns in place of their files */
};

struct debug_request {
	const struct binary *binary;
	const struct elf *debug; /* the file that has .debug_info */
	/* In order. NULL for every function: in full with files, and else just its name. */
	const number_vec *addresses;
	struct string_pool *names;
	size_t workers;
	enum wanted_files files;
	/* As in GCC's profiles; in LLVM's they start at line 0. Needs files. */
	bool lambdas_start_at_class;
	/*
	 * Loaded, or NULL. They correct the functions' parts and entries and, when every function
	 * is asked for, add those that have no DIE.
	 */
	const struct symbols *symbols;
};

/* `info` starts zeroed. Call debug_info_deinit even after a failure. */
MUST_CHECK struct error *debug_info_read(struct debug_info *info,
					 const struct debug_request *request);
void debug_info_deinit(struct debug_info *info);
