#include "report/icicle.h"

struct ranked_node {
	uint64_t lightness; /* the complement of its total, so that the heaviest sorts first */
	size_t index;
};

static struct error *list_functions(const struct overview *overview, struct call_tree *tree)
{
	vec_each(function, &overview->functions) {
		uint32_t node = CALL_TREE_ROOT;
		TRY(call_tree_enter(tree, &node, function->label, false));
		call_tree_add(tree, node, function->count);
	}
	return NULL;
}

/* No child outweighs its parent and the sort is stable, so what is kept is a tree. */
static struct error *keep_heaviest(struct icicle *icicle)
{
	const struct call_node *nodes = icicle->tree.nodes.items;
	size_t count = icicle->tree.nodes.count;
	/* These two are by node, and so have the root first. */
	SCOPED(vec_deinit) number_vec totals = {0};
	SCOPED(vec_deinit) VEC(uint32_t) box_numbers = {0};
	SCOPED(vec_deinit) VEC(struct ranked_node) ranking = {0};
	TRY_ALLOC(vec_reset(&totals, count + 1) && vec_reset(&box_numbers, count + 1) &&
		  vec_reset(&ranking, count));
	for (size_t i = count; i-- > 0;) {
		uint64_t total = saturating_add(totals.items[i + 1], nodes[i].count);
		uint64_t *above = &totals.items[nodes[i].key.parent];
		*above = saturating_add(*above, total);
		ranking.items[i] = (struct ranked_node){~total, i};
		icicle->contexts += total > 0;
	}
	TRY_ALLOC(vec_sort_by(&ranking, lightness));

	for (size_t i = 0; i < MIN(icicle->contexts, MAX_BOXES); i++) {
		struct ranked_node ranked = ranking.items[i];
		const struct call_node *node = &nodes[ranked.index];
		TRY_ALLOC(vec_push(&icicle->boxes,
				   (struct box){node, ~ranked.lightness,
						box_numbers.items[node->key.parent]}));
		box_numbers.items[ranked.index + 1] = (uint32_t)icicle->boxes.count;
	}
	return NULL;
}

struct error *icicle_make(struct icicle *icicle, const struct profile *profile,
			  const struct overview *overview)
{
	TRY(profile->kind->list_contexts
		    ? profile->kind->list_contexts(profile->model, &icicle->tree)
		    : list_functions(overview, &icicle->tree));
	return keep_heaviest(icicle);
}

void icicle_deinit(struct icicle *icicle)
{
	vec_deinit(&icicle->boxes);
	call_tree_deinit(&icicle->tree);
}
