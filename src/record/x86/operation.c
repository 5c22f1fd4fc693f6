#include "record/x86/decoded.h"

enum { CONDITION_BITS = 0xf, OPCODE_PREFETCH = 0x0d };

static void decode_address(struct operation *operation, const struct decoded *decoded,
			   const ZydisDecodedOperandMem *memory)
{
	/* Zydis 4.0 takes the form without a base for r13d. */
	bool lacks_base =
		memory->base == ZYDIS_REGISTER_R13D && decoded->instruction.raw.modrm.mod == 0;
	operation->base = lacks_base ? NO_REGISTER : general_number(memory->base);
	operation->index = general_number(memory->index);
	operation->scale = memory->scale;
	operation->address_parts =
		(uint16_t)(PART_GENERAL(operation->base) | PART_GENERAL(operation->index));
	operation->displacement =
		(uint64_t)(lacks_base ? decoded->instruction.raw.disp.value : memory->disp.value);
	if (ZydisRegisterGetClass(memory->base) == ZYDIS_REGCLASS_IP)
		operation->displacement += operation->key + operation->size;
	operation->has_short_address = decoded->instruction.address_width == 32;
	if (memory->type == ZYDIS_MEMOP_TYPE_MEM && memory->segment == ZYDIS_REGISTER_FS)
		operation->segment = SEGMENT_FS;
	if (memory->type == ZYDIS_MEMOP_TYPE_MEM && memory->segment == ZYDIS_REGISTER_GS)
		operation->segment = SEGMENT_GS;
}

/* NO_REGISTER unless the operand is the low end of a general register. */
static uint8_t plain_register(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
	    (operand->reg.value >= ZYDIS_REGISTER_AH && operand->reg.value <= ZYDIS_REGISTER_BH))
		return NO_REGISTER;
	return general_number(operand->reg.value);
}

static bool decode_source(struct operation *operation, const ZydisDecodedOperand *operand)
{
	operation->width = sizeof(uint64_t);
	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		operation->source = SOURCE_IMMEDIATE;
		operation->immediate = operand->imm.value.u;
		if (operand->imm.is_relative)
			operation->immediate += operation->key + operation->size;
		return true;
	}
	bool is_memory = operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
	if (is_memory && operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN) {
		operation->source = SOURCE_ADDRESS;
		return true;
	}
	operation->width = (uint8_t)(operand->size / 8);
	operation->source = is_memory ? SOURCE_MEMORY : SOURCE_REGISTER;
	operation->from = plain_register(operand);
	return is_memory || operation->from != NO_REGISTER;
}

/* Half of all instructions are such moves, which are quicker to make here than in a stub. */
static enum operation_kind decode_move(struct operation *operation, const struct decoded *decoded)
{
	const ZydisDecodedOperand *to = &decoded->operands[0];
	if (!decode_source(operation, &decoded->operands[1]))
		return OPERATION_UNSUPPORTED;
	if (to->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		operation->width = (uint8_t)(to->size / 8);
		return OPERATION_STORE;
	}
	operation->to = plain_register(to);
	operation->has_short_result = to->size == 32;
	operation->extends_sign = decoded->instruction.mnemonic == ZYDIS_MNEMONIC_MOVSX ||
				  decoded->instruction.mnemonic == ZYDIS_MNEMONIC_MOVSXD;
	return operation->to != NO_REGISTER && to->size >= 32 ? OPERATION_MOVE
							      : OPERATION_UNSUPPORTED;
}

static enum operation_kind only_if(bool condition, enum operation_kind kind)
{
	return condition ? kind : OPERATION_UNSUPPORTED;
}

static enum operation_kind decode_branch(struct operation *operation, const struct decoded *decoded)
{
	const ZydisDecodedInstruction *instruction = &decoded->instruction;
	/* Intel and AMD differ on what an operand-size prefix does to a branch without REX.W. */
	if (instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
	    ((instruction->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE) && !instruction->raw.rex.W) ||
	    (instruction->operand_count_visible && !decode_source(operation, decoded->operands)))
		return OPERATION_UNSUPPORTED;
	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return OPERATION_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return OPERATION_CALL;
	case ZYDIS_MNEMONIC_RET:
		return OPERATION_RETURN;
	case ZYDIS_MNEMONIC_JRCXZ:
		return OPERATION_JUMP_IF_NO_COUNT;
	default:
		break;
	}
	unsigned row = instruction->opcode & ~(unsigned)CONDITION_BITS;
	if (instruction->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
	    row != (instruction->opcode_map == ZYDIS_OPCODE_MAP_0F ? 0x80 : 0x70))
		return OPERATION_UNSUPPORTED;
	operation->condition = instruction->opcode & CONDITION_BITS;
	operation->reads = parts_of_flags(instruction->cpu_flags->tested);
	return OPERATION_JUMP_IF;
}

static enum operation_kind decode_string(struct operation *operation, const struct decoded *decoded)
{
	const ZydisDecodedInstruction *instruction = &decoded->instruction;
	if (instruction->address_width != 64 ||
	    (instruction->attributes & (ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS)))
		return OPERATION_UNSUPPORTED;
	operation->width = (uint8_t)(decoded->operands[0].size / 8);
	if (instruction->attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE))
		operation->repeat = REPEAT_WHILE_EQUAL;
	else if (instruction->attributes & ZYDIS_ATTRIB_HAS_REPNE)
		operation->repeat = REPEAT_WHILE_UNEQUAL;
	switch (instruction->opcode | 1) {
	case 0xa5:
		return only_if(operation->repeat != REPEAT_WHILE_UNEQUAL, OPERATION_COPY_STRING);
	case 0xab:
		return only_if(operation->repeat != REPEAT_WHILE_UNEQUAL, OPERATION_FILL_STRING);
	case 0xa7:
		return OPERATION_COMPARE_STRINGS;
	case 0xaf:
		return OPERATION_SCAN_STRING;
	default:
		return OPERATION_UNSUPPORTED;
	}
}

static enum operation_kind decode_by_name(struct operation *operation,
					  const struct decoded *decoded)
{
	bool is_whole = decoded->instruction.operand_width == 64;
	switch (decoded->instruction.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_LEA:
		return decode_move(operation, decoded);
	case ZYDIS_MNEMONIC_PUSH:
		return only_if(is_whole && decode_source(operation, decoded->operands),
			       OPERATION_PUSH);
	case ZYDIS_MNEMONIC_POP:
		operation->to = plain_register(decoded->operands);
		return only_if(is_whole && operation->to != NO_REGISTER, OPERATION_POP);
	case ZYDIS_MNEMONIC_LEAVE:
		return only_if(is_whole, OPERATION_LEAVE);
	case ZYDIS_MNEMONIC_PUSHFQ:
		return OPERATION_PUSH_FLAGS;
	case ZYDIS_MNEMONIC_POPFQ:
		return OPERATION_POP_FLAGS;
	case ZYDIS_MNEMONIC_CLD:
	case ZYDIS_MNEMONIC_STD:
		operation->immediate =
			decoded->instruction.mnemonic == ZYDIS_MNEMONIC_STD ? FLAG_DIRECTION : 0;
		return OPERATION_SET_DIRECTION;
	case ZYDIS_MNEMONIC_VZEROUPPER:
		return OPERATION_ZERO_UPPER;
	/* AMD differs from Intel on these odd forms. */
	case ZYDIS_MNEMONIC_NOP:
		return only_if(decoded->instruction.opcode != OPCODE_PREFETCH, OPERATION_NOTHING);
	case ZYDIS_MNEMONIC_PAUSE:
		return only_if(!decoded->instruction.raw.rex.B, OPERATION_NOTHING);
	case ZYDIS_MNEMONIC_ENDBR64:
	case ZYDIS_MNEMONIC_LFENCE:
	case ZYDIS_MNEMONIC_MFENCE:
	case ZYDIS_MNEMONIC_SFENCE:
		return OPERATION_NOTHING;
	case ZYDIS_MNEMONIC_CPUID:
	case ZYDIS_MNEMONIC_RDPID:
	case ZYDIS_MNEMONIC_RDRAND:
	case ZYDIS_MNEMONIC_RDSEED:
		return only_if(decode_results(operation, decoded), OPERATION_UNKNOWABLE);
	case ZYDIS_MNEMONIC_RDTSC:
	case ZYDIS_MNEMONIC_RDTSCP:
		return only_if(decode_results(operation, decoded), OPERATION_READ_TIME);
	case ZYDIS_MNEMONIC_SYSCALL:
		return OPERATION_SYSTEM_CALL;
	default:
		return OPERATION_UNSUPPORTED;
	}
}

static enum operation_kind decode_kind(struct operation *operation, const struct decoded *decoded,
				       struct native *native)
{
	switch (decoded->instruction.meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_UNCOND_BR:
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_RET:
		return decode_branch(operation, decoded);
	case ZYDIS_CATEGORY_STRINGOP:
		return decode_string(operation, decoded);
	case ZYDIS_CATEGORY_PREFETCH:
		return only_if(decoded->instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY,
			       OPERATION_NOTHING);
	default:
		break;
	}
	struct operation untouched = *operation;
	enum operation_kind kind = decode_by_name(operation, decoded);
	if (kind != OPERATION_UNSUPPORTED)
		return kind;
	*operation = untouched;
	return only_if(decode_computation(operation, decoded, native), OPERATION_NATIVE);
}

void operation_decode(struct operation *operation, const uint8_t *bytes, size_t size,
		      struct native *native)
{
	*operation = (struct operation){.key = operation->key};
	ZydisDecoder decoder;
	struct decoded decoded;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded.instruction,
					       decoded.operands)))
		return;
	operation->size = decoded.instruction.length;
	memcpy(operation->bytes, bytes, operation->size);
	for (size_t i = 0; i < decoded.instruction.operand_count_visible; i++)
		if (decoded.operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
			decode_address(operation, &decoded, &decoded.operands[i].mem);
	operation->kind = (uint8_t)decode_kind(operation, &decoded, native);
}
