/* What of a function's code stays the same when it is built again at another address. */
#pragma once

#include "flow/function.h"
#include "rebase/revision.h"

/* Sets the shape, layout, runs and calls of each body. */
MUST_CHECK struct error *read_shapes(struct revision *revision);

/* The key of the other function that the instruction calls or jumps to; or 0. */
uint64_t target_key(const struct revision *revision, const struct flow_function *function,
		    const struct instruction *instruction);
/* As in struct element. */
uint64_t instruction_traits(const struct instruction *instruction, uint64_t target_key);
uint64_t callee_traits(uint64_t key);
