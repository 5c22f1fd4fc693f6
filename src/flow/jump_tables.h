/* The cases of a switch, as BOLT's BinaryContext::analyzeJumpTable finds them. */
#pragma once

#include "flow/function.h"

/* Adds to `function->jumps` those of the indirect jump at instruction `jump`, if it has a table. */
MUST_CHECK struct error *find_cases(struct flow_function *function, size_t jump);

/* A jump just past the end comes from __builtin_unreachable, and BOLT takes it for a nop. */
static inline bool is_unreachable(const struct flow_function *function, uint64_t address)
{
	return address == vec_last(&function->parts).end &&
	       !symbols_function_at(&function->image->symbols, address);
}
