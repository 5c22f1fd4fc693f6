/*
 * Virtual unwinding. A sample's call chain gives the callers of its newest branch only. Going back
 * through the branches, undoing a call takes a caller away and undoing a return adds one, which
 * gives every range its own callers.
 */
#pragma once

#include "binary/code_map.h"
#include "convert/convert.h"

#include <pthread.h>

struct open_call {
	uint32_t call;	  /* OUTSIDE for any number of frames in other code */
	uint32_t context; /* of its callee */
};

struct unwinding_thread {
	struct code_map code;
	VEC(struct open_call) calls; /* outermost first */
};

struct unwinder {
	struct symbols symbols;
	size_t chain_depth;
	bool keeps_frame_edges; /* for a format that finds the missing caller itself */
	struct unwinding_thread threads[MAX_COUNTING_WORKERS];
	pthread_mutex_t lock;
	bool has_symbols; /* they are read when the first call chain comes */
};

/* `symbol_file` has the symbols of `binary`. At most `chain_depth` callers of a chain are used. */
void unwinder_init(struct unwinder *unwinder, const struct elf *binary,
		   const struct elf *symbol_file, size_t chain_depth);
void unwinder_deinit(struct unwinder *unwinder);

/* Counts the sample's branches in their contexts. Each worker may call it at the same time. */
MUST_CHECK struct error *unwinder_count(struct unwinder *unwinder, size_t worker,
					struct counts *counts, const struct sample *sample);
