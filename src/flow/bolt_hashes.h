/* The hashes by which llvm-bolt tells that a function is unchanged, or matches its blocks. */
#pragma once

#include "base/writer.h"
#include "flow/function.h"

/* A zeroed one is ready. */
struct bolt_hashes {
	uint64_t function;
	VEC(struct bolt_block_hash {
		uint64_t hash;
		uint64_t loose; /* of its mnemonics alone */
		uint64_t of_predecessors;
		uint64_t of_successors;
	}) blocks;
	uint64_t unknown;	/* the address of an instruction that the table lacks, or 0 */
	bool has_doubtful_jump; /* which perf2bolt may take for a tail call, though llvm-bolt does
				   not */

	struct writer names, with_operands, joined;
	text_vec mnemonics;
};

/*
 * The graph has BOLT's blocks, and only those with a count get a whole hash. Without a table for
 * its architecture, all hashes are 0.
 */
MUST_CHECK struct error *bolt_hashes_compute(struct bolt_hashes *hashes,
					     struct flow_function *function);
void bolt_hashes_deinit(struct bolt_hashes *hashes);
