#include "record/x86/cpu.h"

#include <cpuid.h>
#include <elf.h>

/* The components of xsave. */
enum { STATE_YMM = 2, STATE_MASKS = 5, STATE_ZMM_HALVES = 6, STATE_HIGH_ZMM = 7 };
enum { LEAF_FEATURES = 1, LEAF_MORE_FEATURES = 7, LEAF_XSAVE = 0xd };
enum { FXSAVE_XMM = 160, XSAVE_SIZE_TO_HIGH_ZMM = 2688 };
/* Set in a thread that was stopped at a fault; pushf never shows it. */
enum { FLAG_RESUME = 1 << 16 };

struct leaf {
	unsigned eax, ebx, ecx, edx;
};

static struct leaf identify(unsigned number, unsigned part)
{
	struct leaf leaf = {0};
	(void)__get_cpuid_count(number, part, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
	return leaf;
}

struct cpu_model cpu_model(void)
{
	struct cpu_model model = {XMM_SIZE,
				  .has_xsave = identify(LEAF_FEATURES, 0).ecx & bit_OSXSAVE};
	unsigned enabled = 0;
	if (model.has_xsave)
		__asm__ volatile("xgetbv" : "=a"(enabled) : "c"(0) : "edx");
	if (enabled >> STATE_YMM & 1) {
		model.vector_size = YMM_SIZE;
		model.ymm_halves = identify(LEAF_XSAVE, STATE_YMM).ebx;
	}
	if (enabled >> STATE_HIGH_ZMM & 1) {
		model.vector_size = ZMM_SIZE;
		model.has_wide_masks = identify(LEAF_MORE_FEATURES, 0).ebx & bit_AVX512BW;
		model.masks = identify(LEAF_XSAVE, STATE_MASKS).ebx;
		model.zmm_halves = identify(LEAF_XSAVE, STATE_ZMM_HALVES).ebx;
		model.high_zmm = identify(LEAF_XSAVE, STATE_HIGH_ZMM).ebx;
	}
	return model;
}

static bool read_vectors(struct cpu *cpu, const struct cpu_model *model,
			 const struct tracee *tracee)
{
	uint8_t saved[XSAVE_SIZE_TO_HIGH_ZMM];
	if (model->has_xsave
		    ? !tracee_read_register_set(tracee, NT_X86_XSTATE, saved, sizeof(saved))
		    : !tracee_read_register_set(tracee, NT_PRFPREG, saved, sizeof(cpu->floating)))
		return false;
	memcpy(&cpu->floating, saved, sizeof(cpu->floating));
	for (size_t i = 0; i < LOW_VECTORS; i++) {
		uint8_t *vector = cpu->vectors[i];
		memcpy(vector, saved + FXSAVE_XMM + i * XMM_SIZE, XMM_SIZE);
		if (model->ymm_halves)
			memcpy(vector + XMM_SIZE, saved + model->ymm_halves + i * XMM_SIZE,
			       XMM_SIZE);
		if (model->zmm_halves)
			memcpy(vector + YMM_SIZE, saved + model->zmm_halves + i * YMM_SIZE,
			       YMM_SIZE);
	}
	if (model->high_zmm) {
		memcpy(cpu->masks, saved + model->masks, sizeof(cpu->masks));
		memcpy(cpu->vectors + LOW_VECTORS, saved + model->high_zmm,
		       sizeof(cpu->vectors) - LOW_VECTORS * sizeof(*cpu->vectors));
	}
	return true;
}

bool cpu_read(struct cpu *cpu, const struct cpu_model *model, const struct tracee *tracee)
{
	const struct user_regs_struct *all = &tracee->registers;
	*cpu = (struct cpu){
		.general = {all->rax, all->rcx, all->rdx, all->rbx, all->rsp, all->rbp, all->rsi,
			    all->rdi, all->r8, all->r9, all->r10, all->r11, all->r12, all->r13,
			    all->r14, all->r15},
		.segment_base = {[SEGMENT_FS] = all->fs_base, [SEGMENT_GS] = all->gs_base},
		.ip = all->rip,
	};
	cpu_set_flags(cpu, all->eflags & ~(uint64_t)FLAG_RESUME);
	return read_vectors(cpu, model, tracee);
}
