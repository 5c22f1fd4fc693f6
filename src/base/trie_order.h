/* Numbers for the nodes of a trie that follow from their paths, and not from when they were made.
 */
#pragma once

#include "base/error.h"

struct trie_node {
	uint64_t label;
	uint32_t parent;
	uint32_t number; /* the result */
};

typedef VEC(struct trie_node) trie_node_vec;

/*
 * Node 0 is the root, and a parent comes before its children. The numbers go by depth, and then by
 * the labels from the root on. Nodes with the same path get the same number.
 */
MUST_CHECK struct error *trie_number(trie_node_vec *nodes);
