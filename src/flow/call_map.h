/* Of a function's code, what it takes to mend call chains: its calls, and where it has no frame. */
#pragma once

#include "base/map.h"
#include "binary/arch/arch.h"
#include "binary/symbols.h"

struct call_site {
	uint64_t last_byte;
	uint64_t target; /* 0 if the call is indirect */
};

struct function_calls {
	uint64_t key; /* a symbol's address */
	VEC(struct call_site) sites;
	/* Where the frame pointer is still, or again, the caller's, so that a chain skips that. */
	range_vec frameless;
};

/* Set `symbols`, which are loaded, and `code.elf`, and zero the rest. */
struct call_map {
	const struct symbols *symbols;
	struct code code;
	struct frames frames;
	MAP(struct function_calls) known;
};

/* Decodes the function that holds `address`, unless that was done. */
MUST_CHECK struct error *call_map_learn(struct call_map *call_map, uint64_t address);
/* NULL unless that was done. */
const struct function_calls *call_map_at(const struct call_map *call_map, uint64_t address);
/* Where the call that holds `address` leads; 0 if it is indirect. */
uint64_t call_map_target(const struct call_map *call_map, uint64_t address);
/* Whether that call is known to lead to another function than the one that holds `address`. */
bool call_map_misses(const struct call_map *call_map, uint64_t call, uint64_t address);
void call_map_deinit(struct call_map *call_map);
