/*
 * A GraalVM .iprof: a table of types, a table of methods, and entries that refer to both by id.
 * Rows and entries stay packed, in about a third of the room of their JSON.
 */
#pragma once

#include "base/cursor.h"
#include "base/writer.h"

/* GraalVM reads a count as a Java long. */
#define IPROF_MAX_COUNT ((uint64_t)INT64_MAX)

enum iprof_section {
	IPROF_CALLS,
	IPROF_CONDITIONALS,
	IPROF_INVOKES,
	IPROF_INSTANCEOFS,
	IPROF_MONITORS,
	IPROF_SAMPLES,
	IPROF_SECTIONS
};

/* The values are how many numbers a record has in the file. */
enum iprof_shape { IPROF_BARE_COUNT = 1, IPROF_TYPE_COUNT, IPROF_ARM_COUNT };

enum iprof_layout { IPROF_CURRENT, IPROF_LEGACY, IPROF_LAYOUTS };

struct iprof_section_format {
	const char *keys[IPROF_LAYOUTS]; /* NULL where a layout lacks it */
	enum iprof_shape shape;
	const char *noun;
};

/* As GraalVM's compiler spells the key. Its manual has the spelling in iprof_sections. */
#define IPROF_INSTANCE_OF_KEY "instanceOfProfiles"

struct iprof_layout_format {
	const char *type_name, *method_name, *context;
	char frame_separator;
};

extern const struct iprof_section_format iprof_sections[IPROF_SECTIONS];
extern const struct iprof_layout_format iprof_layouts[IPROF_LAYOUTS];

struct iprof_row {
	uint32_t id, offset;
};

struct iprof_table {
	VEC(struct iprof_row) rows;
	struct writer bytes;
	/* Where the rows with each value of `id >> shift` start. */
	VEC(uint32_t) buckets;
	unsigned shift;
};

/* Type ids: the owner, the return type, then the parameters. A type's own is empty. */
struct iprof_signature {
	const uint8_t *at;
	size_t left;
};

struct iprof_frame {
	uint32_t method;
	int32_t bci; /* an offset in the bytecode, or a negative placeholder */
};

struct iprof_record {
	union {
		uint32_t type;
		int32_t target;
	};
	int32_t arm;
	uint64_t count;
};

struct iprof_entry {
	VEC(struct iprof_frame) frames; /* innermost first; none for monitors */
	VEC(struct iprof_record) records;
};

struct iprof_entries {
	bool present;
	size_t count;
	struct writer bytes;
};

struct iprof {
	struct iprof_version {
		uint32_t major, minor, patch;
	} version;
	enum iprof_layout layout;
	bool spells_instance_of; /* see IPROF_INSTANCE_OF_KEY */
	/* A table is blank, so ids may stand for nothing. Otherwise every id has a row. */
	bool unnamed;
	struct iprof_table types, methods;
	struct iprof_entries sections[IPROF_SECTIONS];

	/* Until a merge is finished: what is still to be added, and its packed size. */
	VEC(struct iprof) addends;
	size_t size_of_addends;
};

/* As this profile spells it. */
const char *iprof_section_key(const struct iprof *profile, enum iprof_section section);
void iprof_deinit(void *model); /* a struct iprof */
/* Packed rows and entries are found by 32-bit offsets. */
RETURNS_ERROR struct error *iprof_too_large(const char *what);

MUST_CHECK struct error *iprof_add_row(struct iprof_table *table, uint32_t id, const char *name,
				       const uint32_t *signature, size_t signature_length);
/* Sorts the rows for iprof_find, and refuses a repeated id. */
MUST_CHECK struct error *iprof_index(struct iprof_table *table);
const struct iprof_row *iprof_find(const struct iprof_table *table, uint32_t id);

static inline const char *iprof_name(const struct iprof_table *table, const struct iprof_row *row)
{
	return (const char *)table->bytes.buffer.items + row->offset;
}

/* The place of an id that has a row. */
static inline size_t iprof_row_number(const struct iprof_table *table, uint32_t id)
{
	return (size_t)(iprof_find(table, id) - table->rows.items);
}

/* `name` is from iprof_name. */
struct iprof_signature iprof_signature_after(const char *name);
uint32_t iprof_next_type(struct iprof_signature *signature);

MUST_CHECK struct error *iprof_add_entry(struct iprof_entries *entries, enum iprof_section section,
					 const struct iprof_entry *entry);
/* Unpacks the entry at `*at` and moves past it. */
MUST_CHECK struct error *iprof_unpack(const uint8_t **at, enum iprof_section section,
				      struct iprof_entry *entry);
/* Orders two packed entries by their frames. */
int iprof_compare_contexts(const uint8_t *a, const uint8_t *b);
void iprof_entry_deinit(struct iprof_entry *entry);

/* `visit` may change the entry, which is a copy. */
typedef struct error *iprof_entry_visitor(void *self, enum iprof_section section,
					  struct iprof_entry *entry);
MUST_CHECK struct error *iprof_each_entry(const struct iprof *profile, iprof_entry_visitor *visit,
					  void *self);
