/* Of a function's code, what it takes to mend call chains: its calls, and where it has no frame. */
#pragma once

#include "base/map.h"
#include "binary/frames.h"
#include "binary/symbols.h"

struct call_site {
	uint64_t last_byte;
	uint64_t target; /* 0 if the call is indirect */
};

struct outline {
	uint64_t key; /* a symbol's address */
	VEC(struct call_site) calls;
	/* Where the frame pointer is still, or again, the caller's, so that a chain skips that. */
	range_vec frameless;
};

/* Set `symbols`, which are loaded, and `code.elf`, and zero the rest. */
struct outlines {
	const struct symbols *symbols;
	struct code code;
	struct frames frames;
	MAP(struct outline) known;
};

/* Decodes the function that holds `address`, unless that was done. */
MUST_CHECK struct error *outlines_learn(struct outlines *outlines, uint64_t address);
/* NULL unless that was done. */
const struct outline *outline_at(const struct outlines *outlines, uint64_t address);
/* Where the call that holds `address` leads; 0 if it is indirect. */
uint64_t outlines_call_target(const struct outlines *outlines, uint64_t address);
/* Whether that call is known to lead to another function than the one that holds `address`. */
bool outlines_call_misses(const struct outlines *outlines, uint64_t call, uint64_t address);
void outlines_deinit(struct outlines *outlines);
