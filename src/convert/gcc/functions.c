#include "convert/gcc/functions.h"

#include "base/workers.h"
#include "convert/gcc/release.h"

struct named_piece {
	uint64_t name;
	struct piece *piece;
};

struct join_worker {
	struct tree_summer summer;
	number_vec entries; /* for each node */
	instance_vec instances;
};

struct joining {
	struct gcc_functions *functions;
	const struct gcc_names *names;
	VEC(struct named_piece) outlined; /* in order of name */
	number_vec starts;		  /* of each name there */
	VEC(struct join_worker) workers;
};

static void joining_deinit(struct joining *joining)
{
	vec_each(worker, &joining->workers) {
		tree_summer_deinit(&worker->summer);
		vec_deinit(&worker->entries);
		vec_deinit(&worker->instances);
	}
	vec_deinit(&joining->workers);
	vec_deinit(&joining->outlined);
	vec_deinit(&joining->starts);
}

/* Those that are no part of its head's profile. */
static uint64_t own_entries(const struct piece *piece)
{
	uint64_t from_head = piece->entries_from_own_head;
	return piece->entries - MIN(from_head, piece->entries);
}

/* That of the first line that ran, or else of the first callee, in the order of the file. */
static uint64_t estimate_entries(const struct gcc_names *names, const struct count_tree *tree,
				 const struct tree_node *node, const uint64_t *entries)
{
	for (uint32_t i = node->first_count; i < node->end_count; i++)
		if (!key_name(tree->counts.items[i].key) && tree->counts.items[i].count)
			return tree->counts.items[i].count;
	const struct tree_node *nodes = tree->nodes.items;
	uint32_t first = 0;
	for (uint32_t i = node->first_child; i; i = nodes[i].next_sibling) {
		if (first && nodes[i].location != nodes[first].location)
			break;
		if (entries[i] && (!first || strcmp(gcc_name_text(names, nodes[i].name),
						    gcc_name_text(names, nodes[first].name)) < 0))
			first = i;
	}
	return first ? entries[first] : 0;
}

static struct error *list_inlined(const struct joining *joining, struct join_worker *worker,
				  uint32_t index)
{
	const struct count_tree *tree = &joining->functions->trees.items[index];
	TRY_ALLOC(vec_reset(&worker->entries, tree->nodes.count));
	for (uint32_t i = (uint32_t)tree->nodes.count; i-- > 1;) {
		const struct tree_node *node = &tree->nodes.items[i];
		uint64_t entries =
			estimate_entries(joining->names, tree, node, worker->entries.items);
		worker->entries.items[i] = entries;
		if (entries)
			TRY_ALLOC(vec_push(&worker->instances,
					   (struct instance){node->name, index, i, entries}));
	}
	return NULL;
}

/* Reads first, so that threads do not fight over the cache lines of common names. */
static void mark_name(struct gcc_functions *functions, uint32_t name)
{
	atomic_bool *has_name = &functions->has_name.items[name];
	if (name && !atomic_load_explicit(has_name, memory_order_relaxed))
		atomic_store_explicit(has_name, true, memory_order_relaxed);
}

/* Clones and copies add up. */
static struct error *join_function(void *shared, size_t number, size_t index)
{
	const struct joining *joining = shared;
	struct join_worker *worker = &joining->workers.items[number];
	const struct named_piece *first = joining->outlined.items + joining->starts.items[index],
				 *end = joining->outlined.items + joining->starts.items[index + 1];
	struct instance function = {first->name, .tree = (uint32_t)index};
	for (const struct named_piece *each = first; each < end; each++) {
		uint64_t entries = own_entries(each->piece);
		add_to(&function.entries, entries);
		TRY_ALLOC(tree_summer_add(&worker->summer, &each->piece->tree, 0,
					  (double)entries / (double)each->piece->entries));
	}
	TRY(tree_summer_finish(&worker->summer, (uint32_t)first->name));
	for (const struct named_piece *each = first; each < end; each++)
		if (!each->piece->is_tail)
			count_tree_deinit(&each->piece->tree);

	struct count_tree *tree = &joining->functions->trees.items[index];
	TRY(count_tree_copy(tree, &worker->summer.sum));
	vec_each(node, &tree->nodes)
		mark_name(joining->functions, node->name);
	vec_each(count, &tree->counts)
		mark_name(joining->functions, key_name(count->key));
	TRY_ALLOC(vec_push(&worker->instances, function));
	return joining->names->reader < GCC_WITH_COPIES
		       ? list_inlined(joining, worker, function.tree)
		       : NULL;
}

struct error *gcc_functions_join(struct gcc_functions *functions, piece_vec *pieces,
				 const struct gcc_names *names)
{
	SCOPED(joining_deinit) struct joining joining = {functions, .names = names};
	vec_each(piece, pieces)
		if (piece->has_lines && own_entries(piece) > 0)
			TRY_ALLOC(vec_push(&joining.outlined,
					   (struct named_piece){piece->name, piece}));
	TRY_ALLOC(vec_sort_by(&joining.outlined, name));
	for (size_t i = 0; i < joining.outlined.count; i++)
		if (i == 0 || joining.outlined.items[i].name != joining.outlined.items[i - 1].name)
			TRY_ALLOC(vec_push(&joining.starts, i));
	TRY_ALLOC(vec_reset(&functions->trees, joining.starts.count) &&
		  vec_push(&joining.starts, joining.outlined.count) &&
		  vec_reset(&functions->has_name, names->all.count + 1) &&
		  vec_reset(&joining.workers, workers_available()));
	vec_each(worker, &joining.workers)
		worker->summer.pieces = pieces->items;
	TRY(workers_for(joining.workers.count, functions->trees.count, join_function, &joining));

	vec_each(piece, pieces)
		count_tree_deinit(&piece->tree);
	vec_each(worker, &joining.workers) {
		TRY_ALLOC(vec_append(&functions->instances, worker->instances.items,
				     worker->instances.count));
		vec_deinit(&worker->instances);
	}
	return NULL;
}

void gcc_functions_deinit(struct gcc_functions *functions)
{
	vec_each(tree, &functions->trees)
		count_tree_deinit(tree);
	vec_deinit(&functions->trees);
	vec_deinit(&functions->instances);
	vec_deinit(&functions->has_name);
}
