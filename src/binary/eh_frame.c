#include "binary/eh_frame.h"

/* Chromium's is a few tens of MiB. */
#define MAX_SECTION_SIZE (256 * MIB)
enum { AARCH64_LINK_REGISTER = 30, MAX_LSDA_HEADER_SIZE = 64 };
enum { MAX_REMEMBERED_ROWS = 8, MAX_EXPRESSION_DEPTH = 8 };

/* The low half of a pointer's encoding gives its form, the high half what it is relative to. */
enum {
	DW_EH_PE_absptr = 0x00,
	DW_EH_PE_uleb128 = 0x01,
	DW_EH_PE_udata2 = 0x02,
	DW_EH_PE_udata4 = 0x03,
	DW_EH_PE_udata8 = 0x04,
	DW_EH_PE_sleb128 = 0x09,
	DW_EH_PE_sdata2 = 0x0a,
	DW_EH_PE_sdata4 = 0x0b,
	DW_EH_PE_sdata8 = 0x0c,
	DW_EH_PE_pcrel = 0x10,
	DW_EH_PE_omit = 0xff,
	POINTER_FORM = 0x0f,
};

enum {
	DW_CFA_nop,
	DW_CFA_set_loc,
	DW_CFA_advance_loc1,
	DW_CFA_advance_loc2,
	DW_CFA_advance_loc4,
	DW_CFA_offset_extended,
	DW_CFA_restore_extended,
	DW_CFA_undefined,
	DW_CFA_same_value,
	DW_CFA_register,
	DW_CFA_remember_state,
	DW_CFA_restore_state,
	DW_CFA_def_cfa,
	DW_CFA_def_cfa_register,
	DW_CFA_def_cfa_offset,
	DW_CFA_def_cfa_expression,
	DW_CFA_expression,
	DW_CFA_offset_extended_sf,
	DW_CFA_def_cfa_sf,
	DW_CFA_def_cfa_offset_sf,
	DW_CFA_val_offset,
	DW_CFA_val_offset_sf,
	DW_CFA_val_expression,
	DW_CFA_GNU_args_size = 0x2e,
	/* These three have their first operand in the low bits. */
	DW_CFA_advance_loc = 0x40,
	DW_CFA_offset = 0x80,
	DW_CFA_restore = 0xc0,
	LOW_OPERAND = 0x3f,
};

enum {
	OP_DEREF = 0x06,
	OP_AND = 0x1a,
	OP_PLUS = 0x22,
	OP_PLUS_UCONST = 0x23,
	OP_SHL = 0x24,
	OP_GE = 0x2a,
	OP_LIT0 = 0x30,
	OP_LIT31 = 0x4f,
	OP_BREG0 = 0x70,
};

/* What the FDEs of one CIE share. */
struct common_entry {
	uint64_t code_alignment, data_alignment;
	uint8_t pointer_encoding, lsda_encoding;
	bool has_augmentation_data, is_signal_frame;
	struct cursor instructions;
};

struct function_entry {
	struct common_entry common;
	uint64_t start, size;
	uint64_t lsda; /* the address of its exception table, or 0 */
	struct cursor instructions;
};

/* The cursor's offsets count from the address `origin`. */
static uint64_t take_pointer(uint64_t origin, struct cursor *in, unsigned encoding)
{
	uint64_t base = encoding & DW_EH_PE_pcrel ? origin + cursor_offset(in) : 0;
	switch (encoding & POINTER_FORM) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return base + cursor_u64(in);
	case DW_EH_PE_uleb128:
		return base + cursor_uleb(in);
	case DW_EH_PE_sleb128:
		return base + (uint64_t)cursor_sleb(in);
	case DW_EH_PE_udata2:
		return base + cursor_u16(in);
	case DW_EH_PE_sdata2:
		return base + (uint64_t)(int16_t)cursor_u16(in);
	case DW_EH_PE_udata4:
		return base + cursor_u32(in);
	case DW_EH_PE_sdata4:
		return base + (uint64_t)(int32_t)cursor_u32(in);
	default:
		cursor_fail(in);
		return 0;
	}
}

/* Its content, after its length. */
static struct cursor entry_at(const struct eh_frame *frames, uint64_t offset)
{
	struct cursor in = cursor_over(frames->bytes.items, frames->bytes.count, 0);
	cursor_skip(&in, offset);
	return cursor_take(&in, cursor_u32(&in));
}

static bool read_common(const struct eh_frame *frames, uint64_t offset, struct common_entry *common)
{
	struct cursor in = entry_at(frames, offset);
	uint32_t id = cursor_u32(&in);
	uint8_t version = cursor_u8(&in);
	const char *augmentation = cursor_string(&in);
	*common = (struct common_entry){.lsda_encoding = DW_EH_PE_omit,
					.has_augmentation_data = *augmentation == 'z'};
	common->code_alignment = cursor_uleb(&in);
	common->data_alignment = (uint64_t)cursor_sleb(&in);
	if (id != 0 || (version != 1 && version != 3) || cursor_uleb(&in) != frames->return_column)
		return false;
	struct cursor data = cursor_take(&in, common->has_augmentation_data ? cursor_uleb(&in) : 0);
	for (const char *letter = augmentation + common->has_augmentation_data; *letter; letter++) {
		if (*letter == 'R')
			common->pointer_encoding = cursor_u8(&data);
		else if (*letter == 'P')
			take_pointer(frames->address, &data, cursor_u8(&data));
		else if (*letter == 'L')
			common->lsda_encoding = cursor_u8(&data);
		else if (*letter == 'S')
			common->is_signal_frame = true;
		else if (*letter != 'B') /* AArch64: which key signs return addresses */
			return false;
	}
	common->instructions = in;
	return !in.failed && !data.failed &&
	       (common->pointer_encoding & ~POINTER_FORM) <= DW_EH_PE_pcrel;
}

/* False for a CIE. */
static bool read_function(const struct eh_frame *frames, struct cursor in,
			  struct function_entry *entry)
{
	uint64_t here = cursor_offset(&in), back = cursor_u32(&in);
	if (back == 0 || back > here || !read_common(frames, here - back, &entry->common))
		return false;
	entry->start = take_pointer(frames->address, &in, entry->common.pointer_encoding);
	entry->size =
		take_pointer(frames->address, &in, entry->common.pointer_encoding & POINTER_FORM);
	struct cursor data = cursor_take(&in, entry->common.has_augmentation_data ? cursor_uleb(&in)
										  : 0),
		      copy = data;
	uint8_t encoding = entry->common.lsda_encoding;
	bool has_lsda =
		encoding != DW_EH_PE_omit && take_pointer(0, &copy, encoding & POINTER_FORM);
	entry->lsda = has_lsda ? take_pointer(frames->address, &data, encoding) : 0;
	entry->instructions = in;
	return !in.failed;
}

struct error *eh_frame_read(struct eh_frame *frames, const struct elf *elf)
{
	const struct elf_section *section = elf_find_section(elf, ".eh_frame");
	if (!section || section->content.size > MAX_SECTION_SIZE)
		return NULL;
	frames->return_column =
		elf->header.e_machine == EM_X86_64 ? DWARF_RETURN_ADDRESS : AARCH64_LINK_REGISTER;
	frames->address = section->header.sh_addr;
	TRY_ALLOC(vec_reset(&frames->bytes, section->content.size));
	TRY(section_read(&section->content, 0, frames->bytes.items, frames->bytes.count));
	for (uint64_t offset = 0; offset < frames->bytes.count;) {
		struct cursor in = entry_at(frames, offset);
		struct function_entry entry;
		if (in.failed)
			break;
		if (read_function(frames, in, &entry) && entry.size > 0)
			TRY_ALLOC(vec_push(
				&frames->descriptions,
				(struct frame_description){entry.start, entry.size, offset}));
		offset = in.end_offset;
	}
	TRY_ALLOC(vec_sort_by(&frames->descriptions, start));
	return NULL;
}

void eh_frame_deinit(struct eh_frame *frames)
{
	vec_deinit(&frames->bytes);
	vec_deinit(&frames->descriptions);
}

static bool find_function(const struct eh_frame *frames, uint64_t address,
			  struct function_entry *entry)
{
	size_t after = vec_upper_bound(&frames->descriptions, start, address);
	return after > 0 &&
	       read_function(frames, entry_at(frames, frames->descriptions.items[after - 1].offset),
			     entry) &&
	       address - entry->start < entry->size;
}

uint64_t eh_frame_lsda(const struct eh_frame *frames, uint64_t address)
{
	struct function_entry entry;
	return find_function(frames, address, &entry) ? entry.lsda : 0;
}

/* The table is C++'s "language-specific data area", which Rust and C's cleanups share. */
struct error *eh_frame_landing_pads(const struct eh_frame *frames, struct code *code,
				    uint64_t address, number_vec *pads)
{
	struct function_entry entry;
	if (!find_function(frames, address, &entry) || !entry.lsda)
		return NULL;
	struct cursor in;
	TRY(code_read(code, entry.lsda, MAX_LSDA_HEADER_SIZE, &in));
	uint64_t origin = entry.lsda - cursor_offset(&in);
	uint8_t encoding = cursor_u8(&in);
	uint64_t base =
		encoding == DW_EH_PE_omit ? entry.start : take_pointer(origin, &in, encoding);
	if (cursor_u8(&in) != DW_EH_PE_omit)
		cursor_uleb(&in); /* where the types are */
	encoding = cursor_u8(&in);
	uint64_t size = cursor_uleb(&in);
	TRY(code_read(code, origin + cursor_offset(&in), MIN(size, MAX_FUNCTION_SIZE), &in));
	while (cursor_left(&in) > 0) {
		take_pointer(0, &in, encoding); /* the start of the calls, and their size */
		take_pointer(0, &in, encoding);
		uint64_t pad = take_pointer(0, &in, encoding);
		cursor_uleb(&in); /* the action */
		TRY_ALLOC(!pad || in.failed || vec_push(pads, base + pad));
	}
	return NULL;
}

static const struct register_rule undefined = {.kind = REGISTER_UNDEFINED};

static struct register_rule rule_of(enum rule_kind kind, uint64_t base, uint64_t offset)
{
	if (base > DWARF_CFA || (int64_t)offset != (int32_t)offset)
		return undefined;
	return (struct register_rule){kind, (uint8_t)base, (int32_t)offset};
}

/* A register plus a number, or a number alone. */
struct term {
	bool has_base;
	unsigned base;
	uint64_t number;
};

static bool combine(struct term *left, struct term right, unsigned operation)
{
	if (right.has_base || (left->has_base && operation != OP_PLUS))
		return false;
	if (operation == OP_PLUS)
		left->number += right.number;
	else if (operation == OP_AND)
		left->number &= right.number;
	else if (operation == OP_SHL)
		left->number <<= right.number % 64;
	else if (operation == OP_GE)
		left->number = (int64_t)left->number >= (int64_t)right.number;
	else
		return false;
	return true;
}

/*
 * Reduces an expression to a rule for its value. That covers what is found in practice: signal
 * frames, realigned stacks, and the PLT's sum, in which rip is the known `address`.
 */
static struct register_rule take_expression(struct cursor *program, uint64_t address)
{
	struct cursor in = cursor_take(program, cursor_uleb(program));
	struct term stack[MAX_EXPRESSION_DEPTH];
	size_t depth = 0;
	enum rule_kind kind = REGISTER_IS;
	while (cursor_left(&in) > 0 && depth < ARRAY_SIZE(stack)) {
		unsigned operation = cursor_u8(&in), number = operation - OP_BREG0;
		if (number == DWARF_RETURN_ADDRESS)
			stack[depth++] =
				(struct term){.number = address + (uint64_t)cursor_sleb(&in)};
		else if (number < DWARF_RETURN_ADDRESS)
			stack[depth++] = (struct term){true, number, (uint64_t)cursor_sleb(&in)};
		else if (operation >= OP_LIT0 && operation <= OP_LIT31)
			stack[depth++] = (struct term){.number = operation - OP_LIT0};
		else if (operation == OP_DEREF && cursor_left(&in) == 0)
			kind = REGISTER_SAVED_AT;
		else if (operation == OP_PLUS_UCONST && depth > 0)
			stack[depth - 1].number += cursor_uleb(&in);
		else if (depth > 1 && combine(&stack[depth - 2], stack[depth - 1], operation))
			depth--;
		else
			return undefined;
	}
	if (in.failed || depth != 1 || !stack->has_base)
		return undefined;
	return rule_of(kind, stack->base, stack->number);
}

/* The running of an entry's instructions, up to the row for `wanted`. */
struct table {
	const struct eh_frame *frames;
	const struct common_entry *common;
	uint64_t address, wanted;
	struct unwind_row row, initial, remembered[MAX_REMEMBERED_ROWS];
	size_t depth;
};

static struct register_rule take_register_rule(struct table *table, struct cursor *in,
					       unsigned opcode, uint64_t number)
{
	uint64_t factor = table->common->data_alignment;
	struct register_rule rule;
	switch (opcode) {
	case DW_CFA_offset_extended:
		return rule_of(REGISTER_SAVED_AT, DWARF_CFA, cursor_uleb(in) * factor);
	case DW_CFA_offset_extended_sf:
		return rule_of(REGISTER_SAVED_AT, DWARF_CFA, (uint64_t)cursor_sleb(in) * factor);
	case DW_CFA_val_offset:
		return rule_of(REGISTER_IS, DWARF_CFA, cursor_uleb(in) * factor);
	case DW_CFA_val_offset_sf:
		return rule_of(REGISTER_IS, DWARF_CFA, (uint64_t)cursor_sleb(in) * factor);
	case DW_CFA_restore_extended:
		return number < DWARF_REGISTER_COUNT ? table->initial.registers[number] : undefined;
	case DW_CFA_undefined:
		return undefined;
	case DW_CFA_same_value:
		return (struct register_rule){.kind = REGISTER_UNCHANGED};
	case DW_CFA_register:
		number = cursor_uleb(in);
		return number < DWARF_REGISTER_COUNT ? rule_of(REGISTER_IS, number, 0) : undefined;
	case DW_CFA_val_expression:
		return take_expression(in, table->wanted);
	case DW_CFA_expression:
		rule = take_expression(in, table->wanted);
		rule.kind = rule.kind == REGISTER_IS ? REGISTER_SAVED_AT : REGISTER_UNDEFINED;
		return rule;
	default:
		cursor_fail(in);
		return undefined;
	}
}

static void set_register(struct table *table, struct cursor *in, unsigned opcode, uint64_t number)
{
	struct register_rule rule = take_register_rule(table, in, opcode, number);
	if (number < DWARF_REGISTER_COUNT)
		table->row.registers[number] = rule;
}

static void set_cfa(struct table *table, struct cursor *in, unsigned opcode)
{
	struct register_rule *cfa = &table->row.cfa;
	uint64_t base = cfa->base, offset = (uint64_t)cfa->offset;
	if (opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf)
		base = cursor_uleb(in);
	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
		offset = cursor_uleb(in);
	else if (opcode != DW_CFA_def_cfa_register)
		offset = (uint64_t)cursor_sleb(in) * table->common->data_alignment;
	*cfa = base < DWARF_REGISTER_COUNT ? rule_of(REGISTER_IS, base, offset) : undefined;
}

static void run_instruction(struct table *table, struct cursor *in, unsigned opcode)
{
	switch (opcode) {
	case DW_CFA_nop:
		break;
	case DW_CFA_GNU_args_size:
		cursor_uleb(in);
		break;
	case DW_CFA_set_loc:
		table->address =
			take_pointer(table->frames->address, in, table->common->pointer_encoding);
		break;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		table->address += cursor_number(in, (size_t)1 << (opcode - DW_CFA_advance_loc1)) *
				  table->common->code_alignment;
		break;
	case DW_CFA_remember_state:
		if (table->depth < MAX_REMEMBERED_ROWS)
			table->remembered[table->depth++] = table->row;
		else
			cursor_fail(in);
		break;
	case DW_CFA_restore_state:
		if (table->depth > 0)
			table->row = table->remembered[--table->depth];
		else
			cursor_fail(in);
		break;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_register:
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
		set_cfa(table, in, opcode);
		break;
	case DW_CFA_def_cfa_expression:
		table->row.cfa = take_expression(in, table->wanted);
		break;
	default:
		set_register(table, in, opcode, cursor_uleb(in));
	}
}

static bool run_instructions(struct table *table, struct cursor in)
{
	while (cursor_left(&in) > 0 && table->address <= table->wanted) {
		unsigned opcode = cursor_u8(&in), operand = opcode & LOW_OPERAND;
		if (opcode >= DW_CFA_restore)
			set_register(table, &in, DW_CFA_restore_extended, operand);
		else if (opcode >= DW_CFA_offset)
			set_register(table, &in, DW_CFA_offset_extended, operand);
		else if (opcode >= DW_CFA_advance_loc)
			table->address += operand * table->common->code_alignment;
		else
			run_instruction(table, &in, opcode);
	}
	return !in.failed;
}

bool eh_frame_row(const struct eh_frame *frames, uint64_t address, struct unwind_row *row)
{
	struct function_entry entry;
	if (frames->return_column != DWARF_RETURN_ADDRESS ||
	    !find_function(frames, address, &entry))
		return false;

	struct table table = {
		.frames = frames,
		.common = &entry.common,
		.address = entry.start,
		.wanted = address,
		.row = {undefined, .is_signal_frame = entry.common.is_signal_frame},
	};
	if (!run_instructions(&table, entry.common.instructions))
		return false;
	table.initial = table.row;
	if (!run_instructions(&table, entry.instructions))
		return false;
	*row = table.row;
	return row->cfa.kind != REGISTER_UNDEFINED;
}
