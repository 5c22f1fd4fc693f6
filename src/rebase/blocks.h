/* Where the blocks and edges of a function are, once its code has changed. */
#pragma once

#include "flow/graph.h"
#include "rebase/match.h"

struct moved_edge {
	uint64_t from, to; /* offsets, as BOLT has them */
	uint64_t count, mispredicted;
};

/* One thread's, for one function after another. Set `match`, and zero the rest. */
struct block_map {
	const struct match *match;
	struct flow_function old, new;
	element_vec old_blocks, new_blocks;
	number_vec old_exits, new_exits; /* calls, and jumps out of the function */
	VEC(bool) is_paired;		 /* for each new block */
	VEC(struct old_edge {
		uint64_t from;
		uint64_t to; /* blocks */
		uint64_t count;
		uint64_t mispredicted;
	}) edges;
	number_vec outflows;	      /* for each old block: the counts of its edges to others */
	VEC(uint32_t) came_by, queue; /* for a search: the edge into each new block; and blocks */
	uint32_t searched_from;	      /* the block at which the latest search began, or NOWHERE */
	size_t searched_blocks;	      /* whose edges it has followed */
};

/* `body` is an old one that has a partner. */
MUST_CHECK struct error *block_map_build(struct block_map *map, const struct body *body);
void block_map_deinit(struct block_map *map);

#define NO_OFFSET UINT64_MAX

/* These give NO_OFFSET in doubt. The first takes any instruction to the start of its block. */
uint64_t move_block(const struct block_map *map, uint64_t offset);
/* A call, or a jump to another function. */
uint64_t move_exit(const struct block_map *map, uint64_t offset);
bool is_call_at(const struct block_map *map, uint64_t offset);

typedef VEC(struct moved_edge) moved_edge_vec;

/* Tell of every edge within the function, and then move them all. False if it has no such edge. */
MUST_CHECK struct error *block_map_add_edge(struct block_map *map, struct moved_edge edge,
					    bool *fits);
/* Gives only edges that the new function has: one that it lacks would void its whole profile. */
MUST_CHECK struct error *move_edges(struct block_map *map, moved_edge_vec *moved, uint64_t *weight);
