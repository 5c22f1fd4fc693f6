#include "convert/llvm/contexts/trie.h"

#include "profile/llvm_names.h"

struct trie_function *trie_function(struct trie *trie, const char *name)
{
	struct trie_function_entry *entry = map_find(&trie->functions, &name);
	if (entry)
		return entry->function;

	struct trie_function *function = arena_new(&trie->arena, struct trie_function);
	entry = function ? map_insert(&trie->functions, &name) : NULL;
	if (!entry)
		return NULL;
	*function =
		(struct trie_function){name, llvm_name_hash(name), 0, trie->functions.count - 1};
	entry->function = function;
	return function;
}

struct trie_node *trie_new_root(struct trie *trie)
{
	struct trie_node *node = arena_new(&trie->arena, struct trie_node);
	return node && vec_push(&trie->nodes, node) ? node : NULL;
}

static uint64_t order_of(uint64_t location, const struct trie_function *function)
{
	return function->hash +
	       33 * ((uint64_t)location_discriminator(location) << 32 | location_line(location));
}

struct trie_node *trie_find_child(const struct trie *trie, const struct trie_node *parent,
				  uint64_t location, const struct trie_function *function)
{
	struct trie_edge_key key = {parent, function, location};
	const struct trie_edge *edge = map_find(&trie->edges, &key);
	return edge ? edge->child : NULL;
}

bool trie_attach(struct trie *trie, struct trie_node *parent, uint64_t location,
		 struct trie_node *node)
{
	struct trie_edge_key key = {parent, node->function, location};
	struct trie_edge *edge = map_insert(&trie->edges, &key);
	if (!edge ||
	    !vec_push(&parent->children, (struct trie_child){order_of(location, node->function),
							     trie->arrivals++, node}))
		return false;
	edge->child = node;
	parent->is_in_order = false;
	node->parent = parent;
	node->location = location;
	node->place = parent->children.count - 1;
	return true;
}

void trie_detach(struct trie *trie, struct trie_node *node)
{
	struct trie_node *parent = node->parent;
	struct trie_edge_key key = {parent, node->function, node->location};
	struct trie_edge *edge = map_find(&trie->edges, &key);
	if (!edge || edge->child != node)
		return;
	edge->child = NULL;
	struct trie_child last = parent->children.items[--parent->children.count];
	parent->children.items[node->place] = last;
	last.node->place = node->place;
	parent->is_in_order = false;
}

static int compare_children(const void *left, const void *right)
{
	const struct trie_child *a = left, *b = right;
	return COMPARE(a->order, b->order) ?: COMPARE(a->arrival, b->arrival);
}

const trie_child_vec *trie_children(struct trie_node *node)
{
	if (!node->is_in_order) {
		vec_sort(&node->children, compare_children);
		for (size_t i = 0; i < node->children.count; i++)
			node->children.items[i].node->place = i;
	}
	node->is_in_order = true;
	return &node->children;
}

struct trie_node *trie_child(struct trie *trie, struct trie_node *parent, uint64_t location,
			     const struct trie_function *function)
{
	struct trie_node *node = trie_find_child(trie, parent, location, function);
	if (node)
		return node;
	node = trie_new_root(trie);
	if (!node)
		return NULL;
	node->function = function;
	return trie_attach(trie, parent, location, node) ? node : NULL;
}

struct trie_node *trie_path(struct trie *trie, struct trie_node *root, const frame_vec *callers,
			    const struct trie_function *function)
{
	struct trie_node *node = root;
	uint64_t location = 0;
	vec_each(frame, callers) {
		node = trie_child(trie, node, location, frame->function);
		if (!node)
			return NULL;
		location = frame->location;
	}
	return trie_child(trie, node, location, function);
}

struct function_samples *trie_samples(struct trie_node *node)
{
	if (!node->samples)
		node->samples = samples_create(node->function->name);
	if (node->samples)
		node->samples->checksum = node->function->checksum;
	return node->samples;
}

struct error *trie_list(struct trie_node *root, trie_node_vec *nodes)
{
	nodes->count = 0;
	for (size_t listed = 0;; root = nodes->items[listed++]) {
		const trie_child_vec *children = trie_children(root);
		vec_each(child, children)
			TRY_ALLOC(vec_push(nodes, child->node));
		if (listed == nodes->count)
			return NULL;
	}
}

struct error *trie_add_calls(const struct trie_node *node, uint64_t count)
{
	struct function_samples *caller = trie_samples(node->parent);
	TRY_ALLOC(caller);
	TRY(samples_add_count(caller, node->location, count));
	return samples_add_call(caller, node->location, node->function->name, count);
}

uint64_t trie_call_count(const struct trie_node *node)
{
	const struct function_samples *caller = node->parent->samples;
	const struct call_target *call =
		caller ? samples_find_call(caller, node->location, node->function->name) : NULL;
	uint64_t entries = samples_entry_count(node->samples);
	return call ? MAX(entries, call->count) : entries;
}

void trie_deinit(struct trie *trie)
{
	vec_each(node, &trie->nodes) {
		samples_destroy((*node)->samples);
		vec_deinit(&(*node)->children);
	}
	vec_deinit(&trie->nodes);
	map_deinit(&trie->functions);
	map_deinit(&trie->edges);
	arena_deinit(&trie->arena);
}
