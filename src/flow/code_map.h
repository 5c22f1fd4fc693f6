/*
 * Facts about any place in a binary's code, in constant time, for use while a recording streams by.
 * A function is decoded when it is first asked about, and then takes two bytes for each of its own.
 */
#pragma once

#include "binary/arch/arch.h"
#include "binary/symbols.h"

#include <stdatomic.h>

enum code_fact {
	FACT_KNOWN = 1 << 0,
	FACT_INSTRUCTION = 1 << 1, /* one of a function starts here */
	FACT_CALL = 1 << 2,
	FACT_RETURN = 1 << 3,
	FACT_FRAME_EDGE = 1 << 4, /* here the frame pointer may still, or again, be the caller's */
	FACT_CALL_END = 1 << 5,	  /* the last byte of a call */
	FACT_FRAMED = 1 << 6,	  /* its function sets up a frame pointer somewhere */
	FACT_HIDES_CALLER = 1 << 7, /* AArch64: here a call chain is known to lack the caller */
	/*
	 * Above these: how many bytes further on an instruction can run without a taken branch; or,
	 * at the end of a call, its size.
	 */
	FACT_REACH_SHIFT = 8,
	MAX_REACH = UINT16_MAX >> FACT_REACH_SHIFT,
};

enum { CODE_PAGE_SIZE = 512 };
#define NO_CALL UINT32_MAX

typedef _Atomic(uint16_t) code_page[CODE_PAGE_SIZE];

/* What is known so far, by file offset. Threads that learn the same function write the same. */
struct known_code {
	const struct elf *elf;
	const struct symbols *symbols;
	_Atomic(code_page *) *pages;
	size_t page_count;
};

MUST_CHECK struct error *known_code_init(struct known_code *facts, const struct elf *elf,
					 const struct symbols *symbols);
void known_code_deinit(struct known_code *facts);

/* One thread's view of them. A failure sticks, and reads as no facts. */
struct code_map {
	struct known_code known; /* a copy: the pages are shared */
	struct code code;
	struct frames frames;
	struct error *error;
};

static inline struct code_map code_map_of(const struct known_code *facts)
{
	return (struct code_map){*facts, .code.elf = facts->elf};
}

void code_map_deinit(struct code_map *map);

unsigned code_map_learn(struct code_map *map, uint32_t offset);

/* For an offset within the pages. */
static ALWAYS_INLINE unsigned code_map_known_facts(const struct code_map *map, uint32_t offset)
{
	code_page *page = atomic_load_explicit(&map->known.pages[offset / CODE_PAGE_SIZE],
					       memory_order_acquire);
	return page ? atomic_load_explicit(&(*page)[offset % CODE_PAGE_SIZE], memory_order_relaxed)
		    : 0;
}

/* None for an offset past the code, such as OUTSIDE. */
static ALWAYS_INLINE unsigned code_map_facts(struct code_map *map, uint32_t offset)
{
	if (offset / CODE_PAGE_SIZE >= map->known.page_count)
		return 0;
	unsigned facts = code_map_known_facts(map, offset);
	return LIKELY(facts) ? facts : code_map_learn(map, offset);
}

/* Whether the instruction at `start` can run straight on to the one at `end`. */
bool code_map_is_range(struct code_map *map, uint32_t start, uint32_t end);
/* The function that holds `offset`, or NULL. */
const struct symbol *code_map_function(const struct code_map *map, uint32_t offset);

/* The call that returns to `offset`, or NO_CALL. */
static ALWAYS_INLINE uint32_t code_map_call_before(struct code_map *map, uint32_t offset)
{
	unsigned facts = code_map_facts(map, offset - 1);
	return facts & FACT_CALL_END ? offset - (facts >> FACT_REACH_SHIFT) : NO_CALL;
}
