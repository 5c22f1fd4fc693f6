#include "flow/jump_tables.h"

enum {
	/* How far before its jump a switch checks its bound, in instructions. */
	MAX_SWITCH_PRELUDE = 16,
	MAX_JUMP_TABLE_ENTRIES = 65536,
	MAX_UNGUARDED_TABLE_SIZE = 2048, /* in bytes: a case for each value of a byte */
};

/* The number of entries that the check before the jump allows, or 0. */
static uint64_t find_table_size(const struct code *code, size_t jump)
{
	bool is_guarded = false;
	for (size_t back = 1; back <= MIN(jump, MAX_SWITCH_PRELUDE); back++) {
		const struct instruction *instruction = &code->instructions.items[jump - back];
		if (is_guarded && instruction->kind == INSTRUCTION_COMPARE)
			return instruction->target < MAX_JUMP_TABLE_ENTRIES
				       ? instruction->target + 1
				       : 0;
		if (instruction->kind == INSTRUCTION_CONDITIONAL_JUMP && !is_guarded)
			is_guarded = true;
		else if (is_branch(instruction->kind))
			break;
	}
	return 0;
}

struct jump_table {
	uint64_t address, size;
	bool is_relative; /* 32-bit offsets from its start, not 64-bit addresses */
};

static struct jump_table find_table(const struct code *code, size_t jump)
{
	const struct instruction *instructions = code->instructions.items;
	struct jump_table table = {instructions[jump].target, find_table_size(code, jump), false};
	for (size_t at = jump; !table.address && at-- > 0;) {
		table.is_relative = instructions[at].kind == INSTRUCTION_LOAD_ADDRESS;
		table.address = table.is_relative ? instructions[at].target : 0;
	}
	return table;
}

static uint64_t next_case(const struct jump_table *table, struct cursor *entries)
{
	return table->is_relative ? table->address + (uint64_t)(int32_t)cursor_u32(entries)
				  : cursor_u64(entries);
}

/*
 * A switch that covers every value checks no bound. Its table ends at the next that the function
 * uses, or with the last entry that leads into the function.
 */
static struct error *measure_unguarded_table(struct flow_function *function,
					     struct jump_table *table)
{
	uint64_t room = MAX_UNGUARDED_TABLE_SIZE;
	vec_each(instruction, &function->code.instructions)
		if (instruction->target > table->address)
			room = MIN(room, instruction->target - table->address);
	struct cursor entries;
	TRY(code_read(&function->code, table->address, room, &entries));
	for (;; table->size++) {
		uint64_t address = next_case(table, &entries);
		/* Where it would lead if it were the first entry of another function's table. */
		uint64_t as_first = address + (table->is_relative ? table->size * 4 : 0);
		if (entries.failed || !flow_holds(function, as_first) ||
		    code_find(&function->code, address) == NO_INSTRUCTION)
			return NULL;
	}
}

/* What looks like a table is believed only if every entry leads to code. */
struct error *find_cases(struct flow_function *function, size_t jump)
{
	struct jump_table table = find_table(&function->code, jump);
	if (table.address && !table.size)
		TRY(measure_unguarded_table(function, &table));
	if (!table.address || !table.size)
		return NULL;

	struct cursor entries;
	TRY(code_read(&function->code, table.address, table.size * (table.is_relative ? 4 : 8),
		      &entries));
	size_t before = function->jumps.count;
	for (uint64_t i = 0; i < table.size; i++) {
		uint64_t address = next_case(&table, &entries);
		size_t target = code_find(&function->code, address);
		bool is_code =
			flow_holds(function, address)
				? target != NO_INSTRUCTION
				: is_unreachable(function, address) ||
					  symbols_function_at(&function->image->symbols, address);
		if (!is_code || entries.failed) {
			function->jumps.count = before;
			break;
		}
		TRY_ALLOC(target == NO_INSTRUCTION ||
			  vec_push(&function->jumps, jump << 32 | target));
	}
	return NULL;
}
