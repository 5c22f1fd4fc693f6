/*
 * The functions that a binary has, outlined or inlined, by the hash of each name they go by. It
 * reads only as much of the binary as it takes to find what is asked for.
 */
#pragma once

#include "binary/dwarf/debug_info.h"
#include "binary/names.h"

struct known_function {
	uint64_t key;
	const char *name;
	bool has_symbol;
};

/*
 * The hashes of a name as LLVM has it; as GCC does, without .isra.0 and the like; and as an older
 * GCC does. One that is the same as that before it is 0.
 */
struct name_hashes {
	const char *key;
	uint64_t hashes[3];
};

enum index_depth {
	INDEX_EMPTY,
	INDEX_OF_SYMBOLS,
	INDEX_OF_PROFILED_CODE, /* and what was inlined into the functions that the profile names */
	INDEX_OF_ALL_CODE,
};

/* Set the first three fields, and zero the rest. */
struct function_index {
	struct image *image; /* with its symbols loaded */
	bool is_for_gcc, cuts_names;
	MAP(struct { uint64_t key; }) profiled; /* hashes of names */
	struct string_pool plain_profiled; /* those that may be the plain names of C++ functions */

	enum index_depth depth;
	struct string_pool texts;
	named_symbol_vec symbols;
	struct debug_info debug;    /* of the code that this depth covers */
	const char *why_incomplete; /* NULL if a function that is not known is not there */
	MAP(struct known_function) known;
	MAP(struct name_hashes) names; /* of every symbol of code, and every scope that has one */
	struct string_pool plain_inlinees;
};

/* Tell first of each function that had code of its own when it was profiled. */
MUST_CHECK struct error *function_index_want(struct function_index *index, uint64_t hash,
					     const char *name);
/* Reads on to `depth` at least. */
MUST_CHECK struct error *function_index_read(struct function_index *index, enum index_depth depth);
/*
 * Reads on until it knows the function or, if `symbol` is not NULL, another variant of that C++
 * constructor or destructor, since DWARF may name any. Gives NULL if the binary has neither.
 */
MUST_CHECK struct error *function_index_find(struct function_index *index, uint64_t hash,
					     const char *symbol,
					     const struct known_function **found);
/* Whether a mangled symbol could be that of an inlined function which has only its plain name. */
bool function_index_may_have(struct function_index *index, const char *symbol);
void function_index_deinit(struct function_index *index);
