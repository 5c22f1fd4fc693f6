/* Adding up the profiles of one function. */
#include "profile/bolt/yaml/profile.h"
#include "profile/fold.h"

void bolt_function_deinit(struct bolt_function *function)
{
	vec_deinit(&function->blocks);
	vec_deinit(&function->successors);
	vec_deinit(&function->calls);
	vec_deinit(&function->inline_tree);
}

static void add(struct merging *merging, uint64_t *sum, uint64_t count)
{
	*sum = add_counts_up_to(merging, *sum, count, BOLT_MAX_COUNT);
}

static int compare_texts(const char *a, const char *b)
{
	return a == b ? 0 : !a ? -1 : !b ? 1 : strcmp(a, b);
}

static int compare_blocks(const void *left, const void *right)
{
	const struct bolt_block *a = left, *b = right;
	return COMPARE(a->id, b->id);
}

static int compare_successors(const void *left, const void *right)
{
	const struct bolt_successor *a = left, *b = right;
	return COMPARE(a->block, b->block) ?: COMPARE(a->target, b->target);
}

static int compare_calls(const void *left, const void *right)
{
	const struct bolt_call *a = left, *b = right;
	int order = COMPARE(a->block, b->block);
	order = order ? order : COMPARE(a->offset, b->offset);
	order = order ? order : compare_texts(a->callee, b->callee);
	order = order || a->callee ? order : COMPARE(a->callee_id, b->callee_id);
	return order ? order : COMPARE(a->entry_point, b->entry_point);
}

/* Of what describes the code, the greatest is kept: it is then present if any input has it. */
static void add_block(void *merging, void *into, const void *from)
{
	struct bolt_block *sum = into;
	const struct bolt_block *block = from;
	add(merging, &sum->entries, block->entries);
	add(merging, &sum->events, block->events);
	sum->instructions = MAX(sum->instructions, block->instructions);
	sum->hash = MAX(sum->hash, block->hash);
	if (compare_texts(sum->probes, block->probes) < 0)
		sum->probes = block->probes;
}

static void add_successor(void *merging, void *into, const void *from)
{
	struct bolt_successor *sum = into;
	const struct bolt_successor *successor = from;
	add(merging, &sum->count, successor->count);
	add(merging, &sum->mispredicted, successor->mispredicted);
}

static void add_call(void *merging, void *into, const void *from)
{
	struct bolt_call *sum = into;
	const struct bolt_call *call = from;
	add(merging, &sum->count, call->count);
	add(merging, &sum->mispredicted, call->mispredicted);
	sum->is_indirect |= call->is_indirect;
	if (call->probe > sum->probe ||
	    (call->probe == sum->probe && call->probe_node > sum->probe_node)) {
		sum->probe = call->probe;
		sum->probe_node = call->probe_node;
	}
}

void bolt_function_tidy(struct bolt_function *function, struct merging *merging)
{
	vec_fold(&function->blocks, compare_blocks, add_block, merging);
	vec_fold(&function->successors, compare_successors, add_successor, merging);
	vec_fold(&function->calls, compare_calls, add_call, merging);
}

struct error *bolt_function_make_room(struct bolt_function *function, size_t blocks,
				      size_t successors, size_t calls, struct merging *merging)
{
	TRY_ALLOC(vec_fold_for_room(&function->blocks, blocks, compare_blocks, add_block, merging));
	TRY_ALLOC(vec_fold_for_room(&function->successors, successors, compare_successors,
				    add_successor, merging));
	TRY_ALLOC(vec_fold_for_room(&function->calls, calls, compare_calls, add_call, merging));
	return NULL;
}

struct error *bolt_function_append(struct bolt_function *sum, const struct bolt_function *more,
				   struct merging *merging)
{
	TRY(bolt_function_make_room(sum, more->blocks.count, more->successors.count,
				    more->calls.count, merging));
	TRY_ALLOC(vec_append(&sum->blocks, more->blocks.items, more->blocks.count) &&
		  vec_append(&sum->calls, more->calls.items, more->calls.count) &&
		  vec_append(&sum->successors, more->successors.items, more->successors.count));
	return NULL;
}

static int compare_inline_trees(const struct bolt_function *a, const struct bolt_function *b)
{
	size_t count = a->inline_tree.count;
	if (count == 0 || count != b->inline_tree.count)
		return COMPARE(count, b->inline_tree.count);
	return memcmp(a->inline_tree.items, b->inline_tree.items,
		      count * sizeof(struct bolt_inline_node));
}

static void forget_probes(struct bolt_function *function)
{
	vec_each(block, &function->blocks)
		block->probes = NULL;
	vec_each(call, &function->calls)
		call->probe = call->probe_node = 0;
}

static struct error *add_function(struct bolt_function *sum, struct bolt_function *function,
				  struct merging *merging)
{
	/* Probes point into their own tree, so only those of the tree that is kept can stay. */
	int order = compare_inline_trees(sum, function);
	if (order != 0)
		forget_probes(order < 0 ? sum : function);
	if (order < 0) {
		vec_deinit(&sum->inline_tree);
		sum->inline_tree.raw = function->inline_tree.raw;
		function->inline_tree.raw = (struct vec){0};
	}
	add(merging, &sum->entries, function->entries);
	add(merging, &sum->external_entries, function->external_entries);
	return bolt_function_append(sum, function, merging);
}

struct error *bolt_yaml_add(struct bolt_yaml *profile, struct bolt_function *function,
			    struct merging *merging)
{
	struct bolt_function *sum = map_find(&profile->functions, &function->key);
	if (sum)
		return add_function(sum, function, merging);
	TRY_ALLOC(sum = map_insert(&profile->functions, &function->key));
	*sum = *function;
	*function = (struct bolt_function){0};
	return NULL;
}

void bolt_yaml_name_callees(struct bolt_yaml *profile, struct bolt_function *function)
{
	vec_each(call, &function->calls) {
		uint64_t key = call->callee_id;
		const struct bolt_function_id *id = key ? map_find(&profile->ids, &key) : NULL;
		if (id && !call->callee)
			call->callee = id->name;
	}
}
