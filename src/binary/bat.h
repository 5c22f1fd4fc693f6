/*
 * BOLT's address translation table (`--enable-bat`), which tells where each block and branch of a
 * rewritten function was in the original. Only the functions that are asked for are decoded.
 */
#pragma once

#include "base/map.h"
#include "binary/image.h"

#define BAT_SECTION ".note.bolt_bat"

/* The start of a block, or a branch or call. */
struct bat_entry {
	uint64_t address;
	uint64_t input; /* its offset in the original function */
	uint64_t block_hash;
	uint32_t block_id;
	bool is_branch;
};

struct bat_function {
	uint64_t address; /* of its hot part, whose symbol has its name */
	uint64_t hash, block_count;
	size_t index;	 /* in `functions` */
	range_vec parts; /* in order of address */
	/* In order of address. Blocks that BOLT deleted are at the end of the hot part. */
	VEC(struct bat_entry) entries;
};

/* A zeroed one has no functions. */
struct bat {
	const struct image *image;
	struct section section;
	struct window window;
	struct code code;
	MAP(struct bat_part {
		uint64_t key;	 /* its address */
		uint64_t offset; /* of what follows that in the section */
		uint32_t hot;	 /* the index of its function's first part */
		uint32_t next;	 /* and of the next, or 0 */
		struct bat_function *function;
	}) parts;
	VEC(struct bat_function *) functions; /* in the order in which they were asked for */
};

/* Does nothing unless the image was rewritten. Its symbols are loaded. `bat` must not move. */
MUST_CHECK struct error *bat_read(struct bat *bat, const struct image *image);
void bat_deinit(struct bat *bat);

/* Decodes the function that holds `address`, if it was rewritten. */
MUST_CHECK struct error *bat_want(struct bat *bat, uint64_t address);
/* The function that holds `address`, if it was rewritten and asked for; else NULL. */
const struct bat_function *bat_function_at(const struct bat *bat, uint64_t address);

/* The last entry at or before `address` within its part, or NULL. */
const struct bat_entry *bat_entry_at(const struct bat_function *function, uint64_t address);
/* The same, of the entries for blocks. */
const struct bat_entry *bat_block_at(const struct bat_function *function, uint64_t address);
/* The first block after `entry` that has code, if it starts at or before `end`; else NULL. */
const struct bat_entry *bat_next_block(const struct bat_function *function,
				       const struct bat_entry *entry, uint64_t end);
/* The rewritten instruction at an entry. For one thread at a time. */
MUST_CHECK struct error *bat_instruction(struct bat *bat, const struct bat_entry *entry,
					 struct instruction *out);
