/* Units of .debug_info, their DIEs, and the values that those point to in other sections. */
#pragma once

#include "binary/dwarf/abbrev.h"
#include "binary/elf.h"

/* A unit is held in memory while it is walked. */
#define MAX_UNIT_SIZE (4 * GIB)

enum dwarf_section {
	DEBUG_INFO,
	DEBUG_ABBREV,
	DEBUG_STR,
	DEBUG_STR_OFFSETS,
	DEBUG_RNGLISTS,
	DEBUG_LINE_STR,
	DEBUG_ADDR,
	DEBUG_RANGES,
	DEBUG_LINE,
	DEBUG_SECTION_COUNT,
};

enum dwarf_role { DWARF_MAIN, DWARF_ALTERNATE, DWARF_SPLIT };

struct dwarf_file {
	enum dwarf_role role;
	struct section sections[DEBUG_SECTION_COUNT];
	number_vec unit_ends; /* of the units found so far, from the first on */
};

void dwarf_file_init(struct dwarf_file *file, const struct elf *elf, enum dwarf_role role);
void dwarf_file_deinit(struct dwarf_file *file);
/* Whether any section is, and so is dear to read out of order. */
bool dwarf_file_is_compressed(const struct dwarf_file *file);

/* One thread's buffers on a file. A zeroed reader is ready to be aimed. */
struct dwarf_reader {
	const struct dwarf_file *file;
	struct window windows[DEBUG_SECTION_COUNT];
	struct abbrev_table abbrevs;
};

void dwarf_reader_aim(struct dwarf_reader *reader, const struct dwarf_file *file);
void dwarf_reader_deinit(struct dwarf_reader *reader);

struct value {
	enum value_kind kind;
	uint32_t addend; /* to an indexed address; or the size of a block, which is at `text` */
	union {
		uint64_t number;
		const char *text; /* valid until the reader moves on */
	};
};

struct die {
	uint64_t offset;
	uint32_t tag; /* 0 for the entry that ends a list of children */
	uint32_t fields;
	bool has_children;
	struct value values[FIELD_COUNT + 1];
};

/* The numbers that the files of a line table were given: see files.h. */
struct file_list {
	uint32_t first, count;
};

static inline uint32_t file_number(struct file_list list, uint64_t index)
{
	return index < list.count ? list.first + (uint32_t)index : 0;
}

/* A reader serves one unit at a time. */
struct unit {
	struct dwarf_reader *reader;
	struct dwarf_reader *main_reader; /* for addresses: a split unit uses its skeleton's */
	uint64_t offset, first_die, end;
	struct dwarf_format format;
	uint8_t type;
	uint64_t abbrev_offset, dwo_id;
	uint64_t base_address, str_offsets_base, addr_base, rnglists_base, ranges_base;
	struct file_list files; /* empty unless they were asked for */
};

static inline bool die_has(const struct die *die, enum field field)
{
	return die->fields >> field & 1;
}

static inline uint64_t die_number(const struct die *die, enum field field)
{
	return die_has(die, field) && die->values[field].kind == VALUE_NUMBER
		       ? die->values[field].number
		       : 0;
}

static inline uint32_t die_file(const struct unit *unit, const struct die *die, enum field field)
{
	return die_has(die, field) ? file_number(unit->files, die_number(die, field)) : 0;
}

/* The offset of the DIE's next sibling, or 0 if it does not say. */
static inline uint64_t die_sibling(const struct unit *unit, const struct die *die)
{
	const struct value *sibling = &die->values[FIELD_SIBLING];
	return die_has(die, FIELD_SIBLING) && sibling->kind == VALUE_UNIT_REFERENCE
		       ? unit->offset + sibling->number
		       : 0;
}

/* Reads the length that starts a unit or a line table, which also gives the size of offsets. */
uint64_t cursor_initial_length(struct cursor *in, uint8_t *offset_size);

/* Finds the extent of the unit after those in `file->unit_ends`, and adds it to them. */
MUST_CHECK struct error *dwarf_file_find_next_unit(struct dwarf_file *file,
						   struct dwarf_reader *reader);
static inline uint64_t dwarf_file_next_unit(const struct dwarf_file *file)
{
	return file->unit_ends.count ? vec_last(&file->unit_ends) : 0;
}

MUST_CHECK struct error *unit_read_header(struct unit *unit, struct dwarf_reader *reader,
					  uint64_t offset);
/* Reads the unit's first DIE, which says where its data is in other sections. */
MUST_CHECK struct error *unit_read_root(struct unit *unit, struct die *root);
/* Puts all of the unit's DIEs in the reader's window. */
MUST_CHECK struct error *unit_load(const struct unit *unit, struct cursor *dies);
/* Names the file and .debug_info in an error. */
RETURNS_ERROR struct error *unit_error(const struct unit *unit, struct error *error);
/* Of a unit or a line table. An unknown one counts as damage, so that other units are still read.
 */
MUST_CHECK struct error *check_dwarf_version(uint64_t offset, unsigned version);

/* Reads a value outside any DIE. False for a form that is unknown, or makes no sense there. */
bool value_read(uint64_t form, struct dwarf_format format, struct cursor *in, struct value *value);
/* Reads the next DIE. If the bytes run out, the cursor says so, not the result. */
MUST_CHECK struct error *die_read(const struct unit *unit, struct cursor *in, struct die *die);
/* Within a loaded unit, this leaves other cursors valid. */
MUST_CHECK struct error *die_read_at(const struct unit *unit, uint64_t offset, struct die *die);

MUST_CHECK struct error *unit_indexed_address(const struct unit *unit, uint64_t index,
					      uint64_t *address);
MUST_CHECK struct error *unit_address(const struct unit *unit, const struct value *value,
				      uint64_t *address);
/* Entry `index` of the table of offsets at `base` in `section`. */
MUST_CHECK struct error *unit_indexed_offset(const struct unit *unit, enum dwarf_section section,
					     uint64_t base, uint64_t index, uint64_t *offset);
/* Where in the unit's own file a string is. `*window` is NULL if it is in no section of strings. */
MUST_CHECK struct error *unit_find_string(const struct unit *unit, const struct value *value,
					  struct window **window, uint64_t *offset);
/* A string in the unit's own file, or "". It is valid until the reader moves on. */
MUST_CHECK struct error *unit_string(const struct unit *unit, const struct value *value,
				     const char **text);
