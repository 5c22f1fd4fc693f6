/* Decoded stretches of a binary's code. */
#pragma once

#include "binary/elf.h"
#include "binary/instruction.h"

/* Compilers' largest functions have a few MiB. */
#define MAX_FUNCTION_SIZE (64 * MIB)
#define NO_INSTRUCTION SIZE_MAX

/* One thread's reader. Set `elf`, and zero the rest. */
struct code {
	const struct elf *elf;
	struct window window;
	VEC(struct instruction) instructions; /* in order of address */
	bool has_invalid;		      /* some bytes are no instruction, or were not read */
};

void code_clear(struct code *code);
/*
 * Appends the instructions from `start` up to `end`, which follow those already there. What is
 * known to be data leaves a gap.
 */
MUST_CHECK struct error *code_decode(struct code *code, uint64_t start, uint64_t end);
/* Decodes one instruction anywhere, without keeping it. */
MUST_CHECK struct error *code_peek(struct code *code, uint64_t address, struct instruction *out);
/* As elf_read_memory. */
MUST_CHECK struct error *code_read(struct code *code, uint64_t address, uint64_t size,
				   struct cursor *out);
void code_deinit(struct code *code);

/* The index of the instruction that starts at `address`, or NO_INSTRUCTION. */
size_t code_find(const struct code *code, uint64_t address);

/*
 * Finds the instructions at `start` and at `end`, and tells whether the one can run into the other
 * with no taken branch between.
 */
bool code_find_range(const struct code *code, uint64_t start, uint64_t end, size_t *first,
		     size_t *last);
