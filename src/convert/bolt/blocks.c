#include "convert/bolt/blocks.h"

#include "base/symbol_names.h"

enum {
	/* How far before its jump a switch checks its bound, in instructions. */
	MAX_SWITCH_PRELUDE = 16,
	MAX_JUMP_TABLE_ENTRIES = 65536,
	MAX_UNGUARDED_TABLE_SIZE = 2048, /* in bytes: a case for each value of a byte */
};

void blocks_init(struct blocks *blocks, const struct elf *elf, const struct symbols *symbols)
{
	*blocks = (struct blocks){.symbols = symbols,
				  .code.elf = elf,
				  .fragment_code.elf = elf,
				  .names.section = &symbols->names};
}

void blocks_deinit(struct blocks *blocks)
{
	code_deinit(&blocks->code);
	code_deinit(&blocks->fragment_code);
	vec_deinit(&blocks->starts);
	vec_deinit(&blocks->fragments);
	window_deinit(&blocks->names);
}

static bool is_inside(const struct blocks *blocks, uint64_t address)
{
	return address - blocks->function->address < blocks->function->size;
}

static void start_block(struct blocks *blocks, uint64_t address)
{
	size_t index =
		is_inside(blocks, address) ? code_find(&blocks->code, address) : NO_INSTRUCTION;
	if (index != NO_INSTRUCTION)
		blocks->starts.items[index] = true;
}

/* A jump just past the end comes from __builtin_unreachable, and BOLT takes it for a nop. */
static bool is_unreachable(const struct blocks *blocks, uint64_t address)
{
	return address == blocks->function->address + blocks->function->size &&
	       !symbols_function_at(blocks->symbols, address);
}

static bool ends_block(const struct blocks *blocks, const struct instruction *instruction,
		       const struct instruction *next)
{
	if (is_direct_jump(instruction->kind) && is_unreachable(blocks, instruction->target))
		return false;
	if (instruction->kind != INSTRUCTION_CONDITIONAL_JUMP)
		return !falls_through(instruction->kind) && !is_call(instruction->kind);
	/* A conditional jump and the plain one for its other side end a block together. */
	return !(next->kind == INSTRUCTION_JUMP && is_inside(blocks, next->target) &&
		 is_inside(blocks, instruction->target));
}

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
static struct error *measure_unguarded_table(struct blocks *blocks, struct jump_table *table)
{
	uint64_t room = MAX_UNGUARDED_TABLE_SIZE;
	vec_each(instruction, &blocks->code.instructions)
		if (instruction->target > table->address)
			room = MIN(room, instruction->target - table->address);
	struct cursor entries;
	TRY(code_read(&blocks->fragment_code, table->address, room, &entries));
	for (;; table->size++) {
		uint64_t address = next_case(table, &entries);
		/* Where it would lead if it were the first entry of another function's table. */
		uint64_t as_first = address + (table->is_relative ? table->size * 4 : 0);
		if (entries.failed || !is_inside(blocks, as_first) || !is_inside(blocks, address) ||
		    code_find(&blocks->code, address) == NO_INSTRUCTION)
			return NULL;
	}
}

/* What looks like a table is believed only if every entry leads to code. */
static struct error *start_cases(struct blocks *blocks, size_t jump)
{
	struct jump_table table = find_table(&blocks->code, jump);
	if (table.address && !table.size && !elf_is_aarch64(blocks->code.elf))
		TRY(measure_unguarded_table(blocks, &table));
	if (!table.address || !table.size)
		return NULL;
	struct cursor entries;
	TRY(code_read(&blocks->fragment_code, table.address,
		      table.size * (table.is_relative ? 4 : 8), &entries));

	struct cursor trial = entries;
	for (uint64_t i = 0; i < table.size; i++) {
		uint64_t address = next_case(&table, &trial);
		bool is_code = is_inside(blocks, address)
				       ? code_find(&blocks->code, address) != NO_INSTRUCTION
				       : is_unreachable(blocks, address) ||
						 symbols_function_at(blocks->symbols, address);
		if (!is_code || trial.failed)
			return NULL;
	}
	for (uint64_t i = 0; i < table.size; i++)
		start_block(blocks, next_case(&table, &entries));
	return NULL;
}

/* A tail call leads to the start of a function; the parts of a split one jump anywhere. */
static struct error *note_fragment(struct blocks *blocks, uint64_t target)
{
	const struct symbol *other = symbols_function_at(blocks->symbols, target);
	if (!other)
		return NULL;
	vec_each(known, &blocks->fragments)
		if (*known == other)
			return NULL;

	if (target == other->address) {
		const char *name = "";
		if (other->is_local)
			TRY(window_string(&blocks->names, other->name, &name));
		if (!has_suffix(name, SUFFIX_SECTION | SUFFIX_OUTLINED))
			return NULL;
	}
	TRY_ALLOC(vec_push(&blocks->fragments, other));
	return NULL;
}

static struct error *start_blocks_from_within(struct blocks *blocks)
{
	const struct instruction *instructions = blocks->code.instructions.items;
	size_t count = blocks->code.instructions.count;
	for (size_t i = 0; i < count; i++) {
		const struct instruction *instruction = &instructions[i];
		enum instruction_kind kind = instruction->kind;
		if (is_direct_branch(kind) || kind == INSTRUCTION_LOAD_ADDRESS)
			start_block(blocks, instruction->target);
		if (is_direct_jump(kind) && !is_inside(blocks, instruction->target))
			TRY(note_fragment(blocks, instruction->target));
		if (kind == INSTRUCTION_INDIRECT_JUMP)
			TRY(start_cases(blocks, i));
		if (i + 1 < count && ends_block(blocks, instruction, instruction + 1))
			blocks->starts.items[i + 1] = true;
	}
	return NULL;
}

static struct error *start_blocks_from_fragments(struct blocks *blocks)
{
	struct code *code = &blocks->fragment_code;
	vec_each(fragment, &blocks->fragments) {
		code_clear(code);
		TRY(code_decode(code, (*fragment)->address,
				(*fragment)->address + (*fragment)->size));
		vec_each(instruction, &code->instructions)
			if (is_direct_jump(instruction->kind) && !code->has_invalid)
				start_block(blocks, instruction->target);
	}
	return NULL;
}

/*
 * An indirect jump from another function may be a longjmp, which BOLT knows nothing of. Nor does it
 * read the jump tables of AArch64.
 */
static bool proves_block(const struct blocks *blocks, const struct trace *trace)
{
	if (is_inside(blocks, trace->from))
		return trace->kind == INSTRUCTION_INDIRECT_JUMP &&
		       !elf_is_aarch64(blocks->code.elf);
	return is_direct_branch(trace->kind);
}

struct error *blocks_find(struct blocks *blocks, const struct symbol *function,
			  const struct trace *traces, size_t trace_count)
{
	blocks->function = function;
	blocks->fragments.count = 0;
	code_clear(&blocks->code);
	TRY(code_decode(&blocks->code, function->address, function->address + function->size));
	TRY_ALLOC(vec_reset(&blocks->starts, blocks->code.instructions.count));

	TRY(start_blocks_from_within(blocks));
	TRY(start_blocks_from_fragments(blocks));
	for (size_t i = 0; i < trace_count; i++)
		if (proves_block(blocks, &traces[i]))
			start_block(blocks, traces[i].to);

	const number_vec *entries = &blocks->symbols->inner_entries;
	size_t at = numbers_below(entries, function->address);
	for (; at < entries->count && is_inside(blocks, entries->items[at]); at++)
		start_block(blocks, entries->items[at]);
	return NULL;
}
