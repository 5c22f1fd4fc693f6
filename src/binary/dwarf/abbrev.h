/* Abbreviations, which give the layout of DIEs. Each is compiled to steps that read one quickly. */
#pragma once

#include "base/map.h"
#include "binary/dwarf/constants.h"
#include "binary/section.h"

enum { ADDRESS_SIZE = 8 };

/* The attributes that we read. */
enum field {
	FIELD_SIBLING,
	FIELD_NAME,
	FIELD_LINKAGE_NAME,
	FIELD_DECL_LINE,
	FIELD_ABSTRACT_ORIGIN,
	FIELD_SPECIFICATION,
	FIELD_LOW_PC,
	FIELD_HIGH_PC,
	FIELD_RANGES,
	FIELD_CALL_LINE,
	FIELD_DISCRIMINATOR,
	FIELD_STMT_LIST,
	FIELD_LANGUAGE,
	FIELD_COMP_DIR,
	FIELD_DWO_NAME,
	FIELD_DWO_ID,
	FIELD_STR_OFFSETS_BASE,
	FIELD_ADDR_BASE,
	FIELD_RNGLISTS_BASE,
	FIELD_GNU_RANGES_BASE,
	FIELD_DECL_FILE, /* from here on, only along with files */
	FIELD_CALL_FILE,
	FIELD_CALL_COLUMN,
	FIELD_PRODUCER,
	FIELD_TRAMPOLINE,
	FIELD_ARTIFICIAL,
	FIELD_CONST_VALUE, /* these two only along with variables */
	FIELD_LOCATION,
	FIELD_COUNT,
	FIELD_IGNORED = FIELD_COUNT,
};

/* What a value means. */
enum value_kind {
	VALUE_OTHER,
	VALUE_FLAG,   /* taken to be set wherever it stands */
	VALUE_NUMBER, /* a constant, or an offset in some section */
	VALUE_ADDRESS,
	VALUE_ADDRESS_INDEX,
	VALUE_UNIT_REFERENCE,
	VALUE_FILE_REFERENCE,
	VALUE_ALTERNATE_REFERENCE,
	VALUE_INLINE_STRING,
	VALUE_STRING_OFFSET,
	VALUE_STRING_INDEX,
	VALUE_LINE_STRING_OFFSET,
	VALUE_ALTERNATE_STRING_OFFSET,
	VALUE_RANGES_INDEX,
};

/* How a value is stored. */
enum value_encoding {
	ENCODING_UNKNOWN,
	ENCODING_FIXED,
	ENCODING_ULEB,
	ENCODING_SLEB,
	ENCODING_STRING,
	ENCODING_BLOCK, /* after a length of `size` bytes, or a ULEB if that is 0 */
	ENCODING_IMPLICIT,
	ENCODING_INDIRECT,
	ENCODING_INDEX_AND_OFFSET,
};

struct attribute_step {
	uint64_t constant; /* the value if it is implicit, or the form if it is unknown */
	uint32_t skip;	   /* bytes of ignored attributes before this one */
	uint8_t field, kind, encoding, size;
};

struct abbrev {
	uint64_t code;
	uint32_t tag;
	uint32_t fields; /* a bit for each enum field that it has */
	uint32_t first_step, step_count;
	uint32_t skip_after;
	bool has_children;
};

/* What the sizes of forms depend on. */
struct dwarf_format {
	uint8_t version, offset_size;
};

struct abbrev_index {
	uint64_t key; /* a code */
	size_t index;
};

/* A table is read only as far as the codes that are asked for. */
struct abbrev_table {
	struct window *window;
	struct dwarf_format format;
	bool with_files, with_variables;
	uint64_t start, unread;
	VEC(struct abbrev) list;
	VEC(struct attribute_step) steps;
	MAP(struct abbrev_index) out_of_order; /* those whose code is not their place in the list */
};

struct attribute_step step_for_form(uint64_t form, struct dwarf_format format);

void abbrev_table_select(struct abbrev_table *table, struct window *window, uint64_t offset,
			 struct dwarf_format format);
void abbrev_table_forget(struct abbrev_table *table);
void abbrev_table_deinit(struct abbrev_table *table);
MUST_CHECK struct error *abbrev_search(struct abbrev_table *table, uint64_t code,
				       const struct abbrev **out);

/* The result is valid until the next call. */
MUST_CHECK static inline struct error *abbrev_find(struct abbrev_table *table, uint64_t code,
						   const struct abbrev **out)
{
	if (!LIKELY(code - 1 < table->list.count && table->list.items[code - 1].code == code))
		return abbrev_search(table, code, out);
	*out = &table->list.items[code - 1];
	return NULL;
}
