/*
 * LLVM's names and operands for x86-64 instructions, from a table that was made by asking LLVM's
 * disassembler. A row applies to an opcode whose features, under its mask, have its value.
 *
 * In a name, @ stands for the vector length and % for the masking. Operands are spelled so:
 *
 *     qR, xM, ...   a register: its class, then ModRM's Reg or rM, VEX's Vvvv, or the Opcode
 *     A             a memory address, which is five operands
 *     S, U          the immediate, signed or unsigned
 *     #7            always this number
 *
 * The rows of AVX-512 have no operands.
 */
#include "binary/arch/arch.h"

/* One block of text, since pointers would each need relocating whenever pgokit starts. */
#define TEXT_OF(line) TEXT_OF_(line)
#define TEXT_OF_(line) text_##line
#define REGISTERS(...)
static const struct texts {
#define OPCODE(key, mask, value, name, mnemonic, operands) \
	char TEXT_OF(__LINE__)[sizeof(name) + sizeof(mnemonic) + sizeof(operands)];
#include "binary/arch/x86_64_opcodes.def"
#undef OPCODE
} texts = {
#define OPCODE(key, mask, value, name, mnemonic, operands) name "\0" mnemonic "\0" operands,
#include "binary/arch/x86_64_opcodes.def"
#undef OPCODE
};

static const struct row {
	uint32_t key, mask, value, text;
} rows[] = {
#define OPCODE(key, mask, value, ...) {key, mask, value, offsetof(struct texts, TEXT_OF(__LINE__))},
#include "binary/arch/x86_64_opcodes.def"
#undef OPCODE
};
#undef REGISTERS

/* LLVM's numbers for them, by class. Class s has rip, and then the segments. */
static const uint16_t registers['z' - 'a' + 1][16] = {
#define OPCODE(...)
#define REGISTERS(letter, ...) [(letter) - 'a'] = {__VA_ARGS__},
#include "binary/arch/x86_64_opcodes.def"
};

/* A row's key is its scheme, its map and its opcode. */
enum { KEY_MAP_SHIFT = 8, KEY_VEX = 0x1000, KEY_EVEX = 0x2000 };
enum {
	HAS_66 = 1 << 0,
	HAS_F3 = 1 << 1,
	HAS_F2 = 1 << 2,
	HAS_67 = 1 << 3,
	HAS_W = 1 << 4,
	LENGTH_SHIFT = 5,
	IS_REGISTER = 1 << 7,
	REG_SHIFT = 8,
	RM_SHIFT = 11,
	HAS_B = 1 << 14,
	HAS_BROADCAST = 1 << 15,
	MASKING_SHIFT = 16,
};
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

struct encoding {
	uint32_t key, features;
	uint8_t rex, vvvv, segment;
	uint8_t modrm;	    /* or whatever follows the opcode */
	struct cursor rest; /* from there on */
};

static bool read_prefix(struct encoding *encoding, uint8_t byte)
{
	static const uint8_t segments[256] = {[0x26] = 1, [0x2e] = 2, [0x36] = 3,
					      [0x3e] = 4, [0x64] = 5, [0x65] = 6};
	if (byte == 0x66 || byte == 0x67)
		encoding->features |= byte == 0x66 ? HAS_66 : HAS_67;
	else if (byte == 0xf2 || byte == 0xf3)
		encoding->features = (encoding->features & ~(unsigned)(HAS_F2 | HAS_F3)) |
				     (byte == 0xf2 ? HAS_F2 : HAS_F3);
	else if (segments[byte])
		encoding->segment = segments[byte];
	else if (byte != 0xf0 && byte >> 4 != 4)
		return false;
	encoding->rex = byte >> 4 == 4 ? byte : 0;
	return true;
}

static void read_vector_prefix(struct encoding *encoding, uint8_t first, struct cursor *in)
{
	static const uint8_t implied[] = {0, HAS_66, HAS_F3, HAS_F2};
	unsigned bits = cursor_u8(in), more = first == 0xc5 ? bits & 0x7f : cursor_u8(in);
	unsigned map = first == 0xc5 ? 1 : bits & 15;
	encoding->rex = (uint8_t)((~bits >> 5 & (first == 0xc5 ? REX_R : 7)) | (more >> 4 & REX_W));
	encoding->vvvv = ~more >> 3 & 15;
	encoding->key = (first == 0x62 ? KEY_EVEX : KEY_VEX) | map << KEY_MAP_SHIFT;
	encoding->features = implied[more & 3];
	if (first != 0x62) {
		encoding->features |= (more >> 2 & 1) << LENGTH_SHIFT;
		return;
	}
	unsigned last = cursor_u8(in), masking = !(last & 7) ? 0 : 1 + (last >> 7);
	/* With a register, the bits of the length choose a rounding. */
	unsigned length = MIN(last >> 5 & 3, 2U);
	encoding->features |= length << LENGTH_SHIFT | (last & 0x10 ? HAS_BROADCAST : 0) |
			      masking << MASKING_SHIFT;
}

static struct encoding read_encoding(struct cursor in)
{
	struct encoding encoding = {0};
	uint8_t byte = cursor_u8(&in);
	while (read_prefix(&encoding, byte))
		byte = cursor_u8(&in);
	if (byte == 0xc4 || byte == 0xc5 || byte == 0x62) {
		read_vector_prefix(&encoding, byte, &in);
		byte = cursor_u8(&in);
	} else if (byte == 0x0f) {
		byte = cursor_u8(&in);
		unsigned map = byte == 0x38 ? 2 : byte == 0x3a ? 3 : 1;
		encoding.key = map << KEY_MAP_SHIFT;
		byte = map > 1 ? cursor_u8(&in) : byte;
	}
	encoding.key |= byte;
	encoding.rest = in;
	unsigned modrm = encoding.modrm = cursor_u8(&in);
	encoding.features |= (encoding.rex & REX_W ? HAS_W : 0) |
			     (encoding.rex & REX_B ? HAS_B : 0) | (modrm >> 3 & 7) << REG_SHIFT |
			     (modrm >> 6 == 3 ? IS_REGISTER : 0) | (modrm & 7) << RM_SHIFT;
	return encoding;
}

static const char *find_text(const struct encoding *encoding)
{
	/* AMD's XOP, which the table lacks, starts like `pop`. */
	if (encoding->key == 0x8f && (encoding->modrm >> 3 & 7))
		return NULL;
	const struct row *row = rows;
	for (size_t left = ARRAY_SIZE(rows); left > 0; left /= 2)
		row += row[left / 2].key < encoding->key ? left - left / 2 : 0;
	for (; row < rows + ARRAY_SIZE(rows) && row->key == encoding->key; row++)
		if ((encoding->features & row->mask) == row->value)
			return (const char *)&texts + row->text;
	return NULL;
}

/* Gives what follows the name. */
static const char *expand_name(const char *text, uint32_t features, char *name)
{
	static const char lengths[][4] = {"128", "256", ""}, maskings[][3] = {"", "k", "kz"};
	for (; *text; text++)
		if (*text == '@')
			name = stpcpy(name, lengths[features >> LENGTH_SHIFT & 3]);
		else if (*text == '%')
			name = stpcpy(name, maskings[features >> MASKING_SHIFT & 3]);
		else
			*name++ = *text;
	*name = '\0';
	return text + 1;
}

static void add_operand(struct llvm_instruction *out, uint64_t value)
{
	if (out->operand_count < ARRAY_SIZE(out->operands))
		out->operands[out->operand_count++] = value;
}

static uint64_t take_signed(struct cursor *in, size_t size)
{
	size_t unused = (64 - 8 * size) % 64;
	return (uint64_t)((int64_t)(cursor_number(in, size) << unused) >> unused);
}

static unsigned extended(unsigned field, const struct encoding *encoding, unsigned bit)
{
	return (field & 7) | (encoding->rex & bit ? 8 : 0);
}

/* Base, scale, index, displacement and segment. `in` is past ModRM. */
static void add_address(struct llvm_instruction *out, const struct encoding *encoding,
			struct cursor *in, uint64_t next)
{
	const uint16_t *general = registers[(encoding->features & HAS_67 ? 'd' : 'q') - 'a'];
	const uint16_t *special = registers['s' - 'a'];
	unsigned mod = encoding->modrm >> 6;
	bool has_sib = (encoding->modrm & 7) == 4;
	unsigned sib = has_sib ? cursor_u8(in) : encoding->modrm & 7;
	unsigned index = has_sib ? extended(sib >> 3, encoding, REX_X) : 4;
	bool lacks_base = mod == 0 && (sib & 7) == 5, is_relative = lacks_base && !has_sib;
	uint64_t displacement = take_signed(in, mod == 1 ? 1 : mod == 2 || lacks_base ? 4 : 0);
	add_operand(out, is_relative  ? special[0]
			 : lacks_base ? 0
				      : general[extended(sib, encoding, REX_B)]);
	add_operand(out, 1U << (sib >> 6));
	add_operand(out, index == 4 ? 0 : general[index]);
	out->displacement = out->operand_count;
	add_operand(out, displacement + (is_relative ? next : 0));
	add_operand(out, encoding->segment ? special[encoding->segment] : 0);
}

static void add_register(struct llvm_instruction *out, const struct encoding *encoding, char class,
			 char field)
{
	unsigned number = field == 'R'	 ? extended(encoding->modrm >> 3, encoding, REX_R)
			  : field == 'M' ? extended(encoding->modrm, encoding, REX_B)
			  : field == 'O' ? extended(encoding->key, encoding, REX_B)
					 : encoding->vvvv;
	add_operand(out, registers[(class == 'b' && !encoding->rex ? 'h' : class) - 'a'][number]);
}

static void add_operands(struct llvm_instruction *out, const char *at,
			 const struct encoding *encoding, const struct instruction *instruction)
{
	struct cursor in = encoding->rest;
	cursor_skip(&in, strpbrk(at, "RMA") != NULL);
	while (*at) {
		char letter = *at++, *end;
		size_t size = MIN(cursor_left(&in), sizeof(uint64_t));
		if (letter == '#') {
			add_operand(out, (uint64_t)strtoll(at, &end, 10));
			at = end;
		} else if (letter == 'A') {
			add_address(out, encoding, &in, instruction->address + instruction->size);
		} else if (letter != 'S' && letter != 'U') {
			add_register(out, encoding, letter, *at++);
		} else if (!is_direct_branch(instruction->kind)) {
			add_operand(out, letter == 'S' ? take_signed(&in, size)
						       : cursor_number(&in, size));
		}
	}
}

bool x86_64_describe(struct cursor code, const struct instruction *instruction, bool wants_operands,
		     struct llvm_instruction *out)
{
	struct encoding encoding = read_encoding(code);
	const char *text = find_text(&encoding);
	out->operand_count = out->displacement = 0;
	if (!text)
		return false;
	out->mnemonic = expand_name(text, encoding.features, out->name);
	if (wants_operands)
		add_operands(out, strchr(out->mnemonic, '\0') + 1, &encoding, instruction);
	return true;
}
