/*
 * All that reading a binary needs to know of an instruction set. To add one, fill in a table in a
 * file of this folder, and list it in elf.c.
 */
#pragma once

#include "binary/code.h"

/* Whether the function has a frame of its own. Where not, a call chain skips its caller. */
enum frame_state { FRAME_UNKNOWN, FRAME_ABSENT, FRAME_PRESENT };

struct frames {
	VEC(enum frame_state) states; /* for each instruction */
	bool has_prologue;
};

static inline void frames_deinit(struct frames *frames)
{
	vec_deinit(&frames->states);
}

/* A relocation sets `bits` bits of a word of `size` bytes, from bit `shift` up. */
struct relocation_field {
	uint32_t type;
	uint8_t size, bits, shift;
	bool is_relative, counts_instructions;
};

/* An instruction as LLVM's disassembler has it, but without the target of a branch. */
struct llvm_instruction {
	char name[48];	      /* of its opcode, such as ADD64rr */
	const char *mnemonic; /* its text up to the first operand that varies, without spaces */
	uint64_t operands[12];
	size_t operand_count;
	size_t displacement; /* the index of a memory address's, or 0 */
};

struct jump_table {
	uint64_t address; /* 0 if it was not found */
	bool is_relative; /* it has 32-bit offsets from its start, not 64-bit addresses */
	bool is_indexed;  /* the jump reads some table, though that may not have been found */
};

struct architecture {
	Elf64_Half machine;
	/* Decodes the instruction at the start of `code`, which is loaded at `address`. */
	void (*decode)(const struct cursor *code, uint64_t address, struct instruction *out);
	/* Optional. `code` has just its bytes. False if it is not known. */
	bool (*describe)(struct cursor code, const struct instruction *instruction,
			 bool wants_operands, struct llvm_instruction *out);
	/* In these two, `code` holds one function. The first is there if BOLT reads such tables. */
	struct error *(*find_jump_table)(struct code *code, size_t jump, struct jump_table *table);
	struct error *(*find_frames)(const struct code *code, struct frames *frames);
	/* Moves `*address` back to the start of its stub, and gives the stub's GOT slot. */
	struct error *(*find_plt_stub)(struct code *code, const Elf64_Shdr *plt, uint64_t *address,
				       uint64_t *slot);
	/* Where the linker's veneer in `code` leads, or 0. Only with `has_mapping_symbols`. */
	uint64_t (*follow_veneer)(struct cursor code, uint64_t address);

	/* Those that bear on control flow or on DWARF. Ends with a zeroed entry. */
	const struct relocation_field *relocation_fields;
	uint32_t relative_relocation, ifunc_relocation;

	bool has_mapping_symbols; /* see binary/mapping_symbols.h */
	/* A call leaves its return address in a register, so frames are found on every path. */
	bool has_link_register;
	bool records_exceptions; /* its hardware does, as branches from any instruction */
};

extern const struct architecture x86_64_architecture, aarch64_architecture;

void x86_64_decode(const struct cursor *code, uint64_t address, struct instruction *out);
/* The same without its short cuts, to check them. */
struct instruction x86_64_decode_with_zydis(struct cursor code, uint64_t address);
bool x86_64_describe(struct cursor code, const struct instruction *instruction, bool wants_operands,
		     struct llvm_instruction *out);
MUST_CHECK struct error *x86_64_find_jump_table(struct code *code, size_t jump,
						struct jump_table *table);
MUST_CHECK struct error *aarch64_find_frames(const struct code *code, struct frames *frames);
