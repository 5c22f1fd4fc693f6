/*
 * Decoding one instruction. Nine in ten of compiled code have one of a few forms, which a table
 * tells in a fraction of the time that Zydis takes. Zydis has the rest, and checks the table in
 * tests.
 */
#include "binary/arch/arch.h"

#include <Zydis/Zydis.h>

enum { MOD_MEMORY, MOD_DISPLACED_8, MOD_DISPLACED_32, MOD_REGISTER };
enum { RM_SIB = 4, RM_RIP_RELATIVE = 5, SIB_NO_BASE = 5 };
enum { REX_PREFIX = 0x40, REX_W = 8, ESCAPE = 0x0f, LOCK_PREFIX = 0xf0 };

static const uint8_t mov_rsp_to_rbp[] = {0x48, 0x89, 0xe5};

/* What an instruction does not have is 0. */
struct fields {
	uint32_t size;
	ZydisMnemonic mnemonic;
	uint32_t mod, rm, base; /* the last is that of the SIB byte */
	int64_t displacement;
	uint64_t immediate;
	bool is_relative; /* the immediate is */
};

/* The address of a memory operand that has no base register, or 0. */
static uint64_t fixed_operand(const struct fields *fields, uint64_t next)
{
	if (fields->mod != MOD_MEMORY)
		return 0;
	if (fields->rm == RM_RIP_RELATIVE)
		return next + (uint64_t)fields->displacement;
	if (fields->rm == RM_SIB && fields->base == SIB_NO_BASE)
		return (uint64_t)fields->displacement;
	return 0;
}

static ALWAYS_INLINE enum instruction_kind classify(const struct fields *fields)
{
	switch (fields->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return INSTRUCTION_NOP;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return INSTRUCTION_TRAP;
	case ZYDIS_MNEMONIC_LEA:
		return fields->mod == MOD_MEMORY && fields->rm == RM_RIP_RELATIVE
			       ? INSTRUCTION_LOAD_ADDRESS
			       : INSTRUCTION_PLAIN;
	case ZYDIS_MNEMONIC_JMP:
		return fields->is_relative ? INSTRUCTION_JUMP : INSTRUCTION_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return fields->is_relative ? INSTRUCTION_CALL : INSTRUCTION_INDIRECT_CALL;
	case ZYDIS_MNEMONIC_RET:
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_SYSRET:
	case ZYDIS_MNEMONIC_SYSEXIT:
		return INSTRUCTION_RETURN;
	default:
		return fields->is_relative ? INSTRUCTION_CONDITIONAL_JUMP : INSTRUCTION_PLAIN;
	}
}

static uint8_t hash_number(uint64_t number)
{
	return (uint8_t)(number * 0x9e3779b97f4a7c15U >> 56);
}

/* A field's offset counts. Places on the stack, and relative to the code, change between builds. */
static ALWAYS_INLINE uint8_t constant_of(const struct fields *fields)
{
	uint32_t base = fields->rm == RM_SIB ? fields->base : fields->rm;
	bool is_field = fields->mod != MOD_MEMORY && base != RM_SIB && fields->displacement > 0;
	return hash_number((is_field ? (uint64_t)fields->displacement : 0) +
			   (fields->is_relative ? 0 : 3 * fields->immediate));
}

static ALWAYS_INLINE struct instruction instruction_of(const struct fields *fields,
						       const uint8_t *bytes, uint64_t address)
{
	/* A move of a register is the plainest of operations, and hashes to 0. */
	bool is_move = fields->mnemonic == ZYDIS_MNEMONIC_MOV &&
		       (bytes[*bytes >> 4 == REX_PREFIX >> 4] | 2) == 0x8b;
	struct instruction instruction = {address,
					  0,
					  classify(fields),
					  (uint16_t)fields->size,
					  is_move ? 0 : hash_number(fields->mnemonic),
					  constant_of(fields)};
	if (*bytes == LOCK_PREFIX)
		instruction.kind = INSTRUCTION_LOCKED;
	if (fields->size == sizeof(mov_rsp_to_rbp) &&
	    !memcmp(bytes, mov_rsp_to_rbp, sizeof(mov_rsp_to_rbp)))
		instruction.kind = INSTRUCTION_ENTER_FRAME;
	uint64_t next = address + fields->size;
	if (fields->is_relative)
		instruction.target = next + fields->immediate;
	else if (instruction.kind >= INSTRUCTION_LOAD_ADDRESS &&
		 instruction.kind != INSTRUCTION_RETURN)
		instruction.target = fixed_operand(fields, next);
	return instruction;
}

struct instruction x86_64_decode_with_zydis(struct cursor code, uint64_t address)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction decoded;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code.at, cursor_left(&code),
						      &decoded)))
		return (struct instruction){address, .kind = INSTRUCTION_INVALID, .size = 1};
	struct fields fields = {decoded.length,
				decoded.mnemonic,
				decoded.raw.modrm.mod,
				decoded.raw.modrm.rm,
				decoded.raw.sib.base,
				decoded.raw.disp.value,
				decoded.raw.imm[0].value.u,
				decoded.raw.imm[0].is_relative};
	return instruction_of(&fields, code.at, address);
}

enum form_flag {
	MODRM = 1 << 0,
	IMMEDIATE_8 = 1 << 1,
	IMMEDIATE_32 = 1 << 2,
	RELATIVE = 1 << 3,
	NOT_OF_REGISTER = 1 << 4,
	NOT_WIDE = 1 << 5,
	/* The ModRM byte chooses the operation, and `mnemonic` is its row of `groups`. */
	GROUP = 1 << 6,
};

struct form {
	uint16_t mnemonic; /* 0 to ask Zydis */
	uint8_t flags;
};

#define OP(name) ZYDIS_MNEMONIC_##name

enum { ARITHMETIC = 1, MOVE, INDIRECT };

static const uint16_t groups[][8] = {
	[ARITHMETIC] = {OP(ADD), OP(OR), OP(ADC), OP(SBB), OP(AND), OP(SUB), OP(XOR), OP(CMP)},
	[MOVE] = {OP(MOV)},
	[INDIRECT] = {OP(INC), OP(DEC), OP(CALL), [4] = OP(JMP), [6] = OP(PUSH)},
};

/* clang-format off */
#define JUMPS(flags) \
	{OP(JO), flags}, {OP(JNO), flags}, {OP(JB), flags}, {OP(JNB), flags}, \
	{OP(JZ), flags}, {OP(JNZ), flags}, {OP(JBE), flags}, {OP(JNBE), flags}, \
	{OP(JS), flags}, {OP(JNS), flags}, {OP(JP), flags}, {OP(JNP), flags}, \
	{OP(JL), flags}, {OP(JNL), flags}, {OP(JLE), flags}, {OP(JNLE), flags}

/* By opcode; the second half is for those after ESCAPE. */
static const struct form forms[0x200] = {
	[0x01] = {OP(ADD), MODRM}, [0x03] = {OP(ADD), MODRM},
	[0x09] = {OP(OR), MODRM}, [0x0b] = {OP(OR), MODRM},
	[0x21] = {OP(AND), MODRM}, [0x23] = {OP(AND), MODRM},
	[0x29] = {OP(SUB), MODRM}, [0x2b] = {OP(SUB), MODRM},
	[0x31] = {OP(XOR), MODRM}, [0x33] = {OP(XOR), MODRM},
	[0x39] = {OP(CMP), MODRM}, [0x3b] = {OP(CMP), MODRM},
	[0x50 ... 0x57] = {OP(PUSH), 0},
	[0x58 ... 0x5f] = {OP(POP), 0},
	[0x63] = {OP(MOVSXD), MODRM},
	[0x70] = JUMPS(IMMEDIATE_8 | RELATIVE),
	[0x80] = {ARITHMETIC, GROUP | MODRM | IMMEDIATE_8},
	[0x81] = {ARITHMETIC, GROUP | MODRM | IMMEDIATE_32},
	[0x83] = {ARITHMETIC, GROUP | MODRM | IMMEDIATE_8},
	[0x84 ... 0x85] = {OP(TEST), MODRM},
	[0x88 ... 0x8b] = {OP(MOV), MODRM},
	[0x8d] = {OP(LEA), MODRM | NOT_OF_REGISTER},
	[0xb8 ... 0xbf] = {OP(MOV), IMMEDIATE_32 | NOT_WIDE},
	[0xc3] = {OP(RET), 0},
	[0xc7] = {MOVE, GROUP | MODRM | IMMEDIATE_32},
	[0xe8] = {OP(CALL), IMMEDIATE_32 | RELATIVE},
	[0xe9] = {OP(JMP), IMMEDIATE_32 | RELATIVE},
	[0xeb] = {OP(JMP), IMMEDIATE_8 | RELATIVE},
	[0xff] = {INDIRECT, GROUP | MODRM},
	[0x11f] = {OP(NOP), MODRM},
	[0x180] = JUMPS(IMMEDIATE_32 | RELATIVE),
	[0x1b6 ... 0x1b7] = {OP(MOVZX), MODRM},
};
/* clang-format on */

/* `size` is 0, 1 or 4. Reads four bytes in any case, where a branch would be mispredicted. */
static ALWAYS_INLINE int64_t signed_at(const uint8_t *at, uint32_t size)
{
	int32_t wide;
	memcpy(&wide, at, sizeof(wide));
	return size == sizeof(wide) ? wide : (int8_t)wide * (int32_t)size;
}

/* False if the table does not have it. `bytes` has MAX_INSTRUCTION_SIZE of them. */
static ALWAYS_INLINE bool read_fields(const uint8_t *bytes, struct fields *fields)
{
	uint32_t has_rex = *bytes >> 4 == REX_PREFIX >> 4, escapes = bytes[has_rex] == ESCAPE;
	const uint8_t *at = bytes + has_rex + escapes;
	struct form form = forms[escapes << 8 | *at++];
	uint32_t has_modrm = form.flags & MODRM, modrm = has_modrm ? *at : 0;
	at += has_modrm;
	*fields = (struct fields){.mnemonic = form.flags & GROUP
						      ? groups[form.mnemonic][modrm >> 3 & 7]
						      : form.mnemonic,
				  .mod = modrm >> 6,
				  .rm = modrm & 7,
				  .is_relative = form.flags & RELATIVE};
	if (!fields->mnemonic || (form.flags & NOT_OF_REGISTER && fields->mod == MOD_REGISTER) ||
	    (form.flags & NOT_WIDE && has_rex && *bytes & REX_W))
		return false;

	bool has_sib = fields->mod != MOD_REGISTER && fields->rm == RM_SIB;
	fields->base = has_sib ? *at & 7 : 0;
	at += has_sib;
	bool lacks_base =
		fields->mod == MOD_MEMORY && (has_sib ? fields->base : fields->rm) == SIB_NO_BASE;
	uint32_t size =
		fields->mod == MOD_DISPLACED_32 || lacks_base ? 4 : fields->mod == MOD_DISPLACED_8;
	fields->displacement = signed_at(at, size);
	at += size;
	size = form.flags & IMMEDIATE_32 ? 4 : (form.flags & IMMEDIATE_8) != 0;
	fields->immediate = (uint64_t)signed_at(at, size);
	fields->size = (uint32_t)(at + size - bytes);
	return true;
}

void x86_64_decode(const struct cursor *code, uint64_t address, struct instruction *out)
{
	struct fields fields;
	if (cursor_left(code) >= MAX_INSTRUCTION_SIZE && read_fields(code->at, &fields))
		*out = instruction_of(&fields, code->at, address);
	else
		*out = x86_64_decode_with_zydis(*code, address);
}
