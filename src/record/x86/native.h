/*
 * Letting the processor itself work out what an instruction computes. A copy of the instruction
 * is put in a stub that loads its inputs from a struct cpu, and stores its results there. Its
 * memory operand is replaced with a buffer, so that it touches nothing else.
 */
#pragma once

#include "binary/instruction.h"
#include "record/x86/cpu.h"

#include <signal.h>

enum { MODRM_REG_SHIFT = 3, MODRM_FIELD = 7, MODRM_RIP_RELATIVE = 5 };

/* An instruction that is ready to be put in a stub. */
struct native_code {
	uint8_t bytes[MAX_INSTRUCTION_SIZE];
	size_t size;
	size_t displacement_at; /* of the memory operand, which is relative to rip; or 0 */
	uint64_t loads, stores; /* parts */
	enum general_register stands_for_rsp; /* or NO_REGISTER */
	bool is_sse;			      /* leaves the upper lanes alone */
};

/* Lies before the stubs, which address it relative to rip. */
struct native_state {
	struct cpu cpu;
	alignas(ZMM_SIZE) uint8_t operand[ZMM_SIZE];
	volatile sig_atomic_t has_faulted;
};

struct native {
	struct cpu_model model;
	struct native_state *state;
	uint8_t *stubs, *end, *last_start;
	struct fxsave_area own_floating;
};

/*
 * From now on the process handles SIGILL, SIGFPE and SIGSEGV, which no thread may block.
 * Call native_deinit even after a failure.
 */
MUST_CHECK struct error *native_init(struct native *native);
void native_deinit(struct native *native);

static inline bool native_is_full(const struct native *native)
{
	return native->end > native->last_start;
}

void native_drop_stubs(struct native *native);
const void *native_add_stub(struct native *native, const struct native_code *code);

/* The state's x87 registers and MXCSR stay in the processor between these two. Use no floats. */
void native_enter(struct native *native);
void native_leave(struct native *native);

/* False if the instruction faulted, as on a division by zero. */
bool native_run(struct native *native, const void *stub);
