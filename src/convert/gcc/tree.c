#include "convert/gcc/tree.h"

#include "convert/gcc/piece.h"

#include <math.h>

/* GCC may split a tail (f.part.0) again. Chains of them are followed this far. */
enum { MAX_TAIL_DEPTH = 8 };

struct error *count_tree_copy(struct count_tree *copy, const struct count_tree *tree)
{
	TRY_ALLOC(vec_append(&copy->nodes, tree->nodes.items, tree->nodes.count) &&
		  vec_append(&copy->counts, tree->counts.items, tree->counts.count));
	return NULL;
}

void count_tree_deinit(struct count_tree *tree)
{
	vec_deinit(&tree->nodes);
	vec_deinit(&tree->counts);
}

/* Never rounds to zero, which would say that the line never runs. */
static uint64_t share_of(uint64_t count, double share)
{
	double exact = (double)count * share;
	return exact >= (double)count ? count : MAX((uint64_t)round(exact), 1);
}

static uint64_t renamed(const struct tree_summer *summer, uint32_t location, uint32_t name)
{
	return tree_key(location, name && summer->new_names ? summer->new_names[name] : name);
}

static struct error *gather(struct tree_summer *summer, struct addend addend)
{
	const struct tree_node *nodes = addend.tree->nodes.items, *node = &nodes[addend.node];
	for (uint32_t i = node->first_count; i < node->end_count; i++) {
		struct tree_count count = addend.tree->counts.items[i];
		uint32_t target = key_name(count.key);
		if (!(target & TAIL_TARGET)) {
			TRY_ALLOC(vec_push(&summer->counts,
					   (struct tree_count){
						   renamed(summer, key_location(count.key), target),
						   share_of(count.count, addend.share)}));
			continue;
		}
		/* Where GCC inlines the head again, it will inline the tail with it. */
		const struct piece *tail = &summer->pieces[target & ~TAIL_TARGET];
		double calls = (double)count.count * addend.share;
		if (addend.tails < MAX_TAIL_DEPTH && calls >= 0.5 && tail->tree.nodes.count > 0)
			TRY(gather(summer,
				   (struct addend){.tree = &tail->tree,
						   .tails = addend.tails + 1,
						   .share = calls / (double)tail->entries}));
	}
	for (addend.node = node->first_child; addend.node;
	     addend.node = nodes[addend.node].next_sibling) {
		addend.key = renamed(summer, nodes[addend.node].location, nodes[addend.node].name);
		TRY_ALLOC(vec_push(&summer->children, addend));
	}
	return NULL;
}

/* Most lists here have a few items, for which a radix sort takes too long to start. */
static ALWAYS_INLINE bool sort_by_key(struct vec *list, size_t size)
{
	enum { FEW = 40 };
	if (list->count > FEW)
		return vec_sort_by_raw(list, size, 0);
	char *items = list->items, item[sizeof(struct addend)];
	for (size_t i = 1; i < list->count; i++) {
		memcpy(item, items + i * size, size);
		size_t at = i;
		for (; at > 0 && vec_key_at(items, (at - 1) * size) > vec_key_at(item, 0); at--)
			memcpy(items + at * size, items + (at - 1) * size, size);
		memcpy(items + at * size, item, size);
	}
	return true;
}

static struct error *add_counts(struct tree_summer *summer, struct tree_node *node)
{
	struct count_tree *sum = &summer->sum;
	TRY_ALLOC(sort_by_key(&summer->counts.raw, sizeof(struct tree_count)) &&
		  vec_reserve(&sum->counts, 2 * summer->counts.count));
	node->first_count = (uint32_t)sum->counts.count;
	vec_each(count, &summer->counts) {
		bool is_first = count == summer->counts.items;
		uint32_t location = key_location(count->key);
		if (is_first || location != key_location(count[-1].key))
			sum->counts.items[sum->counts.count++] =
				(struct tree_count){tree_key(location, 0), 0};
		if (count->key == vec_last(&sum->counts).key)
			add_to(&vec_last(&sum->counts).count, count->count);
		else
			sum->counts.items[sum->counts.count++] = *count;
	}
	TRY_ALLOC(sum->counts.count < UINT32_MAX);
	node->end_count = (uint32_t)sum->counts.count;
	return NULL;
}

static struct error *add_children(struct tree_summer *summer, size_t parent)
{
	struct count_tree *sum = &summer->sum;
	TRY_ALLOC(sort_by_key(&summer->children.raw, sizeof(struct addend)));
	vec_each(child, &summer->children) {
		bool is_first = child == summer->children.items;
		if (is_first || child->key != child[-1].key) {
			*(is_first ? &sum->nodes.items[parent].first_child
				   : &vec_last(&sum->nodes).next_sibling) =
				(uint32_t)sum->nodes.count;
			TRY_ALLOC(vec_push(&sum->nodes, (struct tree_node){key_name(child->key),
									   .location = key_location(
										   child->key)}) &&
				  vec_push(&summer->addend_ends, 0));
		}
		TRY_ALLOC(summer->addends.count < UINT32_MAX && vec_push(&summer->addends, *child));
		vec_last(&summer->addend_ends) = (uint32_t)summer->addends.count;
	}
	return NULL;
}

/* Level by level, so that each node's addends lie together. */
struct error *tree_summer_finish(struct tree_summer *summer, uint32_t name)
{
	struct count_tree *sum = &summer->sum;
	sum->nodes.count = sum->counts.count = summer->addend_ends.count = 0;
	TRY_ALLOC(vec_push(&sum->nodes, (struct tree_node){.name = name}) &&
		  vec_push(&summer->addend_ends, (uint32_t)summer->addends.count));
	for (size_t node = 0, at = 0; node < sum->nodes.count; node++) {
		summer->counts.count = summer->children.count = 0;
		for (; at < summer->addend_ends.items[node]; at++)
			TRY(gather(summer, summer->addends.items[at]));
		TRY(add_counts(summer, &sum->nodes.items[node]));
		TRY(add_children(summer, node));
	}
	summer->addends.count = 0;
	return NULL;
}

void tree_summer_deinit(struct tree_summer *summer)
{
	vec_deinit(&summer->addends);
	vec_deinit(&summer->children);
	vec_deinit(&summer->addend_ends);
	vec_deinit(&summer->counts);
	count_tree_deinit(&summer->sum);
}
