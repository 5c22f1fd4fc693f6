/*
 * Virtual unwinding, as llvm-profgen's VirtualUnwinder. A sample's call chain gives the callers of
 * its newest branch only. Going back through the branches, undoing a call takes a caller away and
 * undoing a return adds one, which gives every range its own callers.
 */
#pragma once

#include "binary/image.h"
#include "counts/target.h"
#include "flow/code_map.h"

/* Set the first two fields, and zero the rest. */
struct unwinder {
	size_t chain_depth;	/* how many callers of a chain to use, up to MAX_CHAIN_DEPTH */
	bool keeps_frame_edges; /* for a format that finds the missing caller itself */
	struct known_code code;
};

/* The image's symbols are loaded before the first sample. */
MUST_CHECK struct error *unwinder_start(struct unwinder *unwinder, const struct image *image);
void unwinder_deinit(struct unwinder *unwinder);

/* Counts the sample's branches in their contexts. Several threads may call it at once. */
MUST_CHECK struct error *unwinder_count(const struct unwinder *unwinder, struct counting *counting,
					const struct sample *sample);
