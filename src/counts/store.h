/* What a counts file holds: all that any converter needs of some recordings, by binary. */
#pragma once

#include "base/build_id.h"
#include "base/string_pool.h"
#include "counts/item.h"
#include "counts/measure.h"

struct stored_item {
	uint64_t key; /* a hash of its bytes, or the next free number after a collision */
	const uint8_t *bytes;
	size_t size;
	struct item_figures figures;
};

/* A zeroed one is empty. */
struct item_table {
	struct arena arena;
	MAP(struct stored_item) items;
};

static inline struct cursor stored_key(const struct stored_item *item)
{
	return cursor_over(item->bytes, item->size, 0);
}

MUST_CHECK struct error *item_table_add(struct item_table *table, struct cursor key,
					struct item_figures figures);
/* The same, for the key that was encoded into `key`. */
MUST_CHECK struct error *item_table_add_encoded(struct item_table *table, const struct writer *key,
						struct item_figures figures);
/* Adds `more` to `table`, and empties it. */
MUST_CHECK struct error *item_table_absorb(struct item_table *table, struct item_table *more);
void item_table_deinit(struct item_table *table);

/* What a binary's places count from. The numbers are stored. */
enum place_base {
	FROM_FILE_START,
	FROM_KERNEL_TEXT,  /* the kernel's _text, or where a module's code was loaded */
	FROM_KERNEL_STEXT, /* the kernel's _stext */
	PLACE_BASES,
};

/* The part of a file that was mapped as its code. The size is 0 if that is not known. */
struct code_window {
	uint64_t offset, size;
};

struct binary_heading {
	const char *path;
	struct build_id build_id;
	enum place_base base;
	uint64_t own_samples;	 /* those that were taken in it */
	uint64_t traced_samples; /* those that its ITEM_TRACE items come from */
	enum measure period_unit;
	struct code_window window;
	/* Without a build id: a hash of its code, or else when it was recorded; or 0. */
	uint64_t fingerprint, recorded; /* the latter in nanoseconds since 1970 */
};

struct stored_binary {
	struct stored_binary_key {
		const char *build_id, *path; /* interned; the path only if there is no id */
		uint64_t base, code_offset, fingerprint;
	} key;
	struct binary_heading heading;
	struct item_table table;
};

/* Of all of the recordings. */
struct counts_totals {
	uint64_t recordings, samples, with_branches, in_kernel, branch_entries;
	uint64_t lost, missed; /* samples that perf lost, and that `pgokit record` did not take */
};

/* A zeroed one is empty. Its content does not depend on the order in which it was added. */
struct counts_store {
	struct counts_totals totals;
	MAP(struct { const char *key; }) events;
	MAP(struct stored_binary) binaries;
	struct string_pool texts;
};

void store_add_totals(struct counts_store *store, const struct counts_totals *totals);
MUST_CHECK struct error *store_add_event(struct counts_store *store, const char *name);
/* Gives the binary's table, which moves when another binary is added. */
MUST_CHECK struct error *store_add_binary(struct counts_store *store,
					  const struct binary_heading *heading,
					  struct item_table **table);
/* Refuses to go on if only one of the store and what is to be added is of MEASURE_INCIDENTS. */
MUST_CHECK struct error *store_check_is_alike(const struct counts_store *store, bool of_incidents);
/* Adds `more`, which is then only fit to be freed. */
MUST_CHECK struct error *store_absorb(struct counts_store *store, struct counts_store *more);
void store_deinit(void *model); /* a struct counts_store */
