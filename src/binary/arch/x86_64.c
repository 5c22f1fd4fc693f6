#include "binary/arch/arch.h"

/* There is none up to `mov %rsp,%rbp`, which in Go follows a check of the stack, or at a return. */
static struct error *find_frames(const struct code *code, struct frames *frames)
{
	frames->states.count = 0;
	frames->has_prologue = false;
	vec_each(instruction, &code->instructions) {
		bool has_frame = frames->has_prologue && instruction->kind != INSTRUCTION_RETURN;
		TRY_ALLOC(vec_push(&frames->states, has_frame ? FRAME_PRESENT : FRAME_ABSENT));
		frames->has_prologue |= instruction->kind == INSTRUCTION_ENTER_FRAME;
	}
	return NULL;
}

/* A stub is a bare jump of 8 bytes, or has 16 with the code for lazy binding or an endbr64. */
static struct error *find_plt_stub(struct code *code, const Elf64_Shdr *plt, uint64_t *address,
				   uint64_t *slot)
{
	struct instruction first, next;
	TRY(code_peek(code, plt->sh_addr, &first));
	TRY(code_peek(code, first.address + first.size, &next));
	uint64_t size =
		first.kind == INSTRUCTION_INDIRECT_JUMP && next.kind == INSTRUCTION_NOP ? 8 : 16;
	*address -= (*address - plt->sh_addr) % size;
	*slot = 0;
	for (uint64_t within = 0; within < size && !*slot; within += next.size) {
		TRY(code_peek(code, *address + within, &next));
		*slot = next.kind == INSTRUCTION_INDIRECT_JUMP ? next.target : 0;
	}
	return NULL;
}

static const struct relocation_field relocation_fields[] = {
	{R_X86_64_32, 4, 32, 0, false, false},	 {R_X86_64_64, 8, 64, 0, false, false},
	{R_X86_64_32S, 4, 32, 0, false, false},	 {R_X86_64_PC32, 4, 32, 0, true, false},
	{R_X86_64_PLT32, 4, 32, 0, true, false}, {0},
};

const struct architecture x86_64_architecture = {
	.machine = EM_X86_64,
	.decode = x86_64_decode,
	.describe = x86_64_describe,
	.find_jump_table = x86_64_find_jump_table,
	.find_frames = find_frames,
	.find_plt_stub = find_plt_stub,
	.relocation_fields = relocation_fields,
	.relative_relocation = R_X86_64_RELATIVE,
	.ifunc_relocation = R_X86_64_IRELATIVE,
};
