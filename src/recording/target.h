/* Matching the files and addresses of a recording with those of a target. */
#pragma once

#include "counts/target.h"

/* The file offset of the code at a linked address, or OUTSIDE. */
uint32_t target_offset_of(const struct recording_target *target, uint64_t address);

/*
 * Tools such as patchelf move code within a file, and keep its addresses and its build id. These
 * two take what was mapped of such a copy, and give the offset in the target's own file.
 */
uint64_t target_offset_of_window(const struct recording_target *target, struct code_window window);
void target_adjust_mapping(const struct recording_target *target, struct mapping *mapping);

enum file_match { MATCH_NONE, MATCH_BY_NAME, MATCH_BY_BUILD_ID };

/* Whether the target is the file that a recording has under `path` and `id`. */
enum file_match target_match(const struct recording_target *target, const char *path,
			     const struct build_id *id, bool ignore_build_id);
/* Whether a recording would call the target by `path`, or by another with the same last part. */
bool target_has_name(const struct recording_target *target, const char *path);
/* The name that was given to memfd_create, or NULL if `path` is not that of such a file. */
const char *memfd_name(const char *path);
