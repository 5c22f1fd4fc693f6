/* One counted thing of a counts file, and the bytes that it is known by. */
#pragma once

#include "base/cursor.h"
#include "base/writer.h"
#include "counts/counts.h"

/* Far above a sample's, which perf limits to 64 KiB. */
#define MAX_ITEM_KEY_SIZE MIB

/* The numbers are stored. */
enum item_kind {
	ITEM_TRACE,
	/* Branches with their call chain. Only the binary tells which are calls and returns, so
	 * such a sample is kept whole. */
	ITEM_CHAINED_SAMPLE,
	ITEM_POINT,
	ITEM_POINT_WITH_BRANCHES, /* the place of a sample whose branches are counted too */
	ITEM_KINDS,
};

struct item_figures {
	uint64_t count, in_first_half;
	union {
		uint64_t mispredicted; /* of a trace */
		uint64_t periods;      /* of a point: their sum */
	};
};

static inline bool item_is_point(struct cursor key)
{
	uint64_t kind = cursor_uleb(&key);
	return kind == ITEM_POINT || kind == ITEM_POINT_WITH_BRANCHES;
}

/* A zeroed one is ready for item_decode, which reuses its memory. */
struct item {
	enum item_kind kind;
	struct trace_key trace;
	VEC(struct branch) branches;
	VEC(uint32_t) chain;
};

/* Each replaces what `key`, a writer in memory, holds. */
void item_encode_trace(struct writer *key, struct trace_key trace);
void item_encode_sample(struct writer *key, enum item_kind kind, const struct sample *sample);
MUST_CHECK struct error *item_decode(struct item *item, struct cursor key);
void item_deinit(struct item *item);
