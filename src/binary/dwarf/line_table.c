#include "binary/dwarf/line_table.h"

enum { MAX_LENGTH_SIZE = 12 };

struct header {
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	const uint8_t *operand_counts; /* of the opcodes from 1 on */
	uint8_t version;
	struct cursor lists; /* of folders and files */
};

struct wanted_part {
	uint64_t end;
	struct function_part *part;
	uint64_t last_row;     /* its address, though it may have been left out */
	bool has_own_sequence; /* one that starts with it and covers it */
};

struct machine {
	const range_vec *bounds;
	VEC(struct wanted_part) wanted; /* in order of address */
	size_t next_wanted;		/* the first that ends after the previous row */
	uint64_t next_start;		/* where that starts */
	struct line_row row, previous;
	const struct file_list *files; /* or NULL */
	uint32_t lasting;	       /* the file or the column, if either is wanted; else 0 */
	struct wanted_part *claimant;  /* the part that this sequence starts with, or NULL */
	bool wants_columns, in_sequence, is_discarded;
};

static void machine_deinit(struct machine *machine)
{
	vec_deinit(&machine->wanted);
}

static void aim_at(struct machine *machine, size_t index)
{
	machine->next_wanted = index;
	machine->next_start = index < machine->wanted.count && !machine->is_discarded
				      ? machine->wanted.items[index].part->start
				      : UINT64_MAX;
}

/* Many rows differ only in what is not kept, such as their column. */
static struct error *add_row(struct function_part *part, struct line_row row)
{
	const struct line_row *last = part->rows.count ? &vec_last(&part->rows) : NULL;
	if (!last || last->line != row.line || last->discriminator != row.discriminator)
		TRY_ALLOC(vec_push(&part->rows, row));
	return NULL;
}

/* The previous row lasts until the present one, and touches at least one wanted part. */
static struct error *keep_previous(struct machine *machine)
{
	while (machine->next_start < machine->row.address) {
		struct wanted_part *wanted = &machine->wanted.items[machine->next_wanted];
		struct function_part *part = wanted->part;
		/* Folded or duplicated code has several sequences; the first one stands. */
		if (part->rows.count == 0 || wanted->last_row < machine->previous.address) {
			wanted->last_row = machine->previous.address;
			TRY(add_row(part, machine->previous));
		}
		if (part->end > machine->row.address)
			break;
		aim_at(machine, machine->next_wanted + 1);
	}
	return NULL;
}

/* A sequence whose last jump the linker deleted reaches into the next: see clip_to_symbols. */
static void claim_part(struct machine *machine)
{
	struct wanted_part *wanted = &machine->wanted.items[machine->next_wanted];
	if (wanted->has_own_sequence)
		return;
	wanted->part->rows.count = 0;
	machine->claimant = wanted;
}

static void start_at_row(struct machine *machine)
{
	uint64_t address = machine->row.address;
	bool is_first = !machine->in_sequence;
	if (is_first)
		machine->is_discarded = !range_at(machine->bounds, address);
	machine->in_sequence = true;
	aim_at(machine, vec_upper_bound(&machine->wanted, end, address));
	if (is_first && !machine->is_discarded && machine->next_start == address)
		claim_part(machine);
}

static ALWAYS_INLINE struct error *emit_row(struct machine *machine)
{
	uint64_t address = machine->row.address;
	if (!LIKELY(machine->in_sequence && address >= machine->previous.address))
		start_at_row(machine);
	else if (address > machine->next_start && address > machine->previous.address)
		TRY(keep_previous(machine));
	machine->previous = machine->row;
	machine->row.file = machine->lasting; /* a discriminator lasts for only one row */
	return NULL;
}

static void set_file(struct machine *machine, uint64_t index)
{
	if (machine->files)
		machine->row.file = machine->lasting = file_number(*machine->files, index);
}

static void set_column(struct machine *machine, uint64_t column)
{
	if (machine->wants_columns)
		machine->row.column = machine->lasting = (uint32_t)column;
}

static void start_sequence(struct machine *machine)
{
	if (machine->claimant)
		machine->claimant->has_own_sequence =
			machine->row.address >= machine->claimant->end;
	machine->claimant = NULL;
	machine->in_sequence = false;
	machine->row = (struct line_row){.line = 1};
	set_file(machine, 1);
	set_column(machine, 0);
}

static struct error *run_extended(struct machine *machine, struct cursor in)
{
	switch (cursor_u8(&in)) {
	case DW_LNE_end_sequence:
		TRY(emit_row(machine));
		start_sequence(machine);
		break;
	case DW_LNE_set_address:
		machine->row.address = cursor_u64(&in);
		break;
	case DW_LNE_set_discriminator:
		if (!machine->files && !machine->wants_columns)
			machine->row.discriminator = (uint32_t)cursor_uleb(&in);
		break;
	default:
		break;
	}
	return NULL;
}

struct special_opcode {
	uint16_t address_step;
	uint32_t line_step; /* wraps around to go back */
};

static void tabulate(const struct header *header, struct special_opcode specials[UINT8_MAX + 1])
{
	for (int opcode = header->opcode_base; opcode <= UINT8_MAX; opcode++) {
		int adjusted = opcode - header->opcode_base;
		specials[opcode] = (struct special_opcode){
			(uint16_t)(adjusted / header->line_range * header->instruction_size),
			(uint32_t)(header->line_base + adjusted % header->line_range),
		};
	}
}

static struct error *run(struct machine *machine, const struct header *header, struct cursor in)
{
	struct special_opcode specials[UINT8_MAX + 1] = {0};
	tabulate(header, specials);
	struct line_row *row = &machine->row;
	while (cursor_left(&in) > 0) {
		uint8_t opcode = *in.at++;
		if (opcode >= header->opcode_base) {
			row->address += specials[opcode].address_step;
			row->line += specials[opcode].line_step;
			TRY(emit_row(machine));
			continue;
		}
		switch (opcode) {
		case DW_LNS_extended:
			TRY(run_extended(machine, cursor_take(&in, cursor_uleb(&in))));
			break;
		case DW_LNS_copy:
			TRY(emit_row(machine));
			break;
		case DW_LNS_advance_pc:
			row->address += cursor_uleb(&in) * header->instruction_size;
			break;
		case DW_LNS_advance_line:
			row->line += (uint32_t)cursor_sleb(&in);
			break;
		case DW_LNS_set_file:
			set_file(machine, cursor_uleb(&in));
			break;
		case DW_LNS_set_column:
			set_column(machine, cursor_uleb(&in));
			break;
		case DW_LNS_const_add_pc:
			row->address += specials[UINT8_MAX].address_step;
			break;
		case DW_LNS_fixed_advance_pc:
			row->address += cursor_u16(&in);
			break;
		default:
			for (int left = header->operand_counts[opcode - 1]; left > 0; left--)
				cursor_uleb(&in);
		}
	}
	return cursor_error(&in, "a line program");
}

/* Leaves `table` at the program. */
static struct error *read_header(struct cursor *table, uint8_t offset_size, struct header *header)
{
	uint64_t offset = cursor_offset(table);
	uint16_t version = cursor_u16(table);
	if (!table->failed)
		TRY(check_dwarf_version(offset, version));
	if (version >= 5)
		cursor_u16(table); /* the sizes of addresses and of segment selectors */
	struct cursor in = cursor_take(table, cursor_number(table, offset_size));
	header->instruction_size = cursor_u8(&in);
	if (version >= 4)
		cursor_u8(&in); /* operations in an instruction */
	cursor_u8(&in);		/* whether rows start as statements */
	header->line_base = (int8_t)cursor_u8(&in);
	header->line_range = cursor_u8(&in);
	header->opcode_base = cursor_u8(&in);
	header->operand_counts = cursor_skip(&in, header->opcode_base - 1U);
	header->version = (uint8_t)version;
	header->lists = in;
	if (in.failed || header->line_range == 0)
		return error_damaged(offset, "a line table's header is invalid");
	return NULL;
}

struct error *line_table_load(struct dwarf_reader *reader, uint64_t offset, struct cursor *table,
			      uint8_t *offset_size)
{
	struct window *window = &reader->windows[DEBUG_LINE];
	struct cursor in;
	TRY(window_peek(window, offset, MAX_LENGTH_SIZE, &in));
	uint64_t length = cursor_initial_length(&in, offset_size);
	if (in.failed || length > MAX_UNIT_SIZE)
		return section_error(window->section,
				     error_damaged(offset, "a line table's length is invalid"));
	uint64_t length_size = cursor_offset(&in) - offset;
	TRY(window_read(window, offset, length_size + length, table));
	cursor_skip(table, length_size);
	return NULL;
}

struct error *line_table_find_files(struct dwarf_reader *reader, uint64_t offset,
				    struct cursor *lists, struct dwarf_format *format)
{
	struct cursor table;
	struct header header;
	TRY(line_table_load(reader, offset, &table, &format->offset_size));
	TRY(section_error(reader->windows[DEBUG_LINE].section,
			  read_header(&table, format->offset_size, &header)));
	*lists = header.lists;
	format->version = header.version;
	return NULL;
}

struct error *line_table_read(struct dwarf_reader *reader, uint64_t offset, const range_vec *bounds,
			      const struct file_list *files, bool wants_columns,
			      struct debug_function *functions, size_t count)
{
	SCOPED(machine_deinit)
	struct machine machine = {.bounds = bounds, .files = files, .wants_columns = wants_columns};
	start_sequence(&machine);
	for (size_t i = 0; i < count; i++)
		vec_each(part, &functions[i].parts)
			TRY_ALLOC(vec_push(&machine.wanted,
					   (struct wanted_part){part->end, .part = part}));
	TRY_ALLOC(vec_sort_by(&machine.wanted, end));

	struct cursor table;
	struct header header;
	uint8_t offset_size;
	TRY(line_table_load(reader, offset, &table, &offset_size));
	struct error *error = read_header(&table, offset_size, &header);
	return section_error(reader->windows[DEBUG_LINE].section,
			     error ? error : run(&machine, &header, table));
}
