/*
 * Deferred call chains (`perf record --call-graph fp,defer`). The kernel unwinds the user's stack
 * only on its way back there, once for all samples since it was entered. A thread may have moved
 * to another CPU by then, so those frames can come before or after their samples.
 */
#pragma once

#include "recording/records.h"

struct deferred_chain {
	uint64_t key;	       /* the cookie */
	const uint8_t *frames; /* NULL until they have come */
	uint32_t length;
	struct waiting_sample *waiting;
};

struct deferred_generation {
	MAP(struct deferred_chain) chains;
	struct arena arena;
	size_t size;
};

/* A zeroed one is ready. When the newer generation is full, the older is given up. */
struct deferred_chains {
	struct deferred_generation newer, older;
	uint64_t incomplete; /* samples that had to go without their frames */
};

bool is_deferred(const struct perf_sample *sample);
/* Each appends to `block` the samples that are now whole, or that can wait no longer. */
MUST_CHECK struct error *deferred_add_sample(struct deferred_chains *deferred,
					     const struct perf_sample *sample,
					     struct record_block *block);
MUST_CHECK struct error *deferred_add_frames(struct deferred_chains *deferred, struct cursor body,
					     struct record_block *block);
MUST_CHECK struct error *deferred_finish(struct deferred_chains *deferred,
					 struct record_block *block);
void deferred_deinit(struct deferred_chains *deferred);
