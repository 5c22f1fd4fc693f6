#include "flow/graph.h"

#include "base/symbol_names.h"
#include "binary/arch/arch.h"
#include "flow/jump_tables.h"

/* Gives the instruction at `address`, or NO_BLOCK. */
static uint32_t note_start(struct flow_function *function, uint64_t address,
			   enum block_start reason)
{
	size_t index = flow_holds(function, address) ? code_find(&function->code, address)
						     : NO_INSTRUCTION;
	if (index == NO_INSTRUCTION)
		return NO_BLOCK;
	function->starts.items[index] |= (uint8_t)reason;
	return (uint32_t)index;
}

/* An indirect jump from another function may be a longjmp, which BOLT knows nothing of. */
void graph_note_traces(struct flow_function *function, const trace_vec *traces)
{
	bool has_tables = function->code.elf->architecture->find_jump_table;
	vec_each(part, &function->parts)
		vec_each_within(trace, traces, to, part->start, part->end)
			if (flow_holds(function, trace->from)
				    ? has_tables && trace->kind == INSTRUCTION_INDIRECT_JUMP
				    : is_direct_branch(trace->kind))
				note_start(function, trace->to, START_SEEN);
}

/* Why a block may start at `next`, going by the instruction before it; or 0. */
static unsigned start_after(const struct flow_function *function, const struct instruction *next)
{
	const struct instruction *last = next - 1;
	if (is_direct_jump(last->kind) && is_unreachable(function, last->target))
		return START_AFTER_UNREACHABLE;
	if (last->kind != INSTRUCTION_CONDITIONAL_JUMP)
		return falls_through(last->kind) || is_call(last->kind) ? 0 : START_AFTER_BRANCH;
	return next->kind == INSTRUCTION_JUMP && flow_holds(function, next->target) &&
			       flow_holds(function, last->target)
		       ? START_ELSE_JUMP
		       : START_AFTER_BRANCH;
}

static struct error *find_direct_starts(struct flow_function *function)
{
	for (size_t i = 0; i < function->starts.count; i++) {
		const struct instruction *instruction = &function->code.instructions.items[i];
		if (i == 0 ||
		    instruction[-1].address + instruction[-1].size != instruction->address)
			function->starts.items[i] |= START_OF_PART;
		if (i > 0)
			function->starts.items[i] |= (uint8_t)start_after(function, instruction);
		if (is_direct_jump(instruction->kind))
			TRY_ALLOC(vec_push(&function->jumps,
					   i << 32 | note_start(function, instruction->target,
								START_JUMP_TARGET)));
	}
	return NULL;
}

/* The other symbols of a function that was split into hot and cold, which jump back into it. */
struct fragments {
	VEC(const struct symbol *) list;
	struct code code;
	struct window names;
};

static void fragments_deinit(struct fragments *fragments)
{
	vec_deinit(&fragments->list);
	code_deinit(&fragments->code);
	window_deinit(&fragments->names);
}

/* A tail call leads to the start of a function; the fragments of a split one jump anywhere. */
static struct error *follow_jump_out(struct flow_function *function, struct fragments *fragments,
				     uint64_t target)
{
	const struct symbol *other = symbols_function_at(&function->image->symbols, target);
	if (!other)
		return NULL;
	vec_each(known, &fragments->list)
		if (*known == other)
			return NULL;
	if (target == other->address) {
		const char *name = "";
		if (other->is_local)
			TRY(window_string(&fragments->names, other->name, &name));
		if (!has_suffix(name, SUFFIX_SECTION | SUFFIX_OUTLINED))
			return NULL;
	}
	TRY_ALLOC(vec_push(&fragments->list, other));
	struct code *code = &fragments->code;
	code_clear(code);
	TRY(code_decode(code, other->address, other->address + other->size));
	vec_each(instruction, &code->instructions)
		if (is_direct_jump(instruction->kind) && !code->has_invalid)
			note_start(function, instruction->target, START_INDIRECT_TARGET);
	return NULL;
}

static struct error *find_indirect_starts(struct flow_function *function)
{
	const struct image *image = function->image;
	SCOPED(fragments_deinit)
	struct fragments fragments = {.code.elf = &image->elf,
				      .names.section = &image->symbols.names};
	for (size_t i = 0; i < function->starts.count; i++) {
		const struct instruction *instruction = &function->code.instructions.items[i];
		enum instruction_kind kind = instruction->kind;
		if (kind == INSTRUCTION_CALL || kind == INSTRUCTION_LOAD_ADDRESS)
			note_start(function, instruction->target, START_INDIRECT_TARGET);
		else if (is_direct_jump(kind) && !flow_holds(function, instruction->target))
			TRY(follow_jump_out(function, &fragments, instruction->target));
	}
	if (image->elf.architecture->find_jump_table)
		TRY(find_cases(function));

	SCOPED(vec_deinit) number_vec pads = {0};
	TRY(eh_frame_landing_pads(&image->eh_frame, &function->code, function->entry, &pads));
	vec_each(pad, &pads)
		note_start(function, *pad, START_INDIRECT_TARGET);

	const number_vec *entries = &image->symbols.inner_entries;
	vec_each(part, &function->parts)
		for (size_t at = numbers_below(entries, part->start);
		     at < entries->count && entries->items[at] < part->end; at++)
			note_start(function, entries->items[at], START_INDIRECT_TARGET);
	return NULL;
}

/* `*jump` moves past those of the block. */
static struct error *add_edges(struct flow_function *function, const struct flow_block *block,
			       size_t *jump)
{
	const struct instruction *all = function->code.instructions.items,
				 *last = &all[block->end - 1];
	for (; *jump < function->jumps.count && function->jumps.items[*jump] >> 32 < block->end;
	     ++*jump) {
		uint32_t source = (uint32_t)(function->jumps.items[*jump] >> 32),
			 target = (uint32_t)function->jumps.items[*jump];
		struct flow_edge edge = {
			is_direct_jump(all[source].kind) ? EDGE_JUMP : EDGE_CASE, source,
			target == NO_BLOCK ? NO_BLOCK : function->block_of.items[target], 0};
		bool is_nop = &all[source] != last &&
			      (function->starts.items[source + 1] & START_AFTER_UNREACHABLE);
		TRY_ALLOC(is_nop || vec_push(&function->edges, edge));
	}

	uint32_t next = block->end < function->starts.count ? function->block_of.items[block->end]
							    : NO_BLOCK;
	if (falls_through(last->kind) || is_call(last->kind) ||
	    patch_at(function->code.elf, last->address) == PATCH_ANYTHING)
		TRY_ALLOC(vec_push(&function->edges,
				   (struct flow_edge){EDGE_FALL_THROUGH, block->end - 1, next, 0}));
	return NULL;
}

struct error *graph_build(struct flow_function *function, unsigned reasons)
{
	if (reasons & START_INDIRECT_TARGET)
		TRY(find_indirect_starts(function));
	bool has_cases = function->jumps.count > 0;
	TRY(find_direct_starts(function));
	TRY_ALLOC(!has_cases || numbers_sort_unique(&function->jumps));

	TRY_ALLOC(vec_reset(&function->block_of, function->starts.count));
	for (uint32_t i = 0; i < function->starts.count; i++) {
		if (i == 0 || (function->starts.items[i] & reasons))
			TRY_ALLOC(vec_push(&function->blocks, (struct flow_block){.first = i}));
		vec_last(&function->blocks).end = i + 1;
		function->block_of.items[i] = (uint32_t)function->blocks.count - 1;
	}
	size_t jump = 0;
	vec_each(block, &function->blocks) {
		block->first_edge = (uint32_t)function->edges.count;
		TRY(add_edges(function, block, &jump));
		block->end_edge = (uint32_t)function->edges.count;
	}
	return NULL;
}

size_t bolt_find_instruction(const struct code *code, uint64_t address)
{
	size_t after = vec_upper_bound(&code->instructions, address, address);
	const struct instruction *found = after ? &code->instructions.items[after - 1] : NULL;
	return found && (found->address == address || bolt_source_address(found) == address)
		       ? after - 1
		       : NO_INSTRUCTION;
}
