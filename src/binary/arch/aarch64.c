#include "binary/arch/arch.h"

enum { INSTRUCTION_SIZE = 4, MAX_STUB_SIZE = 32 };
enum { FRAME_POINTER = 29, REGISTERS = 32, PAGE_BITS = 12, CONDITION_ALWAYS = 14 };

static uint32_t field(uint32_t word, unsigned low, unsigned width)
{
	return word >> low & ((1U << width) - 1);
}

/* A signed number of instructions, in bytes. */
static uint64_t distance(uint32_t word, unsigned low, unsigned width)
{
	uint64_t sign = 1ULL << (width - 1);
	return ((field(word, low, width) ^ sign) - sign) * INSTRUCTION_SIZE;
}

static const struct encoding {
	uint32_t mask, bits;
	enum instruction_kind kind;
	uint8_t distance_low, distance_width;
} encodings[] = {
	{0xfc000000, 0x14000000, INSTRUCTION_JUMP, 0, 26}, /* b */
	{0xfc000000, 0x94000000, INSTRUCTION_CALL, 0, 26}, /* bl */
	{0xff00000e, 0x54000000 | CONDITION_ALWAYS, INSTRUCTION_JUMP, 5, 19},
	{0xff000000, 0x54000000, INSTRUCTION_CONDITIONAL_JUMP, 5, 19}, /* b.cond, bc.cond */
	{0x7e000000, 0x34000000, INSTRUCTION_CONDITIONAL_JUMP, 5, 19}, /* cbz, cbnz */
	{0x7e000000, 0x36000000, INSTRUCTION_CONDITIONAL_JUMP, 5, 14}, /* tbz, tbnz */
	{0x7e000000, 0x74000000, INSTRUCTION_CONDITIONAL_JUMP, 5, 9},  /* cb, cbb, cbh */
	/* Each of the next three with its forms that authenticate the pointer. */
	{0xfeff0000, 0xd61f0000, INSTRUCTION_INDIRECT_JUMP, 0, 0}, /* br */
	{0xfeff0000, 0xd63f0000, INSTRUCTION_INDIRECT_CALL, 0, 0}, /* blr */
	{0xffff0000, 0xd65f0000, INSTRUCTION_RETURN, 0, 0},	   /* ret */
	{0xffc0001f, 0x5500001f, INSTRUCTION_RETURN, 0, 0},	   /* retaasppc, retabsppc */
	{0xffdf0000, 0xd69f0000, INSTRUCTION_RETURN, 0, 0},	   /* eret, drps */
	{0xffffffff, 0xd503201f, INSTRUCTION_NOP, 0, 0},
	{0xffe0001f, 0xd4200000, INSTRUCTION_TRAP, 0, 0}, /* brk */
};

static bool is_adr(uint32_t word)
{
	return (word & 0x9f000000) == 0x10000000;
}

static uint64_t adr_operand(uint32_t word)
{
	return distance(word, 5, 19) + field(word, 29, 2);
}

/* ldp or ldr of x29 from the stack. */
static bool restores_frame_pointer(uint32_t word)
{
	bool is_pair = (word & 0xfe4003e0) == 0xa84003e0;
	bool is_single = (word & 0xfec003e0) == 0xf84003e0;
	return ((is_pair || is_single) && field(word, 0, 5) == FRAME_POINTER) ||
	       (is_pair && field(word, 10, 5) == FRAME_POINTER);
}

static enum instruction_kind classify_other(uint32_t word)
{
	if (word <= UINT16_MAX) /* udf */
		return INSTRUCTION_TRAP;
	if ((word & 0xffc003ff) == 0x910003fd) /* add x29, sp, #N */
		return INSTRUCTION_ENTER_FRAME;
	return restores_frame_pointer(word) ? INSTRUCTION_LEAVE_FRAME : INSTRUCTION_PLAIN;
}

static struct instruction decode_word(uint32_t word, uint64_t address)
{
	/* The top bits give the class of operation. Only the number in a wide move is no address.
	 */
	bool is_wide_move = (word & 0x1f800000) == 0x12800000;
	uint32_t top = (word & 0x1c000000) == 0x14000000 ? word >> 26 : word >> 24 & 0x9f;
	struct instruction instruction = {address,
					  0,
					  classify_other(word),
					  INSTRUCTION_SIZE,
					  (uint8_t)top,
					  (uint8_t)(is_wide_move ? field(word, 5, 16) % 251 : 0)};
	if (is_adr(word)) {
		instruction.kind = INSTRUCTION_LOAD_ADDRESS;
		instruction.target = address + adr_operand(word);
	}
	bool is_branch_or_system = (word & 0x1c000000) == 0x14000000;
	for (size_t i = 0; is_branch_or_system && i < ARRAY_SIZE(encodings); i++) {
		const struct encoding *encoding = &encodings[i];
		if ((word & encoding->mask) != encoding->bits)
			continue;
		instruction.kind = encoding->kind;
		if (encoding->distance_width)
			instruction.target = address + distance(word, encoding->distance_low,
								encoding->distance_width);
		break;
	}
	return instruction;
}

static void decode(const struct cursor *code, uint64_t address, struct instruction *out)
{
	*out = cursor_left(code) < INSTRUCTION_SIZE || address % INSTRUCTION_SIZE
		       ? (struct instruction){address, .kind = INSTRUCTION_INVALID, .size = 1}
		       : decode_word((uint32_t)load_number(code->at, INSTRUCTION_SIZE), address);
}

/* Where a linker's stub leads. Both are 0 if the code is no stub. */
struct stub_exit {
	uint64_t destination; /* if the code itself tells it */
	uint64_t slot;	      /* or the place that it is loaded from */
};

/* For each register, where a jump to it would lead. What stubs do not use changes nothing. */
static void execute(struct stub_exit *registers, uint32_t word, uint64_t address,
		    struct cursor from_here)
{
	struct stub_exit *result = &registers[field(word, 0, 5)];
	uint64_t first = registers[field(word, 5, 5)].destination;
	if (is_adr(word)) {
		*result = (struct stub_exit){.destination = address + adr_operand(word)};
	} else if (is_adr(word ^ 0x80000000)) { /* adrp */
		uint64_t page = (address >> PAGE_BITS) + adr_operand(word);
		*result = (struct stub_exit){.destination = page << PAGE_BITS};
	} else if ((word & 0xffc00000) == 0x91000000) { /* add xd, xn, #N */
		*result = (struct stub_exit){.destination = first + field(word, 10, 12)};
	} else if ((word & 0xffe0fc00) == 0x8b000000) { /* add xd, xn, xm */
		uint64_t second = registers[field(word, 16, 5)].destination;
		*result = (struct stub_exit){.destination = first + second};
	} else if ((word & 0xffc00000) == 0xf9400000) { /* ldr xt, [xn, #N] */
		*result = (struct stub_exit){.slot = first + field(word, 10, 12) * sizeof(first)};
	} else if ((word & 0xff000000) == 0x58000000) { /* ldr xt, label */
		cursor_skip(&from_here, distance(word, 5, 19));
		*result = (struct stub_exit){.destination = cursor_u64(&from_here)};
	}
}

/* Works out the first jump of `code`, which is loaded at `address`. */
static struct stub_exit follow_stub(struct cursor code, uint64_t address)
{
	struct stub_exit registers[REGISTERS] = {0};
	for (; cursor_left(&code) >= INSTRUCTION_SIZE; address += INSTRUCTION_SIZE) {
		struct cursor from_here = code;
		uint32_t word = cursor_u32(&code);
		struct instruction instruction = decode_word(word, address);
		if (instruction.kind == INSTRUCTION_JUMP)
			return (struct stub_exit){.destination = instruction.target};
		if (instruction.kind == INSTRUCTION_INDIRECT_JUMP)
			return registers[field(word, 5, 5)];
		if (is_branch(instruction.kind) || !falls_through(instruction.kind))
			break;
		execute(registers, word, address, from_here);
	}
	return (struct stub_exit){0};
}

/* A landing pad for branch target identification may have no jump, and run on into its function. */
static uint64_t follow_veneer(struct cursor code, uint64_t address)
{
	uint64_t destination = follow_stub(code, address).destination;
	return !destination && cursor_left(&code) == INSTRUCTION_SIZE ? address + INSTRUCTION_SIZE
								      : destination;
}

/* Stubs differ in size, and each starts after the jump and the padding of the one before. */
static struct error *find_plt_stub(struct code *code, const Elf64_Shdr *plt, uint64_t *address,
				   uint64_t *slot)
{
	uint64_t given = *address, at = *address -= given % INSTRUCTION_SIZE;
	while (at > plt->sh_addr && given - at < MAX_STUB_SIZE) {
		struct instruction before;
		at -= INSTRUCTION_SIZE;
		TRY(code_peek(code, at, &before));
		if (!falls_through(before.kind))
			break;
		if (before.kind != INSTRUCTION_NOP)
			*address = at;
	}
	struct cursor bytes;
	TRY(code_read(code, *address, MAX_STUB_SIZE, &bytes));
	*slot = follow_stub(bytes, *address).slot;
	return NULL;
}

static const struct relocation_field relocation_fields[] = {
	{R_AARCH64_ABS32, 4, 32, 0, false, false}, {R_AARCH64_ABS64, 8, 64, 0, false, false},
	{R_AARCH64_PREL32, 4, 32, 0, true, false}, {R_AARCH64_CALL26, 4, 26, 0, true, true},
	{R_AARCH64_JUMP26, 4, 26, 0, true, true},  {R_AARCH64_CONDBR19, 4, 19, 5, true, true},
	{R_AARCH64_TSTBR14, 4, 14, 5, true, true}, {0},
};

const struct architecture aarch64_architecture = {
	.machine = EM_AARCH64,
	.decode = decode,
	.find_frames = aarch64_find_frames,
	.find_plt_stub = find_plt_stub,
	.follow_veneer = follow_veneer,
	.relocation_fields = relocation_fields,
	.relative_relocation = R_AARCH64_RELATIVE,
	.ifunc_relocation = R_AARCH64_IRELATIVE,
	.has_mapping_symbols = true,
	.has_link_register = true,
	.records_exceptions = true,
};
