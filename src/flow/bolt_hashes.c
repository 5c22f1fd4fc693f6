/* As BOLT's BinaryFunction::computeHash and computeBlockHashes, with `hash-func: xxh3`. */
#include "flow/bolt_hashes.h"

#include "binary/arch/arch.h"
#include "flow/jump_tables.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* To LLVM it is an instruction of its own. */
enum { LOCK_PREFIX = 0xf0 };

struct block_reader {
	struct bolt_hashes *hashes;
	const struct flow_function *function;
	bool has_unknown_jump;
	bool is_wanted, has_cases, has_address, has_epilogue; /* of the block */
};

static uint64_t hash_text(const struct writer *text)
{
	return XXH3_64bits(text->buffer.items, text->buffer.count);
}

/* As LLVM's hash_16_bytes. */
static uint64_t mix(uint64_t low, uint64_t high)
{
	static const uint64_t factor = 0x9ddfea08eb382d69;
	uint64_t first = (low ^ high) * factor;
	uint64_t second = (high ^ first ^ first >> 47) * factor;
	return (second ^ second >> 47) * factor;
}

static void rename_as(struct llvm_instruction *instruction, const char *name, const char *mnemonic)
{
	memcpy(instruction->name, name, strlen(name) + 1);
	instruction->mnemonic = mnemonic;
}

/* Mnemonics are kept in order, and once each. */
static struct error *add_instruction(struct bolt_hashes *hashes,
				     const struct llvm_instruction *instruction, size_t omitted)
{
	size_t length = strlen(instruction->name);
	put_bytes(&hashes->names, instruction->name, length);
	put_bytes(&hashes->with_operands, instruction->name, length);
	for (size_t i = 0; i < instruction->operand_count; i++) {
		uint64_t value = instruction->operands[i];
		if (!omitted || i != omitted)
			put_bytes(&hashes->with_operands, &value,
				  8 - (size_t)__builtin_clzll(value | 1) / 8);
	}
	TRY_ALLOC(starts_with(instruction->name, "NOOP") ||
		  texts_insert(&hashes->mnemonics, instruction->mnemonic));
	return NULL;
}

/*
 * As postProcessIndirectBranches. That gives up at the first jump that it cannot explain from its
 * own block, and leaves later ones as they are.
 */
static bool is_tail_call(struct block_reader *reader, const struct instruction *jump,
			 const struct llvm_instruction *described)
{
	bool is_indexed = described->displacement && jump->target &&
			  described->operands[described->displacement - 1];
	if (reader->has_cases ? reader->has_address || described->displacement : is_indexed)
		return !reader->has_cases;
	bool is_guessed =
		!reader->has_cases && (reader->has_epilogue || reader->function->blocks.count == 1);
	reader->has_unknown_jump |= !is_guessed;
	return !reader->has_unknown_jump;
}

/* Gives it the opcode that BOLT does. False for a jump that hashes leave out. */
static bool normalise(struct block_reader *reader, const struct instruction *instruction,
		      struct llvm_instruction *out)
{
	const struct flow_function *function = reader->function;
	reader->has_address |= instruction->kind == INSTRUCTION_LOAD_ADDRESS;
	reader->has_epilogue |=
		(starts_with(out->name, "POP") && !starts_with(out->name, "POPCNT")) ||
		starts_with(out->name, "LEAVE");
	if (is_direct_jump(instruction->kind) && is_unreachable(function, instruction->target)) {
		rename_as(out, "NOOP", "");
		out->operand_count = 0;
	} else if (instruction->kind == INSTRUCTION_CONDITIONAL_JUMP &&
		   starts_with(out->name, "JCC")) {
		rename_as(out, "JCC_1", "JMP");
	} else if (instruction->kind == INSTRUCTION_JUMP) {
		rename_as(out, "JMP_4", "jmp");
		return !flow_holds(function, instruction->target);
	} else if (instruction->kind == INSTRUCTION_INDIRECT_JUMP &&
		   is_tail_call(reader, instruction, out)) {
		rename_as(out, out->displacement ? "JMP32m" : "JMP32r", "jmpl*");
	}
	return true;
}

/* The addresses of functions and of jump tables are left out. */
static size_t omitted_operand(const struct block_reader *reader,
			      const struct instruction *instruction,
			      const struct llvm_instruction *described)
{
	bool gives_address = instruction->kind == INSTRUCTION_LOAD_ADDRESS ||
			     instruction->kind == INSTRUCTION_INDIRECT_JUMP;
	return gives_address && instruction->target &&
			       (reader->has_cases ||
				symbols_function_at(&reader->function->image->symbols,
						    instruction->target))
		       ? described->displacement
		       : 0;
}

static struct error *read_instruction(struct block_reader *reader, struct cursor bytes,
				      const struct instruction *instruction)
{
	struct bolt_hashes *hashes = reader->hashes;
	struct llvm_instruction described;
	if (cursor_left(&bytes) && *bytes.at == LOCK_PREFIX) {
		TRY(add_instruction(
			hashes, &(struct llvm_instruction){"LOCK_PREFIX", .mnemonic = "lock"}, 0));
		if (instruction->size == 1)
			return NULL;
	}
	if (instruction->kind == INSTRUCTION_INVALID ||
	    !reader->function->code.elf->architecture->describe(
		    bytes, instruction,
		    reader->is_wanted || instruction->kind == INSTRUCTION_INDIRECT_JUMP,
		    &described)) {
		hashes->unknown = hashes->unknown ?: instruction->address;
		return NULL;
	}
	return normalise(reader, instruction, &described)
		       ? add_instruction(hashes, &described,
					 omitted_operand(reader, instruction, &described))
		       : NULL;
}

static struct error *hash_block(struct block_reader *reader, struct flow_function *function,
				const struct flow_block *block, struct bolt_block_hash *result)
{
	const struct instruction *all = function->code.instructions.items;
	struct bolt_hashes *hashes = reader->hashes;
	reader->is_wanted = block->count > 0;
	reader->has_cases = reader->has_address = reader->has_epilogue = false;
	for (size_t i = block->first_edge; i < block->end_edge; i++)
		reader->has_cases |= function->edges.items[i].kind == EDGE_CASE;
	hashes->with_operands.buffer.count = hashes->joined.buffer.count = hashes->mnemonics.count =
		0;
	struct cursor bytes;
	uint64_t start = all[block->first].address;
	TRY(code_read(&function->code, start,
		      all[block->end - 1].address + all[block->end - 1].size - start, &bytes));
	for (size_t i = block->first; i < block->end; i++)
		TRY(read_instruction(reader, cursor_take(&bytes, all[i].size), &all[i]));
	vec_each(mnemonic, &hashes->mnemonics)
		put_text(&hashes->joined, *mnemonic);
	result->loose = hash_text(&hashes->joined);
	result->hash = (uint16_t)(all[block->first].address - function->entry) |
		       (result->loose & UINT16_MAX) << 16 |
		       (hash_text(&hashes->with_operands) & UINT16_MAX) << 32;
	return NULL;
}

static void add_edge(struct bolt_hashes *hashes, uint32_t from, uint32_t to)
{
	struct bolt_block_hash *source = &hashes->blocks.items[from],
			       *target = &hashes->blocks.items[to];
	source->of_successors = mix(source->of_successors, target->loose);
	target->of_predecessors = mix(target->of_predecessors, source->loose);
}

/* BOLT's buildCFG adds all taken edges, and then those that fall through. */
static void hash_neighbours(struct bolt_hashes *hashes, const struct flow_function *function)
{
	for (int falls = 0; falls < 2; falls++)
		vec_each(edge, &function->edges)
			if (edge->to != NO_BLOCK && (edge->kind == EDGE_FALL_THROUGH) == falls)
				add_edge(hashes, function->block_of.items[edge->source], edge->to);
	vec_each(block, &hashes->blocks)
		block->hash |= (block->of_predecessors & UINT8_MAX) << 48 | block->of_successors
										    << 56;
}

struct error *bolt_hashes_compute(struct bolt_hashes *hashes, struct flow_function *function)
{
	hashes->function = hashes->unknown = hashes->names.buffer.count = 0;
	TRY_ALLOC(vec_reset(&hashes->blocks, function->blocks.count));
	if (!function->image->elf.architecture->describe)
		return NULL;
	struct block_reader reader = {hashes, .function = function};
	for (size_t i = 0; i < function->blocks.count; i++)
		TRY(hash_block(&reader, function, &function->blocks.items[i],
			       &hashes->blocks.items[i]));
	hash_neighbours(hashes, function);
	hashes->function = hash_text(&hashes->names);
	hashes->has_doubtful_jump = reader.has_unknown_jump;
	TRY_ALLOC(!hashes->names.failure && !hashes->with_operands.failure &&
		  !hashes->joined.failure);
	return NULL;
}

void bolt_hashes_deinit(struct bolt_hashes *hashes)
{
	vec_deinit(&hashes->blocks);
	writer_deinit(&hashes->names);
	writer_deinit(&hashes->with_operands);
	writer_deinit(&hashes->joined);
	vec_deinit(&hashes->mnemonics);
}
