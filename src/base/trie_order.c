#include "base/trie_order.h"

struct at_depth {
	uint64_t depth, node;
};

struct sibling {
	uint64_t parent, label, node;
};

struct error *trie_number(trie_node_vec *nodes)
{
	SCOPED(vec_deinit) VEC(struct at_depth) order = {0};
	TRY_ALLOC(vec_reset(&order, nodes->count));
	for (size_t i = 1; i < nodes->count; i++)
		order.items[i] =
			(struct at_depth){order.items[nodes->items[i].parent].depth + 1, i};
	TRY_ALLOC(vec_sort_by(&order, depth));

	SCOPED(vec_deinit) VEC(struct sibling) level = {0};
	uint32_t number = 0;
	for (size_t at = 1, depth = 1; at < order.count; depth++) {
		for (level.count = 0; at < order.count && order.items[at].depth == depth; at++) {
			const struct trie_node *node = &nodes->items[order.items[at].node];
			TRY_ALLOC(vec_push(&level,
					   (struct sibling){nodes->items[node->parent].number,
							    node->label, order.items[at].node}));
		}
		TRY_ALLOC(vec_sort_by(&level, label) && vec_sort_by(&level, parent));
		vec_each(each, &level) {
			number += each == level.items || each->parent != each[-1].parent ||
				  each->label != each[-1].label;
			nodes->items[each->node].number = number;
		}
	}
	return NULL;
}
