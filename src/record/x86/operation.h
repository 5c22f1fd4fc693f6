/* An instruction, decoded for the interpreter. */
#pragma once

#include "record/x86/native.h"

enum operation_kind {
	OPERATION_UNSUPPORTED,
	OPERATION_SYSTEM_CALL,
	OPERATION_NOTHING,
	OPERATION_NATIVE,
	OPERATION_READ_TIME,
	OPERATION_UNKNOWABLE, /* cpuid, rdrand, ... */
	OPERATION_MOVE,	      /* to a register of 32 or 64 bits */
	OPERATION_STORE,
	OPERATION_PUSH,
	OPERATION_POP,
	OPERATION_LEAVE,
	OPERATION_JUMP,
	OPERATION_JUMP_IF,
	OPERATION_JUMP_IF_NO_COUNT,
	OPERATION_CALL,
	OPERATION_RETURN,
	OPERATION_PUSH_FLAGS,
	OPERATION_POP_FLAGS,
	OPERATION_SET_DIRECTION,
	OPERATION_ZERO_UPPER,
	OPERATION_COPY_STRING,
	OPERATION_FILL_STRING,
	OPERATION_COMPARE_STRINGS,
	OPERATION_SCAN_STRING,
};

enum source { SOURCE_IMMEDIATE, SOURCE_REGISTER, SOURCE_MEMORY, SOURCE_ADDRESS };
enum repeat { REPEAT_ONCE, REPEAT_WHILE_EQUAL, REPEAT_WHILE_UNEQUAL };

struct operation {
	uint64_t key; /* its address */
	uint8_t bytes[MAX_INSTRUCTION_SIZE], size;
	uint64_t reads, writes; /* parts, without those of the address */
	union {
		uint64_t immediate; /* or a target */
		const void *stub;
	};

	/* The memory operand. */
	uint64_t displacement;
	uint16_t address_parts;
	uint8_t base, index, scale, segment;

	uint8_t kind;
	uint8_t source, from, to; /* `from` and `to` are registers */
	uint8_t width;		  /* of the memory operand or the source, in bytes */
	union {
		uint8_t condition; /* as in the opcode */
		uint8_t repeat;
	};
	bool has_short_address : 1, has_short_result : 1, extends_sign : 1;
	bool loads : 1, stores : 1, must_be_aligned : 1;
	bool needs_known_input : 1; /* since it may fault */
};

/* Decodes the instruction at `operation->key`, of which `size` bytes could be read. */
void operation_decode(struct operation *operation, const uint8_t *bytes, size_t size,
		      struct native *native);
