#include "binary/code.h"

#include "binary/arch/arch.h"

void code_clear(struct code *code)
{
	code->instructions.count = 0;
	code->has_invalid = false;
}

struct error *code_read(struct code *code, uint64_t address, uint64_t size, struct cursor *out)
{
	code->window.section = &code->elf->file;
	return elf_read_memory(code->elf, &code->window, address, size, out);
}

struct error *code_decode(struct code *code, uint64_t start, uint64_t end)
{
	struct cursor in;
	TRY(code_read(code, start, end - start <= MAX_FUNCTION_SIZE ? end - start : 0, &in));
	code->has_invalid |= cursor_left(&in) != end - start;
	for (uint64_t address = start; cursor_left(&in) > 0;) {
		const struct range *data = range_at(&code->elf->data_in_code, address);
		if (data) {
			cursor_skip(&in, data->end - address);
			address = data->end;
			continue;
		}
		TRY_ALLOC(vec_reserve(&code->instructions, 1));
		struct instruction *instruction =
			&code->instructions.items[code->instructions.count++];
		code->elf->architecture->decode(&in, address, instruction);
		/* glibc jumps over a lock prefix while there is only one thread. */
		if (instruction->kind == INSTRUCTION_LOCKED && code->instructions.count > 1 &&
		    instruction[-1].target == address + 1)
			*instruction =
				(struct instruction){address, .kind = INSTRUCTION_PLAIN, .size = 1};
		code->has_invalid |= instruction->kind == INSTRUCTION_INVALID;
		cursor_skip(&in, instruction->size);
		address += instruction->size;
	}
	return NULL;
}

struct error *code_peek(struct code *code, uint64_t address, struct instruction *out)
{
	struct cursor in;
	TRY(code_read(code, address, MAX_INSTRUCTION_SIZE, &in));
	code->elf->architecture->decode(&in, address, out);
	return NULL;
}

void code_deinit(struct code *code)
{
	window_deinit(&code->window);
	vec_deinit(&code->instructions);
}

size_t code_find(const struct code *code, uint64_t address)
{
	size_t index = vec_lower_bound(&code->instructions, address, address);
	bool found = index < code->instructions.count &&
		     code->instructions.items[index].address == address;
	return found ? index : NO_INSTRUCTION;
}

bool code_find_range(const struct code *code, uint64_t start, uint64_t end, size_t *first,
		     size_t *last)
{
	*first = code_find(code, start);
	uint64_t expected = start;
	for (*last = *first; *last < code->instructions.count; ++*last) {
		const struct instruction *instruction = &code->instructions.items[*last];
		if (instruction->address != expected || expected > end)
			return false;
		if (expected == end)
			return true;
		if (!falls_through(instruction->kind) &&
		    patch_at(code->elf, expected) != PATCH_ANYTHING)
			return false;
		expected += instruction->size;
	}
	return false;
}
