#include "binary/arch/arch.h"

#include <Zydis/Zydis.h>

enum { MOD_MEMORY, MOD_DISPLACED_8, MOD_DISPLACED_32, MOD_REGISTER };
enum { RM_SIB = 4, RM_RIP_RELATIVE = 5, SIB_NO_BASE = 5 };
enum { REX_PREFIX = 0x40, MOV_TO_RM = 0x89, MOV_FROM_RM = 0x8b, LOCK_PREFIX = 0xf0 };

static const uint8_t mov_rsp_to_rbp[] = {0x48, 0x89, 0xe5};

/* The address of a memory operand that has no base register, or 0. */
static uint64_t fixed_operand(const ZydisDecodedInstruction *decoded, uint64_t next)
{
	if (decoded->raw.modrm.mod != MOD_MEMORY)
		return 0;
	if (decoded->raw.modrm.rm == RM_RIP_RELATIVE)
		return next + (uint64_t)decoded->raw.disp.value;
	if (decoded->raw.modrm.rm == RM_SIB && decoded->raw.sib.base == SIB_NO_BASE)
		return (uint64_t)decoded->raw.disp.value;
	return 0;
}

static enum instruction_kind classify(const ZydisDecodedInstruction *decoded)
{
	bool is_direct = decoded->raw.imm[0].is_relative;
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return INSTRUCTION_NOP;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return INSTRUCTION_TRAP;
	case ZYDIS_MNEMONIC_LEA:
		return decoded->raw.modrm.mod == MOD_MEMORY &&
				       decoded->raw.modrm.rm == RM_RIP_RELATIVE
			       ? INSTRUCTION_LOAD_ADDRESS
			       : INSTRUCTION_PLAIN;
	case ZYDIS_MNEMONIC_JMP:
		return is_direct ? INSTRUCTION_JUMP : INSTRUCTION_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return is_direct ? INSTRUCTION_CALL : INSTRUCTION_INDIRECT_CALL;
	case ZYDIS_MNEMONIC_RET:
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_SYSRET:
	case ZYDIS_MNEMONIC_SYSEXIT:
		return INSTRUCTION_RETURN;
	default:
		return is_direct ? INSTRUCTION_CONDITIONAL_JUMP : INSTRUCTION_PLAIN;
	}
}

/* A third of compiled code is `mov` to or from a register, whose size is quick to tell. Else 0. */
static uint32_t size_of_move(struct cursor code)
{
	uint32_t rex = cursor_left(&code) > 0 && *code.at >> 4 == REX_PREFIX >> 4;
	if (cursor_left(&code) < rex + 2 ||
	    (code.at[rex] != MOV_TO_RM && code.at[rex] != MOV_FROM_RM))
		return 0;
	uint32_t mod = code.at[rex + 1] >> 6, rm = code.at[rex + 1] & 7;
	uint32_t size = rex + 2 + (mod != MOD_REGISTER && rm == RM_SIB);
	if (size > cursor_left(&code))
		return 0;
	bool lacks_base = mod == MOD_MEMORY && (code.at[size - 1] & 7) == SIB_NO_BASE;
	size += mod == MOD_DISPLACED_8 ? 1 : mod == MOD_DISPLACED_32 || lacks_base ? 4 : 0;
	return size <= cursor_left(&code) ? size : 0;
}

static uint8_t hash_number(uint64_t number)
{
	return (uint8_t)(number * 0x9e3779b97f4a7c15U >> 56);
}

/* That of a field. Places on the stack, and relative to the code, change from build to build. */
static uint64_t field_offset(uint32_t mod, uint32_t base, int64_t displacement)
{
	return mod != MOD_MEMORY && base != RM_SIB && displacement > 0 ? (uint64_t)displacement : 0;
}

static uint8_t offset_of_move(const uint8_t *move, uint32_t size)
{
	const uint8_t *modrm = move + (*move >> 4 == REX_PREFIX >> 4) + 1;
	uint32_t mod = *modrm >> 6, base = modrm[(*modrm & 7) == RM_SIB && mod != MOD_REGISTER] & 7;
	int32_t wide = 0;
	if (mod == MOD_DISPLACED_32)
		memcpy(&wide, move + size - sizeof(wide), sizeof(wide));
	return hash_number(
		field_offset(mod, base, mod == MOD_DISPLACED_8 ? (int8_t)move[size - 1] : wide));
}

static uint8_t constant_of(const ZydisDecodedInstruction *decoded)
{
	uint32_t base =
		decoded->raw.modrm.rm == RM_SIB ? decoded->raw.sib.base : decoded->raw.modrm.rm;
	return hash_number(field_offset(decoded->raw.modrm.mod, base, decoded->raw.disp.value) +
			   (decoded->raw.imm[0].is_relative ? 0 : 3 * decoded->raw.imm[0].value.u));
}

static struct instruction decode(struct cursor code, uint64_t address)
{
	uint32_t size = size_of_move(code);
	if (size) {
		bool sets_frame =
			size == sizeof(mov_rsp_to_rbp) && !memcmp(code.at, mov_rsp_to_rbp, size);
		return (struct instruction){
			address, 0, sets_frame ? INSTRUCTION_ENTER_FRAME : INSTRUCTION_PLAIN,
			(uint16_t)size, .constant = offset_of_move(code.at, size)};
	}

	ZydisDecoder decoder;
	ZydisDecodedInstruction decoded;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code.at, cursor_left(&code),
						      &decoded)))
		return (struct instruction){address, .kind = INSTRUCTION_INVALID, .size = 1};

	struct instruction instruction = {address,
					  0,
					  classify(&decoded),
					  decoded.length,
					  hash_number(decoded.mnemonic),
					  constant_of(&decoded)};
	if (*code.at == LOCK_PREFIX)
		instruction.kind = INSTRUCTION_LOCKED;
	uint64_t next = address + decoded.length;
	if (decoded.raw.imm[0].is_relative)
		instruction.target = next + (uint64_t)decoded.raw.imm[0].value.s;
	else if (instruction.kind >= INSTRUCTION_LOAD_ADDRESS &&
		 instruction.kind != INSTRUCTION_RETURN)
		instruction.target = fixed_operand(&decoded, next);
	return instruction;
}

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
	.decode = decode,
	.describe = x86_64_describe,
	.find_jump_table = x86_64_find_jump_table,
	.find_frames = find_frames,
	.find_plt_stub = find_plt_stub,
	.relocation_fields = relocation_fields,
	.relative_relocation = R_X86_64_RELATIVE,
	.ifunc_relocation = R_X86_64_IRELATIVE,
};
