/*
 * The mappings of one address space, as a search tree (a treap). A change copies only the nodes on
 * its path, so the spaces of different times, and of a parent and its children, share the rest.
 */
#pragma once

#include "base/arena.h"
#include "counts/target.h"

struct space_node {
	struct space_node *lower, *higher;
	struct mapping mapping; /* within MAX_CODE_OFFSET, if it shows a target */
	struct mapped_file *file;
	uint64_t since;
	uint32_t priority, edition;
};

/* Nodes that are younger than `time` are not part of it. A zeroed one is empty. */
struct address_space {
	const struct space_node *root;
	uint64_t time;
};

/* The lowest mapping that ends above `address`, or NULL. */
const struct space_node *address_space_next(struct address_space space, uint64_t address);
/* The one that holds `address`, or NULL. */
const struct space_node *address_space_node(struct address_space space, uint64_t address);
/* The same, only if it shows a target. */
const struct mapping *address_space_find(struct address_space space, uint64_t address);

/* That mapping, or else one without a target for the gap around `address`. */
static inline struct mapping address_space_region(struct address_space space, uint64_t address)
{
	struct mapping gap = {.end = UINT64_MAX};
	for (const struct space_node *at = space.root; at;) {
		if (address < at->mapping.start) {
			gap.end = at->mapping.start;
			at = at->lower;
		} else if (address >= at->mapping.end) {
			gap.start = at->mapping.end;
			at = at->higher;
		} else {
			gap = at->mapping;
			gap.target = at->since <= space.time ? gap.target : NULL;
			break;
		}
	}
	return gap;
}

/* A tree in the making. Nodes of its edition are its own, and change in place. */
struct space_editor {
	struct space_node *root;
	uint32_t edition;
	struct arena *arena;
	uint64_t *chance; /* see random_below */
};

/* Makes a hole at the mapping of `node`, and puts the node there if it has a file. */
MUST_CHECK struct error *space_overlay(struct space_editor *editor, struct space_node node);
