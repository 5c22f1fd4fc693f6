/* From a binary that BOLT rewrote back to the one that it was given. */
#pragma once

#include "flow/place.h"

/* The build id that the image had before BOLT, if that rewrote it. */
struct build_id original_build_id(const struct image *image);
/* Refuses an `original` whose build id is not the one that `rewritten` was made from. */
MUST_CHECK struct error *check_is_original(const struct image *rewritten,
					   const struct image *original);

/*
 * Replaces the counts with those that a recording of the original would have had, as far as BOLT's
 * table tells: the same blocks in the same order, with the branches that the original takes.
 */
MUST_CHECK struct error *move_to_original(struct placed_counts *counts, struct image *rewritten,
					  struct image *original);
