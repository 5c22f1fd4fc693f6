/* Which element of an old sequence is which of a new one: lines, probes or blocks. */
#pragma once

#include "base/error.h"
#include "base/map.h"

#define NOWHERE UINT32_MAX

struct element {
	uint64_t hash;	   /* equal elements have the same */
	uint64_t traits;   /* a bit for each token or instruction; alike elements share most */
	uint32_t position; /* rises along the sequence */

	/* The result, in the old sequence. */
	uint32_t new_position; /* or NOWHERE */
	bool is_unchanged;
};

typedef VEC(struct element) element_vec;

static inline uint64_t trait_bit(uint64_t hash)
{
	return (uint64_t)1 << (hash_mix(hash, 1) >> 58);
}

/*
 * Pairs equal and alike elements in order, and then those that were moved. With `fills_gaps`, the
 * elements between two pairs that have shifted equally shift with them.
 */
MUST_CHECK struct error *align(element_vec *old, const element_vec *new, bool fills_gaps);

/* NULL if there is none. */
const struct element *element_at(const element_vec *items, uint32_t position);
