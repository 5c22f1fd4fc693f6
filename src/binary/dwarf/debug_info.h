/*
 * Reading DWARF for the functions that hold given addresses, in one sweep over .debug_info.
 * Of any other unit, only the first DIE is read.
 */
#pragma once

#include "binary/dwarf/walk.h"
#include "binary/image.h"

/* Units that were passed over for one reason, and the error of the first. */
struct skipped_units {
	size_t count;
	uint64_t first_offset;
	struct error *first;
};

struct indexed_part {
	uint64_t start, end;
	size_t function;
};

struct debug_info {
	debug_function_vec functions; /* in order of entry; each has a name */
	struct skipped_units damaged, missing_dwo;
	text_vec paths;			/* by number, if files were asked for */
	VEC(struct indexed_part) parts; /* in order */
	VEC(struct arena) arenas;
};

enum wanted_files {
	FILES_NONE,
	FILES_OF_FUNCTIONS,
	FILES_OF_LINES,	  /* and of functions and inlined calls, at the cost of discriminators */
	COLUMNS_OF_LINES, /* the same, with columns in place of their files */
};

struct debug_request {
	/* In order. NULL for every function: in full with files, and else just its name. */
	const number_vec *addresses;
	struct string_pool *names;
	enum wanted_files files;
	/* As in GCC's profiles; in LLVM's they start at line 0. Needs files. */
	bool lambdas_start_at_class;
};

/*
 * Reads the image's `dwarf_file`. Its symbols, if they are loaded, correct the functions' parts and
 * entries and, when every function is asked for, add those that have no DIE.
 *
 * `info` starts zeroed. Call debug_info_deinit even after a failure.
 */
MUST_CHECK struct error *debug_info_read(struct debug_info *info, const struct image *image,
					 struct debug_request request);
void debug_info_deinit(struct debug_info *info);

/* The function that holds `address`, or NULL. */
struct debug_function *debug_info_function_at(const struct debug_info *info, uint64_t address);
/* Says what kept units from being read, or gives NULL if all were. */
MUST_CHECK struct error *debug_info_fault(const struct debug_info *info, const struct image *image);

static inline bool debug_info_is_whole(const struct debug_info *info)
{
	return info->damaged.count + info->missing_dwo.count == 0;
}
