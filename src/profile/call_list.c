#include "profile/call_list.h"

static struct error *add_function(struct call_list *list, const char *name, uint32_t *index)
{
	const char *key = intern(&list->names, name);
	const struct call_end *function = key ? map_insert(&list->functions, &key) : NULL;
	TRY_ALLOC(function);
	*index = (uint32_t)(function - list->functions.items);
	return NULL;
}

struct error *call_list_edge(struct call_list *list, const char *caller, const char *callee,
			     struct weighed_call **edge)
{
	struct weighed_call_key key;
	TRY(add_function(list, caller, &key.caller));
	TRY(add_function(list, callee, &key.callee));
	TRY_ALLOC(*edge = map_insert(&list->edges, &key));
	return NULL;
}

struct error *call_list_count(struct call_list *list, const char *caller, const char *callee,
			      uint64_t calls)
{
	if (calls == 0)
		return NULL;
	struct weighed_call *edge;
	TRY(call_list_edge(list, caller, callee, &edge));
	add_to(&edge->calls, calls);
	return NULL;
}

/* A node of the tree in which something ran. */
struct linked_node {
	uint64_t total;
	uint32_t first_child, next_sibling; /* or CALL_TREE_ROOT for none */
	uint32_t function;
	uint32_t edge; /* its index plus one, or 0 for none */
};

struct tree_walk {
	struct call_list *list;
	const struct call_tree *tree;
	VEC(struct linked_node) nodes; /* with the root first */
	/* How often each function and each edge is on the path from the root. */
	VEC(uint32_t) open_functions, open_edges;
};

static void tree_walk_deinit(struct tree_walk *walk)
{
	vec_deinit(&walk->nodes);
	vec_deinit(&walk->open_functions);
	vec_deinit(&walk->open_edges);
}

static struct error *link_nodes(struct tree_walk *walk)
{
	const struct call_node *nodes = walk->tree->nodes.items;
	TRY_ALLOC(vec_reset(&walk->nodes, walk->tree->nodes.count + 1));
	for (uint32_t number = (uint32_t)walk->tree->nodes.count; number > 0; number--) {
		struct linked_node *node = &walk->nodes.items[number],
				   *parent = &walk->nodes.items[nodes[number - 1].key.parent];
		add_to(&node->total, nodes[number - 1].count);
		if (node->total == 0)
			continue;
		add_to(&parent->total, node->total);
		node->next_sibling = parent->first_child;
		parent->first_child = number;
	}
	for (size_t i = 0; i < walk->tree->nodes.count; i++) {
		struct linked_node *node = &walk->nodes.items[i + 1];
		if (node->total == 0)
			continue;
		TRY(add_function(walk->list, nodes[i].key.name, &node->function));
		uint32_t parent = nodes[i].key.parent;
		struct weighed_call_key key = {walk->nodes.items[parent].function, node->function};
		if (parent == CALL_TREE_ROOT || key.caller == key.callee)
			continue;
		const struct weighed_call *edge = map_insert(&walk->list->edges, &key);
		TRY_ALLOC(edge);
		node->edge = (uint32_t)(edge - walk->list->edges.items) + 1;
	}
	return NULL;
}

/* Only the outermost of a repeated function or edge gets the total, which holds the others'. */
static void enter(struct tree_walk *walk, uint32_t number)
{
	const struct linked_node *node = &walk->nodes.items[number];
	const struct call_node *context = &walk->tree->nodes.items[number - 1];
	struct call_end *function = &walk->list->functions.items[node->function];
	add_to(&function->own, context->count);
	if (walk->open_functions.items[node->function]++ == 0)
		add_to(&function->cumulative, node->total);
	if (walk->open_edges.items[node->edge]++ > 0 || !node->edge)
		return;
	struct weighed_call *edge = &walk->list->edges.items[node->edge - 1];
	add_to(&edge->weight, node->total);
	add_to(&edge->inlined, context->key.is_inlined ? node->total : 0);
}

/* Leaves a node and the callers whose last child it is. Gives the next node to enter. */
static uint32_t leave(struct tree_walk *walk, uint32_t number)
{
	while (number != CALL_TREE_ROOT) {
		const struct linked_node *node = &walk->nodes.items[number];
		walk->open_functions.items[node->function]--;
		walk->open_edges.items[node->edge]--;
		if (node->next_sibling)
			return node->next_sibling;
		number = walk->tree->nodes.items[number - 1].key.parent;
	}
	return CALL_TREE_ROOT;
}

struct error *call_list_add_tree(struct call_list *list, const struct call_tree *tree)
{
	SCOPED(tree_walk_deinit) struct tree_walk walk = {.list = list, .tree = tree};
	TRY(link_nodes(&walk));
	TRY_ALLOC(vec_reset(&walk.open_functions, list->functions.count) &&
		  vec_reset(&walk.open_edges, list->edges.count + 1));
	for (uint32_t number = walk.nodes.items[CALL_TREE_ROOT].first_child; number;) {
		enter(&walk, number);
		number = walk.nodes.items[number].first_child ?: leave(&walk, number);
	}
	return NULL;
}

void call_list_deinit(struct call_list *list)
{
	map_deinit(&list->functions);
	map_deinit(&list->edges);
	string_pool_deinit(&list->names);
}
