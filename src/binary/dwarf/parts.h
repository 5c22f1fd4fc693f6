/* Corrections to what DWARF says of a function that lies in several places. */
#pragma once

#include "base/string_pool.h"
#include "binary/dwarf/function.h"
#include "binary/symbols.h"

/*
 * lld's --optimize-bb-jumps deletes a jump from the end of one section to the start of the next. It
 * corrects the symbol's size, but DWARF's ranges still reach over the jump, into other code.
 */
void clip_to_symbols(range_vec *ranges, const struct symbols *symbols);

/*
 * Compilers list the part with the entry first, except that clang up to 19 lists it last. `names`
 * is a window on those of `symbols`. Leaves `*entry` alone if no symbol tells.
 */
MUST_CHECK struct error *find_entry_part(const range_vec *parts, const struct symbols *symbols,
					 struct window *names, uint64_t *entry);

/*
 * LLVM describes the blocks that it outlines as a function f.cold.N that starts at line 0. Their
 * lines are f's, so each becomes one more copy of f, if that is among `functions`.
 */
MUST_CHECK struct error *rejoin_outlined_code(debug_function_vec *functions,
					      struct string_pool *names);
