#include "record/call_chain.h"

#include <sys/mman.h>

/* What code without .eh_frame is taken to do: Go's, and most that is made at run time. */
static const struct unwind_row with_frame_pointer = {
	.cfa = {REGISTER_IS, DWARF_FRAME_POINTER, 16},
	.registers = {[DWARF_FRAME_POINTER] = {REGISTER_SAVED_AT, DWARF_CFA, -16},
		      [DWARF_RETURN_ADDRESS] = {REGISTER_SAVED_AT, DWARF_CFA, -8}},
};

static bool apply(struct register_rule rule, const struct registers *callee, uint64_t cfa,
		  struct path *path, uint64_t *value)
{
	bool is_from_cfa = rule.base == DWARF_CFA;
	if (rule.kind == REGISTER_UNDEFINED || !(is_from_cfa || (callee->known >> rule.base & 1)))
		return false;
	*value = (is_from_cfa ? cfa : callee->values[rule.base]) + (uint64_t)rule.offset;
	return rule.kind == REGISTER_IS || path->read_word(path, *value, value);
}

static bool step_to_caller(const struct unwind_row *row, struct path *path,
			   struct registers *registers)
{
	const struct registers callee = *registers;
	uint64_t cfa;
	if (!apply(row->cfa, &callee, 0, path, &cfa))
		return false;
	registers->values[DWARF_STACK_POINTER] = cfa;
	registers->known &= ~(1U << DWARF_RETURN_ADDRESS);
	for (unsigned i = 0; i < DWARF_REGISTER_COUNT; i++) {
		if (row->registers[i].kind == REGISTER_UNCHANGED)
			continue;
		bool is_known = apply(row->registers[i], &callee, cfa, path, &registers->values[i]);
		registers->known = (registers->known & ~(1U << i)) | (unsigned)is_known << i;
	}
	/* A handler may run on a stack of its own. */
	return (registers->known >> DWARF_RETURN_ADDRESS & 1) &&
	       (cfa > callee.values[DWARF_STACK_POINTER] || row->is_signal_frame);
}

static const struct proc_mapping *find_code(struct regions *regions, uint64_t address)
{
	const struct proc_mapping *mapping = regions_find(regions, address);
	return mapping && (mapping->protection & PROT_EXEC) ? mapping : NULL;
}

void call_chain_read(const struct chain_source *source, struct path *path,
		     struct recorded_sample *sample)
{
	struct registers registers = path->read_registers(path);
	uint64_t address = path->ip;
	const struct proc_mapping *code = find_code(source->regions, address);
	for (sample->caller_count = 0;
	     code && sample->caller_count < ARRAY_SIZE(sample->callers);) {
		struct unwind_row row;
		if (!modules_find_row(source->modules, source->regions->tid, code, address, &row))
			row = with_frame_pointer;
		if (!step_to_caller(&row, path, &registers))
			return;
		/* A call that never returns may be the last instruction of its function. */
		address = registers.values[DWARF_RETURN_ADDRESS] - !row.is_signal_frame;
		code = find_code(source->regions, address);
		if (code)
			sample->callers[sample->caller_count++] =
				registers.values[DWARF_RETURN_ADDRESS];
	}
}
