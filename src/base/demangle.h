/* Symbols as their authors wrote them. */
#pragma once

#include "base/writer.h"

/* A symbol that would grow past this stays mangled: back references can double it at each step. */
#define MAX_DEMANGLED_LENGTH (64 * KIB)

/*
 * Writes `name` with each C++ or Rust symbol in it demangled. The rest, such as the file of a local
 * function, is copied, and so is a symbol that is not well formed.
 */
void put_demangled(struct writer *out, const char *name);

/*
 * Where the digit is that says which variant of a C++ constructor or destructor `symbol` is, if it
 * is one of `variants`; otherwise 0.
 */
size_t find_structor_variant(const char *symbol, const char *variants);
