/* What tells one build from another where there is no build id. */
#pragma once

#include "binary/elf.h"

/*
 * `pgokit record` puts a fingerprint where perf has the generation of a file's inode. That has 32
 * bits, so this one tells the two apart.
 */
#define FINGERPRINT_MARK ((uint64_t)1 << 63)

/*
 * A hash of .text, which stripping and patchelf leave alone; 0 if there is no such section, or if
 * there is a build id. Recordings hold it, so the way of hashing must not change.
 */
MUST_CHECK struct error *elf_fingerprint(const struct elf *elf, uint64_t *fingerprint);
