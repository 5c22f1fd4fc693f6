/* The registers of an x86-64 thread. */
#pragma once

#include "record/tracee.h"

#include <stdalign.h>

enum general_register { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, NO_REGISTER = 16 };
enum segment { SEGMENT_FLAT, SEGMENT_FS, SEGMENT_GS, SEGMENT_COUNT };
enum { VECTOR_COUNT = 32, LOW_VECTORS = 16, MASK_COUNT = 8 };
enum { XMM_SIZE = 16, YMM_SIZE = 32, ZMM_SIZE = 64 };

enum {
	FLAG_CARRY = 1 << 0,
	FLAG_PARITY = 1 << 2,
	FLAG_ADJUST = 1 << 4,
	FLAG_ZERO = 1 << 6,
	FLAG_SIGN = 1 << 7,
	FLAG_DIRECTION = 1 << 10,
	FLAG_OVERFLOW = 1 << 11,
	STATUS_FLAGS =
		FLAG_CARRY | FLAG_PARITY | FLAG_ADJUST | FLAG_ZERO | FLAG_SIGN | FLAG_OVERFLOW,
};

/* The parts of the state, as bits of a set. Each is either known or unknown as a whole. */
#define PART_GENERAL(number) (UINT64_C(1) << (number))
#define PART_VECTOR(number) (UINT64_C(1) << (16 + (number)))
#define PART_MASK(number) (UINT64_C(1) << (48 + (number)))
#define PART_CARRY (UINT64_C(1) << 56)
#define PART_OTHER_FLAGS (UINT64_C(1) << 57)
#define PART_X87 (UINT64_C(1) << 58)
#define PART_MXCSR (UINT64_C(1) << 59)
/* Of every vector register: SSE instructions leave them as they are. */
#define PART_UPPER_LANES (UINT64_C(1) << 60)
#define PARTS_VECTOR (PART_MASK(0) - PART_VECTOR(0))
#define PARTS_FLAGS (PART_CARRY | PART_OTHER_FLAGS)

/* What fxsave writes: x87, MXCSR and xmm0 to xmm15. */
struct fxsave_area {
	alignas(16) uint8_t bytes[512];
};

struct cpu {
	uint64_t general[NO_REGISTER + 1]; /* the last is always 0 */
	uint64_t segment_base[SEGMENT_COUNT];
	uint64_t ip;
	/* The status flags as `seto al` and `lahf` give them, since popf is slow. */
	uint8_t overflow, low_flags;
	uint64_t other_flags;
	uint64_t masks[MASK_COUNT];
	alignas(ZMM_SIZE) uint8_t vectors[VECTOR_COUNT][ZMM_SIZE];
	struct fxsave_area floating; /* its copies of the vector registers are not used */
};

/* The vector registers of this machine. */
struct cpu_model {
	size_t vector_size;
	bool has_xsave, has_wide_masks;
	/* Offsets in what xsave writes. */
	size_t ymm_halves, masks, zmm_halves, high_zmm;
};

struct cpu_model cpu_model(void);
/* False if the thread was killed. */
bool cpu_read(struct cpu *cpu, const struct cpu_model *model, const struct tracee *tracee);

static inline uint64_t cpu_flags(const struct cpu *cpu)
{
	return cpu->other_flags | (cpu->low_flags & STATUS_FLAGS) |
	       (cpu->overflow ? FLAG_OVERFLOW : 0);
}

static inline void cpu_set_flags(struct cpu *cpu, uint64_t flags)
{
	cpu->other_flags = flags & ~(uint64_t)STATUS_FLAGS;
	cpu->low_flags = (uint8_t)flags;
	cpu->overflow = (flags & FLAG_OVERFLOW) != 0;
}
