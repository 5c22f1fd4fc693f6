#include "binary/dwarf/abbrev.h"

/* Real abbreviations have some twenty attributes. */
#define MAX_ABBREV_SIZE (2 * KIB)
enum { OFFSET_SIZED = UINT8_MAX };

struct form {
	uint8_t kind, encoding, size;
};

static const struct form standard_forms[] = {
	[DW_FORM_addr] = {VALUE_ADDRESS, ENCODING_FIXED, ADDRESS_SIZE},
	[DW_FORM_addrx] = {VALUE_ADDRESS_INDEX, ENCODING_ULEB, 0},
	[DW_FORM_addrx1] = {VALUE_ADDRESS_INDEX, ENCODING_FIXED, 1},
	[DW_FORM_addrx2] = {VALUE_ADDRESS_INDEX, ENCODING_FIXED, 2},
	[DW_FORM_addrx3] = {VALUE_ADDRESS_INDEX, ENCODING_FIXED, 3},
	[DW_FORM_addrx4] = {VALUE_ADDRESS_INDEX, ENCODING_FIXED, 4},
	[DW_FORM_block] = {VALUE_OTHER, ENCODING_BLOCK, 0},
	[DW_FORM_block1] = {VALUE_OTHER, ENCODING_BLOCK, 1},
	[DW_FORM_block2] = {VALUE_OTHER, ENCODING_BLOCK, 2},
	[DW_FORM_block4] = {VALUE_OTHER, ENCODING_BLOCK, 4},
	[DW_FORM_data1] = {VALUE_NUMBER, ENCODING_FIXED, 1},
	[DW_FORM_data2] = {VALUE_NUMBER, ENCODING_FIXED, 2},
	[DW_FORM_data4] = {VALUE_NUMBER, ENCODING_FIXED, 4},
	[DW_FORM_data8] = {VALUE_NUMBER, ENCODING_FIXED, 8},
	[DW_FORM_data16] = {VALUE_OTHER, ENCODING_FIXED, 16},
	[DW_FORM_exprloc] = {VALUE_OTHER, ENCODING_BLOCK, 0},
	[DW_FORM_flag] = {VALUE_FLAG, ENCODING_FIXED, 1},
	[DW_FORM_flag_present] = {VALUE_FLAG, ENCODING_FIXED, 0},
	[DW_FORM_implicit_const] = {VALUE_NUMBER, ENCODING_IMPLICIT, 0},
	[DW_FORM_indirect] = {VALUE_NUMBER, ENCODING_INDIRECT, 0},
	[DW_FORM_line_strp] = {VALUE_LINE_STRING_OFFSET, ENCODING_FIXED, OFFSET_SIZED},
	[DW_FORM_loclistx] = {VALUE_OTHER, ENCODING_ULEB, 0},
	[DW_FORM_ref1] = {VALUE_UNIT_REFERENCE, ENCODING_FIXED, 1},
	[DW_FORM_ref2] = {VALUE_UNIT_REFERENCE, ENCODING_FIXED, 2},
	[DW_FORM_ref4] = {VALUE_UNIT_REFERENCE, ENCODING_FIXED, 4},
	[DW_FORM_ref8] = {VALUE_UNIT_REFERENCE, ENCODING_FIXED, 8},
	[DW_FORM_ref_addr] = {VALUE_FILE_REFERENCE, ENCODING_FIXED, OFFSET_SIZED},
	[DW_FORM_ref_sig8] = {VALUE_OTHER, ENCODING_FIXED, 8},
	[DW_FORM_ref_sup4] = {VALUE_ALTERNATE_REFERENCE, ENCODING_FIXED, 4},
	[DW_FORM_ref_sup8] = {VALUE_ALTERNATE_REFERENCE, ENCODING_FIXED, 8},
	[DW_FORM_ref_udata] = {VALUE_UNIT_REFERENCE, ENCODING_ULEB, 0},
	[DW_FORM_rnglistx] = {VALUE_RANGES_INDEX, ENCODING_ULEB, 0},
	[DW_FORM_sdata] = {VALUE_NUMBER, ENCODING_SLEB, 0},
	[DW_FORM_sec_offset] = {VALUE_NUMBER, ENCODING_FIXED, OFFSET_SIZED},
	[DW_FORM_string] = {VALUE_INLINE_STRING, ENCODING_STRING, 0},
	[DW_FORM_strp] = {VALUE_STRING_OFFSET, ENCODING_FIXED, OFFSET_SIZED},
	[DW_FORM_strp_sup] = {VALUE_ALTERNATE_STRING_OFFSET, ENCODING_FIXED, OFFSET_SIZED},
	[DW_FORM_strx] = {VALUE_STRING_INDEX, ENCODING_ULEB, 0},
	[DW_FORM_strx1] = {VALUE_STRING_INDEX, ENCODING_FIXED, 1},
	[DW_FORM_strx2] = {VALUE_STRING_INDEX, ENCODING_FIXED, 2},
	[DW_FORM_strx3] = {VALUE_STRING_INDEX, ENCODING_FIXED, 3},
	[DW_FORM_strx4] = {VALUE_STRING_INDEX, ENCODING_FIXED, 4},
	[DW_FORM_udata] = {VALUE_NUMBER, ENCODING_ULEB, 0},
};

static struct form describe_form(uint64_t form)
{
	if (form < ARRAY_SIZE(standard_forms))
		return standard_forms[form];
	switch (form) {
	case DW_FORM_GNU_addr_index:
		return standard_forms[DW_FORM_addrx];
	case DW_FORM_GNU_str_index:
		return standard_forms[DW_FORM_strx];
	case DW_FORM_GNU_strp_alt:
		return standard_forms[DW_FORM_strp_sup];
	case DW_FORM_GNU_ref_alt:
		return (struct form){VALUE_ALTERNATE_REFERENCE, ENCODING_FIXED, OFFSET_SIZED};
	case DW_FORM_LLVM_addrx_offset:
		return (struct form){VALUE_ADDRESS_INDEX, ENCODING_INDEX_AND_OFFSET, 0};
	default:
		return (struct form){VALUE_OTHER, ENCODING_UNKNOWN, 0};
	}
}

struct attribute_step step_for_form(uint64_t form, struct dwarf_format format)
{
	struct form known = describe_form(form);
	if (known.size == OFFSET_SIZED)
		known.size = format.offset_size;
	if (form == DW_FORM_ref_addr && format.version == 2)
		known.size = ADDRESS_SIZE;
	return (struct attribute_step){.constant = form,
				       .kind = known.kind,
				       .encoding = known.encoding,
				       .size = known.size};
}

static enum field field_for(uint64_t attribute)
{
	switch (attribute) {
	case DW_AT_sibling:
		return FIELD_SIBLING;
	case DW_AT_name:
		return FIELD_NAME;
	case DW_AT_linkage_name:
	case DW_AT_MIPS_linkage_name:
		return FIELD_LINKAGE_NAME;
	case DW_AT_decl_line:
		return FIELD_DECL_LINE;
	case DW_AT_abstract_origin:
		return FIELD_ABSTRACT_ORIGIN;
	case DW_AT_specification:
		return FIELD_SPECIFICATION;
	case DW_AT_low_pc:
		return FIELD_LOW_PC;
	case DW_AT_high_pc:
		return FIELD_HIGH_PC;
	case DW_AT_ranges:
		return FIELD_RANGES;
	case DW_AT_call_line:
		return FIELD_CALL_LINE;
	case DW_AT_GNU_discriminator:
		return FIELD_DISCRIMINATOR;
	case DW_AT_stmt_list:
		return FIELD_STMT_LIST;
	case DW_AT_comp_dir:
		return FIELD_COMP_DIR;
	case DW_AT_dwo_name:
	case DW_AT_GNU_dwo_name:
		return FIELD_DWO_NAME;
	case DW_AT_GNU_dwo_id:
		return FIELD_DWO_ID;
	case DW_AT_str_offsets_base:
		return FIELD_STR_OFFSETS_BASE;
	case DW_AT_addr_base:
	case DW_AT_GNU_addr_base:
		return FIELD_ADDR_BASE;
	case DW_AT_rnglists_base:
		return FIELD_RNGLISTS_BASE;
	case DW_AT_GNU_ranges_base:
		return FIELD_GNU_RANGES_BASE;
	case DW_AT_decl_file:
		return FIELD_DECL_FILE;
	case DW_AT_language:
		return FIELD_LANGUAGE;
	case DW_AT_call_column:
		return FIELD_CALL_COLUMN;
	case DW_AT_call_file:
		return FIELD_CALL_FILE;
	case DW_AT_artificial:
		return FIELD_ARTIFICIAL;
	case DW_AT_producer:
		return FIELD_PRODUCER;
	case DW_AT_trampoline:
		return FIELD_TRAMPOLINE;
	case DW_AT_const_value:
		return FIELD_CONST_VALUE;
	case DW_AT_location:
		return FIELD_LOCATION;
	default:
		return FIELD_IGNORED;
	}
}

void abbrev_table_forget(struct abbrev_table *table)
{
	table->window = NULL;
	table->list.count = table->steps.count = 0;
	map_clear(&table->out_of_order);
}

void abbrev_table_select(struct abbrev_table *table, struct window *window, uint64_t offset,
			 struct dwarf_format format)
{
	if (table->window == window && table->start == offset &&
	    memcmp(&table->format, &format, sizeof(format)) == 0)
		return;
	abbrev_table_forget(table);
	table->window = window;
	table->format = format;
	table->start = table->unread = offset;
}

void abbrev_table_deinit(struct abbrev_table *table)
{
	vec_deinit(&table->list);
	vec_deinit(&table->steps);
	map_deinit(&table->out_of_order);
}

static struct error *read_attributes(struct abbrev_table *table, struct cursor *in,
				     struct abbrev *abbrev)
{
	abbrev->first_step = (uint32_t)table->steps.count;
	for (;;) {
		uint64_t attribute = cursor_uleb(in), form = cursor_uleb(in);
		if (attribute == 0 && form == 0)
			return NULL;
		struct attribute_step step = step_for_form(form, table->format);
		if (step.encoding == ENCODING_IMPLICIT)
			step.constant = (uint64_t)cursor_sleb(in);

		enum field field = field_for(attribute);
		bool is_wanted =
			field < FIELD_DECL_FILE ||
			(field < FIELD_CONST_VALUE ? table->with_files : table->with_variables);
		bool is_read =
			is_wanted && (field == FIELD_LOCATION ? step.encoding == ENCODING_BLOCK
							      : step.kind != VALUE_OTHER);
		step.field = (uint8_t)(is_read ? field : FIELD_IGNORED);
		if (step.field != FIELD_IGNORED) {
			abbrev->fields |= 1U << step.field;
		} else if (step.encoding == ENCODING_FIXED || step.encoding == ENCODING_IMPLICIT) {
			abbrev->skip_after += step.size;
			continue;
		}
		step.skip = abbrev->skip_after;
		abbrev->skip_after = 0;
		abbrev->step_count++;
		TRY_ALLOC(vec_push(&table->steps, step));
	}
}

static struct error *read_next(struct abbrev_table *table, uint64_t wanted)
{
	struct cursor all;
	TRY(window_peek(table->window, table->unread, MAX_ABBREV_SIZE, &all));
	struct cursor in = cursor_take(&all, MIN(cursor_left(&all), MAX_ABBREV_SIZE));
	const struct section *section = table->window->section;

	struct abbrev abbrev = {.code = cursor_uleb(&in)};
	if (abbrev.code == 0)
		return section_error(
			section, error_damaged(table->start,
					       "the table has no abbreviation %" PRIu64, wanted));
	abbrev.tag = (uint32_t)cursor_uleb(&in);
	abbrev.has_children = cursor_u8(&in);
	TRY(read_attributes(table, &in, &abbrev));
	if (in.failed)
		return section_error(section, cursor_error(&in, "an abbreviation"));

	TRY_ALLOC(vec_push(&table->list, abbrev));
	table->unread = cursor_offset(&in);
	if (abbrev.code == table->list.count)
		return NULL;
	struct abbrev_index *entry = map_insert(&table->out_of_order, &abbrev.code);
	TRY_ALLOC(entry);
	entry->index = table->list.count - 1;
	return NULL;
}

struct error *abbrev_search(struct abbrev_table *table, uint64_t code, const struct abbrev **out)
{
	const struct abbrev_index *entry = map_find(&table->out_of_order, &code);
	if (entry) {
		*out = &table->list.items[entry->index];
		return NULL;
	}
	do
		TRY(read_next(table, code));
	while (vec_last(&table->list).code != code);
	*out = &vec_last(&table->list);
	return NULL;
}
