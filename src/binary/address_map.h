/* The basic blocks that clang lists with -fbasic-block-address-map, for Propeller. */
#pragma once

#include "binary/image.h"

enum { BLOCK_IS_LANDING_PAD = 1 << 2, BLOCK_CAN_FALL_THROUGH = 1 << 3 };

struct mapped_block {
	uint64_t address, size; /* it may be empty */
	uint64_t hash;
	uint32_t id, flags;
};

struct mapped_function {
	uint64_t entry;
	uint32_t first, end; /* its blocks; the first is its entry */
	uint8_t version;
	bool has_hashes;
};

/* A zeroed one is empty. */
struct address_map {
	VEC(struct mapped_function) functions; /* in order of entry */
	VEC(struct mapped_block) blocks;
	bool is_present;
};

/* Keeps the functions that hold any of `addresses`, which are in order. */
MUST_CHECK struct error *address_map_read(struct address_map *map, struct image *image,
					  const number_vec *addresses);
void address_map_deinit(struct address_map *map);
