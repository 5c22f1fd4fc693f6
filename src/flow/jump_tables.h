/* The cases of a switch, as BOLT's BinaryContext::analyzeJumpTable finds them. */
#pragma once

#include "flow/function.h"

/* Marks the cases of its switches in `starts`, and adds the edges to them to `jumps`. */
MUST_CHECK struct error *find_cases(struct flow_function *function);

/* A jump just past the end comes from __builtin_unreachable, and BOLT takes it for a nop. */
static inline bool is_unreachable(const struct flow_function *function, uint64_t address)
{
	return address == vec_last(&function->parts).end &&
	       !symbols_function_at(&function->image->symbols, address);
}
