/* What tells one build from another where there is no build id. */
#pragma once

#include "binary/elf.h"

/*
 * A hash of .text, which stripping and patchelf leave alone; 0 if there is no such section, or if
 * there is a build id. Recordings hold it, so the way of hashing must not change.
 */
MUST_CHECK struct error *elf_fingerprint(const struct elf *elf, uint64_t *fingerprint);
