/* What only symbols tell of AArch64 code: where it holds data, and the linker's veneers. */
#pragma once

#include "binary/elf.h"

/* Sets the `data_in_code` and `veneers` of `elf`, if `symbol_file` has a whole symbol table. */
MUST_CHECK struct error *find_mapping_symbols(struct elf *elf, const struct elf *symbol_file);
