/* What stays of a name when its program is built again. */
#pragma once

#include "base/error.h"
#include "base/string_pool.h"

/*
 * A hash of `name` without the compiler's suffixes, Rust's hashes, and the numbers of closures.
 * `is_numbered` is set if an edit nearby could give the name to another function.
 */
MUST_CHECK struct error *name_key(const char *name, uint64_t *key, bool *is_numbered);
/* Of a path, or of rustc's codegen unit, without folders or the crate's hash. NULL without memory.
 */
MUST_CHECK const char *stable_file(struct string_pool *pool, const char *path, size_t length);
