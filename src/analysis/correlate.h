/* Reading from a binary what its raw profiles leave out. */
#pragma once

#include "profile/llvm_instr/correlation.h"

/* `path` is the binary or its debug file, and must outlive `correlation`, which starts zeroed. */
MUST_CHECK struct error *read_correlation(const char *path, struct instr_correlation *correlation);
