/*
 * Rust's two manglings: legacy (_ZN...17h<hash>E) and v0 (_R...). libiberty 20230104 has these too,
 * but never returns from _RMIC1aFGzzzzzzzzz_EuEh, and misprints constants of over 64 bits.
 */
#pragma once

#include "base/writer.h"

/*
 * Writes `symbol` demangled to `out`, an empty writer in memory. Returns false, with any text left
 * there, if it is not a well-formed Rust symbol or is past the limits of length and nesting.
 */
MUST_CHECK bool put_rust_symbol(struct writer *out, const char *symbol);
