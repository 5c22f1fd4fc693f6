/* Instructions, as far as control flow needs. */
#pragma once

#include "base/cursor.h"

enum { MAX_INSTRUCTION_SIZE = 15 };

enum instruction_kind {
	INSTRUCTION_INVALID, /* one byte that starts no known instruction */
	INSTRUCTION_PLAIN,
	INSTRUCTION_LOCKED,	 /* starts with a lock prefix */
	INSTRUCTION_ENTER_FRAME, /* sets the frame pointer */
	INSTRUCTION_LEAVE_FRAME, /* AArch64: restores the caller's */
	INSTRUCTION_NOP,
	INSTRUCTION_TRAP,	  /* ud2, brk: never falls through */
	INSTRUCTION_LOAD_ADDRESS, /* lea or adr of a place in the binary */
	INSTRUCTION_CONDITIONAL_JUMP,
	INSTRUCTION_JUMP,
	INSTRUCTION_INDIRECT_JUMP,
	INSTRUCTION_CALL,
	INSTRUCTION_INDIRECT_CALL,
	INSTRUCTION_RETURN,
};

struct instruction {
	uint64_t address;
	/*
	 * Where a direct branch goes, what lea gives, or the fixed place (a slot or a table) that
	 * an indirect branch reads. Otherwise 0.
	 */
	uint64_t target;
	enum instruction_kind kind;
	uint16_t size;
	/* Hashes of its mnemonic, and of its numbers but for those that follow a program's layout.
	 */
	uint8_t operation, constant;
};

static inline bool is_branch(enum instruction_kind kind)
{
	return kind >= INSTRUCTION_CONDITIONAL_JUMP;
}

static inline bool is_call(enum instruction_kind kind)
{
	return kind == INSTRUCTION_CALL || kind == INSTRUCTION_INDIRECT_CALL;
}

static inline bool is_direct_jump(enum instruction_kind kind)
{
	return kind == INSTRUCTION_CONDITIONAL_JUMP || kind == INSTRUCTION_JUMP;
}

static inline bool is_direct_branch(enum instruction_kind kind)
{
	return is_direct_jump(kind) || kind == INSTRUCTION_CALL;
}

/* Whether execution can reach the next instruction without a taken branch. */
static inline bool falls_through(enum instruction_kind kind)
{
	return kind != INSTRUCTION_INVALID && kind != INSTRUCTION_TRAP &&
	       kind <= INSTRUCTION_CONDITIONAL_JUMP;
}
