/* Corrections to traces, where the code that ran is not quite what the compiler made. */
#pragma once

#include "flow/place.h"

/* Moves addresses within code that the kernel patched onto the instructions of its file. */
MUST_CHECK struct error *align_with_patches(trace_vec *traces, const struct elf *elf);

/*
 * A linker's veneer passes on a call that cannot reach its callee. This makes each branch to a
 * veneer go where that leads, and drops the veneers' own branches.
 */
MUST_CHECK struct error *bypass_veneers(trace_vec *traces, const struct elf *elf);

/*
 * Code can run on from one symbol into the next: between the sections of a function once the linker
 * has deleted their jumps, or in assembly. This gives such a range one trace for each symbol.
 */
MUST_CHECK struct error *split_run_ons(trace_vec *traces, struct image *image);
