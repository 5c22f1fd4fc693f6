#include "convert/executions.h"

/* Leaves each count as the difference from the one before. */
static void add_ranges(struct executions *executions, const trace_vec *traces,
		       const struct function_part *part)
{
	size_t at = vec_lower_bound(traces, to, part->start);
	for (; at < traces->count && traces->items[at].to < part->end; at++) {
		const struct trace *trace = &traces->items[at];
		size_t first, last;
		if (!trace_has_range(trace) ||
		    !use_range(&executions->usage, &executions->code, trace, &first, &last))
			continue;
		executions->counts.items[first] += trace->count;
		executions->counts.items[last + 1] -= trace->count;
	}
}

struct error *executions_count(struct executions *executions, const trace_vec *traces,
			       const struct debug_function *function)
{
	struct code *code = &executions->code;
	TRY(debug_function_decode(function, code));
	TRY(debug_function_locate(function, code, &executions->locations));
	TRY_ALLOC(vec_reset(&executions->counts, code->instructions.count + 1));
	executions->usage.undecodable_functions += code->has_invalid;

	uint64_t used_before = executions->usage.used;
	vec_each(part, &function->parts)
		add_ranges(executions, traces, part);
	executions->has_run = executions->usage.used != used_before;
	executions->counts.count--;
	for (size_t i = 1; i < executions->counts.count; i++)
		executions->counts.items[i] += executions->counts.items[i - 1];
	return NULL;
}

void executions_deinit(struct executions *executions)
{
	code_deinit(&executions->code);
	vec_deinit(&executions->locations);
	vec_deinit(&executions->counts);
}
