/* As BOLT's BinaryContext::analyzeJumpTable, which goes by the entries and by no check of bounds.
 */
#include "flow/jump_tables.h"

#include "base/symbol_names.h"
#include "binary/arch/arch.h"
#include "flow/graph.h"

enum { MAX_JUMP_TABLE_ENTRIES = 65536 };

struct table_reader {
	struct flow_function *function;
	number_vec data; /* the addresses that the function refers to, in order */
	struct code other;
	struct window names;
};

static void table_reader_deinit(struct table_reader *reader)
{
	vec_deinit(&reader->data);
	code_deinit(&reader->other);
	window_deinit(&reader->names);
}

/* A case may have been split off into a cold part. */
static struct error *is_split_off(struct table_reader *reader, uint64_t address, bool *answer)
{
	const struct symbol *other =
		symbols_function_at(&reader->function->image->symbols, address);
	const char *name = "";
	if (other && other->is_local)
		TRY(window_string(&reader->names, other->name, &name));
	*answer = has_suffix(name, SUFFIX_SECTION | SUFFIX_OUTLINED);
	return NULL;
}

/* Whether the entry at `place` starts the table of the function that it then leads to. */
static struct error *starts_other_table(struct table_reader *reader, uint64_t place,
					uint64_t target, bool *answer)
{
	const struct symbol *other = symbols_function_at(&reader->function->image->symbols, target);
	*answer = false;
	if (!other || flow_holds(reader->function, target))
		return NULL;
	const struct code *code = &reader->other;
	if (!code->instructions.count || code->instructions.items->address != other->address) {
		code_clear(&reader->other);
		TRY(code_decode(&reader->other, other->address, other->address + other->size));
	}
	vec_each(instruction, &code->instructions)
		*answer |= instruction->target == place;
	return NULL;
}

/* Starts a block at each case. Without a `jump`, there are no edges to them. */
static struct error *read_table(struct table_reader *reader, struct jump_table table, size_t jump)
{
	struct flow_function *function = reader->function;
	size_t size = table.is_relative ? 4 : 8;
	for (uint64_t i = 0; i < MAX_JUMP_TABLE_ENTRIES; i++) {
		uint64_t place = table.address + i * size;
		struct cursor in;
		TRY(code_read(&function->code, place, size, &in));
		uint64_t offset = table.is_relative ? (uint64_t)(int32_t)cursor_u32(&in) : 0;
		uint64_t address = table.is_relative ? table.address + offset : cursor_u64(&in);
		size_t target = code_find(&function->code, address);
		bool is_case = target != NO_INSTRUCTION || is_unreachable(function, address);
		bool is_past = in.failed || (i > 0 && numbers_include(&reader->data, place));
		if (!is_case && !is_past)
			TRY(is_split_off(reader, address, &is_case));
		if (is_case && !is_past && table.is_relative && i > 0)
			TRY(starts_other_table(reader, place, place + offset, &is_past));
		if (!is_case || is_past)
			break;
		if (target == NO_INSTRUCTION)
			continue;
		function->starts.items[target] |= START_INDIRECT_TARGET;
		TRY_ALLOC(jump == NO_INSTRUCTION ||
			  vec_push(&function->jumps, jump << 32 | target));
	}
	return NULL;
}

static struct error *list_data(struct table_reader *reader)
{
	vec_each(instruction, &reader->function->code.instructions)
		if (instruction->target && !is_direct_branch(instruction->kind))
			TRY_ALLOC(vec_push(&reader->data, instruction->target));
	TRY_ALLOC(numbers_sort_unique(&reader->data));
	return NULL;
}

struct error *find_cases(struct flow_function *function)
{
	const struct image *image = function->image;
	struct code *code = &function->code;
	SCOPED(table_reader_deinit)
	struct table_reader reader = {function, .other.elf = &image->elf,
				      .names.section = &image->symbols.names};
	bool has_lost_table[2] = {false}; /* of addresses, and of offsets */
	for (size_t i = 0; i < code->instructions.count; i++) {
		struct jump_table table = {0};
		if (code->instructions.items[i].kind == INSTRUCTION_INDIRECT_JUMP)
			TRY(image->elf.architecture->find_jump_table(code, i, &table));
		if (table.is_indexed && !reader.data.count)
			TRY(list_data(&reader));
		size_t known = function->jumps.count;
		if (table.address)
			TRY(read_table(&reader, table, i));
		has_lost_table[table.is_relative] |=
			table.is_indexed && function->jumps.count == known;
	}
	/* With relocations, BOLT also finds a table that it can tie to no jump, as of a computed
	 * goto. */
	for (int is_relative = 0; is_relative < 2; is_relative++)
		if (has_lost_table[is_relative] && has_code_relocations(&image->elf))
			vec_each(address, &reader.data)
				TRY(read_table(
					&reader,
					(struct jump_table){*address, .is_relative = is_relative},
					NO_INSTRUCTION));
	return NULL;
}
