#include "binary/dwarf/unit.h"

enum { MAX_HEADER_SIZE = 40, USUAL_DIE_SIZE = 256 };
#define DWARF64_MARK UINT32_MAX

void dwarf_file_init(struct dwarf_file *file, const struct elf *elf, enum dwarf_role role)
{
	static const char *const names[DEBUG_SECTION_COUNT][2] = {
		[DEBUG_INFO] = {".debug_info", ".debug_info.dwo"},
		[DEBUG_ABBREV] = {".debug_abbrev", ".debug_abbrev.dwo"},
		[DEBUG_STR] = {".debug_str", ".debug_str.dwo"},
		[DEBUG_STR_OFFSETS] = {".debug_str_offsets", ".debug_str_offsets.dwo"},
		[DEBUG_RNGLISTS] = {".debug_rnglists", ".debug_rnglists.dwo"},
		[DEBUG_LINE_STR] = {".debug_line_str", ".debug_line_str.dwo"},
		[DEBUG_ADDR] = {".debug_addr", ".debug_addr"},
		[DEBUG_RANGES] = {".debug_ranges", ".debug_ranges"},
		[DEBUG_LINE] = {".debug_line", ".debug_line"},
	};
	*file = (struct dwarf_file){.role = role};
	for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
		file->sections[i] = elf_content(elf, names[i][role == DWARF_SPLIT]);
}

void dwarf_file_deinit(struct dwarf_file *file)
{
	vec_deinit(&file->unit_ends);
}

bool dwarf_file_is_compressed(const struct dwarf_file *file)
{
	for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
		if (file->sections[i].packed)
			return true;
	return false;
}

void dwarf_reader_aim(struct dwarf_reader *reader, const struct dwarf_file *file)
{
	reader->file = file;
	for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
		window_aim(&reader->windows[i], &file->sections[i]);
	abbrev_table_forget(&reader->abbrevs);
}

void dwarf_reader_deinit(struct dwarf_reader *reader)
{
	for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
		window_deinit(&reader->windows[i]);
	abbrev_table_deinit(&reader->abbrevs);
}

struct error *unit_error(const struct unit *unit, struct error *error)
{
	return section_error(&unit->reader->file->sections[DEBUG_INFO], error);
}

uint64_t cursor_initial_length(struct cursor *in, uint8_t *offset_size)
{
	uint32_t length = cursor_u32(in);
	*offset_size = length == DWARF64_MARK ? 8 : 4;
	return length == DWARF64_MARK ? cursor_u64(in) : length;
}

/* Leaves `header` at what follows the length. */
static struct error *read_extent(struct unit *unit, struct dwarf_reader *reader, uint64_t offset,
				 struct cursor *header)
{
	*unit = (struct unit){.reader = reader, .main_reader = reader, .offset = offset};
	struct cursor in;
	TRY(window_peek(&reader->windows[DEBUG_INFO], offset, MAX_HEADER_SIZE, &in));
	uint64_t length = cursor_initial_length(&in, &unit->format.offset_size);
	if (in.failed || !fits(cursor_offset(&in), length, reader->file->sections[DEBUG_INFO].size))
		return unit_error(unit,
				  error_damaged(offset, "a unit runs past the section's end"));
	unit->end = cursor_offset(&in) + length;
	*header = cursor_take(&in, MIN(length, cursor_left(&in)));
	return NULL;
}

struct error *dwarf_file_find_next_unit(struct dwarf_file *file, struct dwarf_reader *reader)
{
	struct unit unit;
	struct cursor header;
	TRY(read_extent(&unit, reader, dwarf_file_next_unit(file), &header));
	TRY_ALLOC(vec_push(&file->unit_ends, unit.end));
	return NULL;
}

struct error *check_dwarf_version(uint64_t offset, unsigned version)
{
	if (version >= 2 && version <= 5)
		return NULL;
	return error_fix(error_damaged(offset, "DWARF version %u is unknown", version),
			 "build with -gdwarf-5, or use a newer pgokit");
}

struct error *unit_read_header(struct unit *unit, struct dwarf_reader *reader, uint64_t offset)
{
	struct cursor in;
	TRY(read_extent(unit, reader, offset, &in));
	uint16_t version = cursor_u16(&in);
	struct error *error = check_dwarf_version(offset, version);
	if (error)
		return unit_error(unit, error);
	unit->format.version = (uint8_t)version;

	unit->type = version >= 5 ? cursor_u8(&in) : DW_UT_compile;
	uint8_t address_size = version >= 5 ? cursor_u8(&in) : 0;
	unit->abbrev_offset = cursor_number(&in, unit->format.offset_size);
	if (version < 5)
		address_size = cursor_u8(&in);
	if (unit->type == DW_UT_skeleton || unit->type == DW_UT_split_compile)
		unit->dwo_id = cursor_u64(&in);
	if (unit->type == DW_UT_type || unit->type == DW_UT_split_type)
		cursor_skip(&in, sizeof(uint64_t) + unit->format.offset_size);
	unit->first_die = cursor_offset(&in);

	if (in.failed || address_size != ADDRESS_SIZE)
		return unit_error(unit, error_damaged(offset, "a unit's header is invalid"));
	return NULL;
}

static void take_base(const struct die *root, enum field field, uint64_t *base)
{
	if (die_has(root, field))
		*base = die_number(root, field);
}

struct error *unit_read_root(struct unit *unit, struct die *root)
{
	struct dwarf_reader *reader = unit->reader;
	abbrev_table_select(&reader->abbrevs, &reader->windows[DEBUG_ABBREV], unit->abbrev_offset,
			    unit->format);
	TRY(die_read_at(unit, unit->first_die, root));
	take_base(root, FIELD_DWO_ID, &unit->dwo_id);
	if (reader->file->role == DWARF_SPLIT)
		return NULL;

	take_base(root, FIELD_STR_OFFSETS_BASE, &unit->str_offsets_base);
	take_base(root, FIELD_ADDR_BASE, &unit->addr_base);
	take_base(root, FIELD_RNGLISTS_BASE, &unit->rnglists_base);
	if (die_has(root, FIELD_LOW_PC))
		TRY(unit_address(unit, &root->values[FIELD_LOW_PC], &unit->base_address));
	return NULL;
}

struct error *unit_load(const struct unit *unit, struct cursor *dies)
{
	if (unit->end - unit->offset > MAX_UNIT_SIZE)
		return unit_error(unit, error_damaged(unit->offset,
						      "a unit is larger than the limit of %zu GiB",
						      MAX_UNIT_SIZE / GIB));
	return window_read(&unit->reader->windows[DEBUG_INFO], unit->first_die,
			   unit->end - unit->first_die, dies);
}

static ALWAYS_INLINE uint64_t read_fixed(struct cursor *in, uint8_t size)
{
	if (LIKELY(size - 1U < sizeof(uint64_t) && cursor_left(in) >= sizeof(uint64_t))) {
		/* One load and a mask, where a switch on the size would be mispredicted. */
		uint64_t word = load_number(in->at, sizeof(word));
		in->at += size;
		return word & UINT64_MAX >> (64 - 8 * size);
	}
	const uint8_t *bytes = cursor_skip(in, size);
	return bytes ? load_number(bytes, MIN(size, sizeof(uint64_t))) : 0;
}

/* False for a form that is unknown. */
static ALWAYS_INLINE bool read_value(const struct attribute_step *step, struct cursor *in,
				     struct value *value)
{
	value->kind = step->kind;
	value->addend = 0;
	if (LIKELY(step->encoding == ENCODING_FIXED)) {
		value->number = read_fixed(in, step->size);
		return true;
	}
	switch (step->encoding) {
	case ENCODING_ULEB:
		value->number = cursor_uleb(in);
		return true;
	case ENCODING_SLEB:
		value->number = (uint64_t)cursor_sleb(in);
		return true;
	case ENCODING_STRING:
		value->text = cursor_string(in);
		return true;
	case ENCODING_BLOCK: {
		uint64_t size = step->size ? read_fixed(in, step->size) : cursor_uleb(in);
		value->text = (const char *)cursor_skip(in, size);
		value->addend = (uint32_t)size;
		return true;
	}
	case ENCODING_IMPLICIT:
		value->number = step->constant;
		return true;
	case ENCODING_INDEX_AND_OFFSET:
		value->number = cursor_uleb(in);
		value->addend = cursor_u32(in);
		return true;
	default:
		return false;
	}
}

bool value_read(uint64_t form, struct dwarf_format format, struct cursor *in, struct value *value)
{
	struct attribute_step step = step_for_form(form, format);
	return step.encoding != ENCODING_IMPLICIT && read_value(&step, in, value);
}

/* For a step that read_value could not take: the form may stand in the DIE itself. */
static struct error *read_indirect(const struct unit *unit, struct attribute_step step,
				   struct cursor *in, struct value *value)
{
	while (step.encoding == ENCODING_INDIRECT)
		step = step_for_form(cursor_uleb(in), unit->format);
	if (in->failed || (step.encoding != ENCODING_IMPLICIT && read_value(&step, in, value)))
		return NULL;
	return unit_error(unit, error_damaged(cursor_offset(in), "form 0x%" PRIx64 " is unknown",
					      step.constant));
}

struct error *die_read(const struct unit *unit, struct cursor *in, struct die *die)
{
	die->offset = cursor_offset(in);
	uint64_t code = cursor_uleb(in);
	if (code == 0) {
		die->tag = die->fields = 0;
		die->has_children = false;
		return NULL;
	}

	struct abbrev_table *table = &unit->reader->abbrevs;
	const struct abbrev *abbrev;
	TRY(abbrev_find(table, code, &abbrev));
	die->tag = MAX(abbrev->tag, 1);
	die->fields = abbrev->fields;
	die->has_children = abbrev->has_children;

	const struct attribute_step *step = table->steps.items + abbrev->first_step;
	for (uint32_t left = abbrev->step_count; left > 0; left--, step++) {
		cursor_skip(in, step->skip);
		if (!read_value(step, in, &die->values[step->field]))
			TRY(read_indirect(unit, *step, in, &die->values[step->field]));
	}
	cursor_skip(in, abbrev->skip_after);
	return NULL;
}

struct error *die_read_at(const struct unit *unit, uint64_t offset, struct die *die)
{
	if (offset < unit->first_die || offset >= unit->end)
		return unit_error(unit, error_damaged(offset, "a reference leads to no DIE"));
	uint64_t limit = MIN(unit->end - offset, MAX_UNIT_SIZE);
	for (uint64_t size = USUAL_DIE_SIZE;; size *= 16) {
		struct cursor in;
		TRY(window_read(&unit->reader->windows[DEBUG_INFO], offset, MIN(size, limit), &in));
		TRY(die_read(unit, &in, die));
		if (!in.failed)
			return NULL;
		if (size >= limit)
			return unit_error(unit, error_damaged(offset, "a DIE is cut short"));
	}
}

static struct error *read_entry(struct window *window, uint64_t base, uint64_t index, size_t size,
				uint64_t *entry)
{
	struct cursor in;
	TRY(window_read(window, saturating_add(base, saturating_multiply(index, size)), size, &in));
	*entry = cursor_number(&in, size);
	return NULL;
}

struct error *unit_indexed_address(const struct unit *unit, uint64_t index, uint64_t *address)
{
	return read_entry(&unit->main_reader->windows[DEBUG_ADDR], unit->addr_base, index,
			  ADDRESS_SIZE, address);
}

struct error *unit_address(const struct unit *unit, const struct value *value, uint64_t *address)
{
	*address = value->kind == VALUE_ADDRESS ? value->number : 0;
	if (value->kind == VALUE_ADDRESS_INDEX)
		TRY(unit_indexed_address(unit, value->number, address));
	/* Linkers give discarded code the address 0. */
	*address += *address ? value->addend : 0;
	return NULL;
}

struct error *unit_indexed_offset(const struct unit *unit, enum dwarf_section section,
				  uint64_t base, uint64_t index, uint64_t *offset)
{
	return read_entry(&unit->reader->windows[section], base, index, unit->format.offset_size,
			  offset);
}

struct error *unit_find_string(const struct unit *unit, const struct value *value,
			       struct window **window, uint64_t *offset)
{
	struct window *windows = unit->reader->windows;
	*offset = value->number;
	*window = value->kind == VALUE_LINE_STRING_OFFSET ? &windows[DEBUG_LINE_STR]
		  : value->kind == VALUE_STRING_OFFSET || value->kind == VALUE_STRING_INDEX
			  ? &windows[DEBUG_STR]
			  : NULL;
	return value->kind == VALUE_STRING_INDEX
		       ? unit_indexed_offset(unit, DEBUG_STR_OFFSETS, unit->str_offsets_base,
					     value->number, offset)
		       : NULL;
}

struct error *unit_string(const struct unit *unit, const struct value *value, const char **text)
{
	struct window *window;
	uint64_t offset;
	TRY(unit_find_string(unit, value, &window, &offset));
	*text = value->kind == VALUE_INLINE_STRING ? value->text : "";
	return window ? window_string(window, offset, text) : NULL;
}
