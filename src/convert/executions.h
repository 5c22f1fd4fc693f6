/* How often each instruction of a function ran, and where in the source it is from. */
#pragma once

#include "binary/dwarf/function.h"
#include "convert/range_usage.h"

/* One thread's. Set `code.elf`, and zero the rest. */
struct executions {
	struct code code;
	source_location_vec locations; /* for each instruction */
	number_vec counts;	       /* likewise */
	bool has_run;		       /* some count is not 0 */
	struct range_usage usage;      /* of all functions so far */
};

/* Whether a trace to a function's entry calls it. A tail call does, and a loop does not. */
static inline bool trace_enters(const struct trace *trace, bool is_from_within)
{
	return trace_has_branch(trace) && trace->kind != INSTRUCTION_RETURN &&
	       (!is_from_within || is_call(trace->kind));
}

MUST_CHECK struct error *executions_count(struct executions *executions, const trace_vec *traces,
					  const struct debug_function *function);
void executions_deinit(struct executions *executions);
