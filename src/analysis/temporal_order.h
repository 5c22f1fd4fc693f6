/* An order of functions for the linker, so that a program's start touches few pages. */
#pragma once

#include "profile/llvm_instr/profile.h"

/* From the profile's temporal traces, in the form of `llvm-profdata order`. */
MUST_CHECK struct error *save_temporal_order(struct instr_profile *profile, const char *path,
					     size_t *count);
