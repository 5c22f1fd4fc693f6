#include "binary/dwarf/counters.h"

#include "binary/dwarf/split.h"

enum { DW_OP_addr = 0x03, DW_OP_addrx = 0xa1 };

/* A variable, and what its children have said so far. */
struct variable {
	struct annotated_counters counters;
	struct value location;
	bool has_location, has_hash;
};

static struct error *read_address(const struct unit *unit, const struct value *location,
				  uint64_t *address)
{
	struct cursor in = cursor_over(location->text, location->addend, 0);
	uint8_t operation = cursor_u8(&in);
	*address = operation == DW_OP_addr ? cursor_u64(&in) : 0;
	return operation == DW_OP_addrx ? unit_indexed_address(unit, cursor_uleb(&in), address)
					: NULL;
}

static struct error *read_annotation(const struct unit *unit, const struct die *die,
				     struct string_pool *names, struct variable *variable)
{
	if (!die_has(die, FIELD_NAME) || !die_has(die, FIELD_CONST_VALUE))
		return NULL;
	const char *text;
	TRY(unit_string(unit, &die->values[FIELD_NAME], &text));
	if (strcmp(text, "CFG Hash") == 0) {
		variable->counters.hash = die_number(die, FIELD_CONST_VALUE);
		variable->has_hash = true;
	} else if (strcmp(text, "Num Counters") == 0) {
		variable->counters.count = die_number(die, FIELD_CONST_VALUE);
	} else if (strcmp(text, "Function Name") == 0) {
		TRY(unit_string(unit, &die->values[FIELD_CONST_VALUE], &text));
		if (*text)
			TRY_ALLOC(variable->counters.function = intern(names, text));
	}
	return NULL;
}

static struct error *read_unit(struct unit *unit, struct string_pool *names,
			       annotated_counters_vec *list)
{
	struct die die;
	struct cursor in;
	TRY(unit_read_root(unit, &die));
	if (is_skeleton(&die))
		return error_fix(error_new(FINDING_UNSUPPORTED,
					   "counters cannot be correlated through split DWARF"),
				 "build without -gsplit-dwarf, or with -profile-correlate=binary");
	TRY(unit_load(unit, &in));
	struct variable variable = {0};
	while (cursor_left(&in) > 0) {
		TRY(die_read(unit, &in, &die));
		if (in.failed)
			return unit_error(unit, error_damaged(die.offset, "a DIE is cut short"));
		if (die.tag == DW_TAG_LLVM_annotation) {
			TRY(read_annotation(unit, &die, names, &variable));
			continue;
		}
		struct annotated_counters *counters = &variable.counters;
		if (variable.has_location && variable.has_hash && counters->function) {
			TRY(read_address(unit, &variable.location, &counters->address));
			TRY_ALLOC(vec_push(list, *counters));
		}
		variable = (struct variable){.has_location = die_has(&die, FIELD_LOCATION)};
		if (variable.has_location)
			variable.location = die.values[FIELD_LOCATION];
	}
	return NULL;
}

struct error *list_annotated_counters(const struct elf *elf, struct string_pool *names,
				      annotated_counters_vec *list)
{
	SCOPED(dwarf_file_deinit) struct dwarf_file file;
	SCOPED(dwarf_reader_deinit) struct dwarf_reader reader = {.abbrevs.with_variables = true};
	dwarf_file_init(&file, elf, DWARF_MAIN);
	dwarf_reader_aim(&reader, &file);
	struct unit unit;
	for (uint64_t offset = 0; offset < file.sections[DEBUG_INFO].size; offset = unit.end) {
		TRY(unit_read_header(&unit, &reader, offset));
		TRY(read_unit(&unit, names, list));
	}
	return NULL;
}
