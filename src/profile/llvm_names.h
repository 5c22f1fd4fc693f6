/* How LLVM's profiles name functions. */
#pragma once

#include "base/symbol_names.h"

/*
 * An interned name as LLVM looks it up: without the suffixes of ThinLTO, of partial inlining, of
 * clones and of a coroutine's parts. NULL without memory.
 */
MUST_CHECK const char *llvm_canonical_name(struct string_pool *names, const char *name);
size_t llvm_canonical_length(const char *name);

/*
 * When clang reads a profile, the call that resumes a coroutine has no target yet. So it finds the
 * counts of such a part only in the coroutine's own profile, never under a caller.
 */
static inline bool is_coroutine_part(const char *name)
{
	return has_suffix(name, SUFFIX_COROUTINE);
}
/* The number that stands for a name: the start of its MD5 hash. */
uint64_t llvm_name_hash(const char *name);
/* That number as a profile with `has_md5_names` holds it. NULL without memory. */
MUST_CHECK const char *llvm_hashed_name(struct string_pool *names, uint64_t hash);
