/*
 * The two forms of a switch, as X86MCPlusBuilder::analyzeIndirectBranch knows them:
 *
 *     jmp *TABLE(,%index,8)           lea TABLE(%rip), %base
 *                                     movslq (%base,%index,4), %target
 *                                     add %base, %target
 *                                     jmp *%target
 *
 * Other instructions may come between, and a loop may keep `base` from far before.
 */
#include "binary/arch/arch.h"

enum { MAX_SWITCH_LENGTH = 32 };  /* in instructions, without the lea */
enum { BASE = -3, SCALE, INDEX }; /* operands, from a memory address's displacement */

static struct error *describe(struct code *code, size_t index, struct llvm_instruction *out)
{
	const struct instruction *instruction = &code->instructions.items[index];
	struct cursor bytes;
	TRY(code_read(code, instruction->address, instruction->size, &bytes));
	if (!x86_64_describe(bytes, instruction, true, out))
		out->name[0] = '\0';
	return NULL;
}

/* Moves `*at` back to the last instruction that sets either register. Its name is "" for none. */
static struct error *find_definition(struct code *code, size_t *at, uint64_t one, uint64_t other,
				     struct llvm_instruction *found)
{
	for (size_t i = 0; i < MAX_SWITCH_LENGTH && *at > 0; i++) {
		TRY(describe(code, --*at, found));
		bool only_reads =
			starts_with(found->name, "CMP") || starts_with(found->name, "TEST");
		if (found->operand_count && found->displacement != -BASE && !only_reads &&
		    (found->operands[0] == one || found->operands[0] == other))
			return NULL;
	}
	*found = (struct llvm_instruction){0};
	return NULL;
}

static struct jump_table absolute_table(const struct llvm_instruction *load)
{
	const uint64_t *address = load->operands + load->displacement;
	bool is_indexed = load->displacement && address[SCALE] == 8 && address[INDEX];
	return (struct jump_table){is_indexed && !address[BASE] ? *address : 0,
				   .is_indexed = is_indexed};
}

struct error *x86_64_find_jump_table(struct code *code, size_t jump, struct jump_table *table)
{
	struct llvm_instruction last;
	TRY(describe(code, jump, &last));
	if (last.operand_count == 1)
		TRY(find_definition(code, &jump, last.operands[0], last.operands[0], &last));
	*table = absolute_table(&last);
	if (!starts_with(last.name, "ADD64rr"))
		return NULL;

	table->is_relative = table->is_indexed = true;
	uint64_t base = last.operands[2];
	size_t load = jump;
	TRY(find_definition(code, &load, last.operands[0], base, &last));
	if (strcmp(last.name, "MOVSX64rm32") == 0) {
		base = last.operands[1];
		jump = load;
	}
	while (!table->address && jump-- > 0) {
		if (code->instructions.items[jump].kind != INSTRUCTION_LOAD_ADDRESS)
			continue;
		TRY(describe(code, jump, &last));
		if (last.operand_count && last.operands[0] == base)
			table->address = code->instructions.items[jump].target;
	}
	return NULL;
}
