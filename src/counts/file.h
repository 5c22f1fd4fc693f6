/* Counts files: see docs/formats/counts.md. */
#pragma once

#include "base/stream.h"
#include "counts/store.h"

#define COUNTS_FORMAT "counts"
#define COUNTS_MAGIC "PGOKCNTS"
enum { COUNTS_VERSION = 2 };

enum counts_block {
	BLOCK_TOTALS = 'T',
	BLOCK_EVENT = 'E',
	BLOCK_BINARY = 'B',
	BLOCK_ITEMS = 'I',
	BLOCK_END = 'Z',
};

#define MAX_COUNTS_BLOCK_SIZE (2 * MAX_ITEM_KEY_SIZE)

/* What it is given lasts only for the call. */
struct counts_visitor {
	void *self;
	struct error *(*totals)(void *self, const struct counts_totals *totals);
	struct error *(*event)(void *self, const char *name);
	/* May clear `*wants_items`. */
	struct error *(*binary)(void *self, const struct binary_heading *heading,
				bool *wants_items);
	struct error *(*item)(void *self, struct cursor key, struct item *item,
			      struct item_figures figures);
};

bool is_counts_file(const uint8_t *head, size_t size);
MUST_CHECK struct error *counts_file_visit(struct stream *in, const struct counts_visitor *visitor);
/* Adds the file to `store`. */
MUST_CHECK struct error *counts_file_read(struct stream *in, struct counts_store *store);
/* Leaves out the binaries that have no items. */
MUST_CHECK struct error *counts_file_write(const struct counts_store *store, struct writer *out);
