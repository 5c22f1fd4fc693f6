/*
 * Facts about any place in a binary's code, in constant time, for use while a recording streams by.
 * A function is decoded when it is first asked about, and then takes two bytes for each of its own.
 */
#pragma once

#include "binary/arch/arch.h"
#include "binary/symbols.h"

enum code_fact {
	FACT_KNOWN = 1 << 0,
	FACT_INSTRUCTION = 1 << 1, /* one of a function starts here */
	FACT_CALL = 1 << 2,
	FACT_RETURN = 1 << 3,
	FACT_FRAME_EDGE = 1 << 4, /* here the frame pointer may still, or again, be the caller's */
	FACT_CALL_END = 1 << 5,	  /* the last byte of a call */
	FACT_FRAMED = 1 << 6,	  /* its function sets up a frame pointer somewhere */
	FACT_HIDES_CALLER = 1 << 7, /* AArch64: here a call chain is known to lack the caller */
	/* Above these: how many bytes further on an instruction can run without a taken branch. */
	FACT_REACH_SHIFT = 8,
	MAX_REACH = UINT16_MAX >> FACT_REACH_SHIFT,
};

enum { CODE_PAGE_SIZE = 512 };
#define NO_CALL UINT32_MAX

/* One thread's. Places are file offsets. A failure sticks, and reads as no facts. */
struct code_map {
	const struct symbols *symbols;
	struct code code;
	struct frames frames;
	VEC(uint16_t *) pages;
	struct error *error;
};

void code_map_init(struct code_map *map, const struct elf *elf, const struct symbols *symbols);
void code_map_deinit(struct code_map *map);

unsigned code_map_learn(struct code_map *map, uint32_t offset);

static inline unsigned code_map_facts(struct code_map *map, uint32_t offset)
{
	size_t number = offset / CODE_PAGE_SIZE;
	const uint16_t *page = number < map->pages.count ? map->pages.items[number] : NULL;
	unsigned facts = page ? page[offset % CODE_PAGE_SIZE] : 0;
	return LIKELY(facts) ? facts : code_map_learn(map, offset);
}

/* Whether the instruction at `start` can run straight on to the one at `end`. */
bool code_map_is_range(struct code_map *map, uint32_t start, uint32_t end);
/* The call that returns to `offset`, or NO_CALL. */
uint32_t code_map_call_before(struct code_map *map, uint32_t offset);
/* The function that holds `offset`, or NULL. */
const struct symbol *code_map_function(const struct code_map *map, uint32_t offset);
