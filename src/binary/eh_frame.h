/* Call frame information: a function's landing pads and, on x86-64, its caller's registers. */
#pragma once

#include "binary/code.h"

/* DWARF's numbers. The return address has a column like a register's. */
enum {
	DWARF_FRAME_POINTER = 6,
	DWARF_STACK_POINTER = 7,
	DWARF_RETURN_ADDRESS = 16,
	DWARF_REGISTER_COUNT,
	/* The canonical frame address: the stack pointer before the call. */
	DWARF_CFA = DWARF_REGISTER_COUNT,
};

enum __attribute__((packed)) rule_kind {
	REGISTER_UNCHANGED,
	REGISTER_UNDEFINED,
	REGISTER_IS,	   /* base + offset */
	REGISTER_SAVED_AT, /* in memory at base + offset */
};

struct register_rule {
	enum rule_kind kind;
	uint8_t base; /* a register, or DWARF_CFA */
	int32_t offset;
};

/* How to find the caller's registers from those at one address. */
struct unwind_row {
	struct register_rule cfa, registers[DWARF_REGISTER_COUNT];
	bool is_signal_frame; /* the caller was interrupted, and so made no call */
};

struct frame_description {
	uint64_t start, size; /* of the code */
	uint64_t offset;      /* of its FDE */
};

/* A zeroed one describes nothing. */
struct eh_frame {
	byte_vec bytes;
	uint64_t address, return_column;
	VEC(struct frame_description) descriptions; /* in order of address */
};

/* Entries that are damaged, or of a kind that compilers do not write, are passed over. */
MUST_CHECK struct error *eh_frame_read(struct eh_frame *frames, const struct elf *elf);
void eh_frame_deinit(struct eh_frame *frames);
/* The address of the exception table of the function at `address`, or 0. */
uint64_t eh_frame_lsda(const struct eh_frame *frames, uint64_t address);
/* Appends where exceptions arrive in the function at `address`. `code` reads the same binary. */
MUST_CHECK struct error *eh_frame_landing_pads(const struct eh_frame *frames, struct code *code,
					       uint64_t address, number_vec *pads);
/* False if `address` is not described. */
bool eh_frame_row(const struct eh_frame *frames, uint64_t address, struct unwind_row *row);
