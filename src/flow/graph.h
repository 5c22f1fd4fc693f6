/*
 * A function's control-flow graph. Each place where a block may start has its reasons, and a caller
 * chooses which count.
 */
#pragma once

#include "flow/function.h"
#include "flow/place.h"

enum block_start {
	START_OF_PART = 1 << 0,	     /* or after data */
	START_AFTER_BRANCH = 1 << 1, /* after a jump, return or trap, but for the next two */
	/* The `jmp` right after a conditional jump, where both stay in the function. */
	START_ELSE_JUMP = 1 << 2,
	/* After a jump just past the function's end, which comes from __builtin_unreachable. */
	START_AFTER_UNREACHABLE = 1 << 3,
	START_JUMP_TARGET = 1 << 4,
	/* A case of a switch, a label whose address is taken, a landing pad, or another way in. */
	START_INDIRECT_TARGET = 1 << 5,
	START_SEEN = 1 << 6, /* counts show that control arrives there */

	/*
	 * As BOLT's BinaryFunction::disassemble and buildCFG. BOLT discards a function's profile
	 * for an edge to anywhere else, while it can infer one that is missing: in doubt, no block.
	 */
	BLOCKS_OF_BOLT =
		START_AFTER_BRANCH | START_JUMP_TARGET | START_INDIRECT_TARGET | START_SEEN,
	/* These have one jump at most, and need no more than the function's own instructions. */
	BLOCKS_OF_DIRECT_JUMPS = START_OF_PART | START_AFTER_BRANCH | START_ELSE_JUMP |
				 START_AFTER_UNREACHABLE | START_JUMP_TARGET,
};

/* Before graph_build: takes the starts that traces prove, such as labels of a computed goto. */
void graph_note_traces(struct flow_function *function, const trace_vec *traces);
/* Sets the blocks and edges, with counts of 0. The image's symbols are loaded. */
MUST_CHECK struct error *graph_build(struct flow_function *function, unsigned reasons);

/* The conditional jump's edge, which that of its other arm follows; or NULL. */
static inline struct flow_edge *block_decision(const struct flow_function *function,
					       const struct flow_block *block)
{
	struct flow_edge *edge = function->edges.items + block->first_edge;
	return block->first_edge < block->end_edge &&
			       function->code.instructions.items[edge->source].kind ==
				       INSTRUCTION_CONDITIONAL_JUMP
		       ? edge
		       : NULL;
}

/* To LLVM a lock prefix is an instruction, so for BOLT the rest starts a byte later. */
static inline uint64_t bolt_source_address(const struct instruction *instruction)
{
	return instruction->address + (instruction->kind == INSTRUCTION_LOCKED);
}

/* As code_find, for an address in a profile of BOLT's. */
size_t bolt_find_instruction(const struct code *code, uint64_t address);
