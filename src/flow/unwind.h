/*
 * Virtual unwinding, as llvm-profgen's VirtualUnwinder. A sample's call chain gives the callers of
 * its newest branch only. Going back through the branches, undoing a call takes a caller away and
 * undoing a return adds one, which gives every range its own callers.
 */
#pragma once

#include "binary/image.h"
#include "counts/target.h"
#include "flow/code_map.h"

struct open_call {
	uint32_t call;	  /* OUTSIDE for any number of frames in other code */
	uint32_t context; /* of its callee */
};

struct unwinding_thread {
	struct code_map code;
	VEC(struct open_call) calls; /* outermost first */
};

/* Set the first two fields, and zero the rest. */
struct unwinder {
	size_t chain_depth;	/* how many callers of a chain to use, up to MAX_CHAIN_DEPTH */
	bool keeps_frame_edges; /* for a format that finds the missing caller itself */
	struct unwinding_thread threads[MAX_COUNTING_WORKERS];
};

/* The image's symbols are loaded. */
void unwinder_start(struct unwinder *unwinder, const struct image *image);
void unwinder_deinit(struct unwinder *unwinder);

/* Counts the sample's branches in their contexts. Each worker may call it at the same time. */
MUST_CHECK struct error *unwinder_count(struct unwinder *unwinder, size_t worker,
					struct counts *counts, const struct sample *sample);
