#include "convert/single_branches.h"

#include "binary/code.h"

/* Generated code can run a long way without a branch. */
#define MAX_RANGE_SIZE MIB

/* The last instruction that must run once the one at `start` has, or 0. */
static struct error *find_end(struct code *code, uint64_t start, uint64_t *end)
{
	*end = 0;
	for (uint64_t at = start; at - start < MAX_RANGE_SIZE;) {
		struct instruction instruction;
		TRY(code_peek(code, at, &instruction));
		if (instruction.kind == INSTRUCTION_INVALID ||
		    range_at(&code->elf->data_in_code, at))
			break;
		*end = at;
		if (is_branch(instruction.kind) || !falls_through(instruction.kind))
			break;
		at += instruction.size;
	}
	return NULL;
}

struct error *infer_ranges(struct conversion *conversion)
{
	SCOPED(code_deinit) struct code code = {.elf = &conversion->binary.elf};
	uint64_t start = 0, end = 0;
	vec_each(trace, &conversion->traces) {
		bool is_believed = !trace->from || is_branch(trace->kind);
		if (!trace->is_single || !trace->to || !is_believed)
			continue;
		if (trace->to < start || trace->to > end) {
			start = trace->to;
			TRY(find_end(&code, start, &end));
		}
		trace->end = end;
	}
	return NULL;
}
