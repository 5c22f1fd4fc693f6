/* Whatever is on a stack ran. Its count is that of the samples that hold it, at any depth. */
#include "profile/pprof/profile.h"

/* A line, or with `name` a function. */
struct sample_sum {
	struct sum_key {
		const char *file, *name;
		int64_t line;
	} key;
	size_t holders; /* frames of the stack in hand, so that recursion counts once */
	uint64_t count;
	int64_t last_line; /* of a function: the highest that was sampled */
};

typedef MAP(struct sample_sum) sum_map;

/* The root, a call or a stack's leaf, with the samples in and below it. */
struct node {
	uint32_t location, parent, first_child, next_sibling;
	uint64_t count;
};

typedef VEC(struct node) node_vec;

static struct error *make_tree(const struct pprof *profile, node_vec *nodes)
{
	size_t column = pprof_columns(profile).used;
	TRY_ALLOC(profile->calls.count + profile->stacks.count < UINT32_MAX && vec_add(nodes));
	vec_each(call, &profile->calls)
		TRY_ALLOC(vec_push(nodes,
				   (struct node){call->key.location, .parent = call->key.caller}));
	vec_each(stack, &profile->stacks)
		if (stack->key.leaf)
			TRY_ALLOC(vec_push(nodes, (struct node){stack->key.leaf, stack->key.callers,
								.count = pprof_values(
									profile, stack)[column]}));
	for (size_t i = nodes->count; i-- > 1;) {
		struct node *node = &nodes->items[i], *parent = &nodes->items[node->parent];
		if (node->count == 0)
			continue;
		add_to(&parent->count, node->count);
		node->next_sibling = parent->first_child;
		parent->first_child = (uint32_t)i;
	}
	return NULL;
}

/* A `count` of 0 is for leaving the frame again. */
static struct error *hold(sum_map *sums, struct sum_key key, int64_t line, uint64_t count)
{
	struct sample_sum *sum = map_insert(sums, &key);
	TRY_ALLOC(sum);
	if (count == 0)
		sum->holders--;
	else if (sum->holders++ == 0)
		add_to(&sum->count, count);
	sum->last_line = MAX(sum->last_line, line);
	return NULL;
}

static struct error *hold_lines(sum_map *sums, const struct pprof_location *location,
				uint64_t count)
{
	for (size_t i = 0; i < location->line_count; i++) {
		const struct pprof_function *function = location->lines[i].function;
		int64_t line = location->lines[i].number;
		TRY(hold(sums,
			 (struct sum_key){function->file, function->name, function->start_line},
			 line, count));
		TRY(hold(sums, (struct sum_key){function->file, NULL, line}, 0, count));
	}
	return NULL;
}

/* Walks the tree of calls once, where the stacks one by one would repeat their callers. */
static struct error *add_stacks(sum_map *sums, const struct pprof *profile)
{
	SCOPED(vec_deinit) node_vec nodes = {0};
	TRY(make_tree(profile, &nodes));
	for (struct node *at = nodes.items; at != nodes.items || at->first_child;) {
		if (at->first_child) {
			struct node *child = &nodes.items[at->first_child];
			at->first_child = child->next_sibling;
			at = child;
			TRY(hold_lines(sums, pprof_location(profile, at->location), at->count));
		} else {
			TRY(hold_lines(sums, pprof_location(profile, at->location), 0));
			at = &nodes.items[at->parent];
		}
	}
	return NULL;
}

struct error *pprof_note_start(pprof_starts *starts, struct pprof_start_key key)
{
	struct pprof_start_key anywhere = {NULL, key.name, key.line};
	struct pprof_start *start = map_insert(starts, &key) ? map_insert(starts, &anywhere) : NULL;
	TRY_ALLOC(start);
	if (!start->file || strcmp(key.file, start->file) < 0)
		start->file = key.file;
	return NULL;
}

/*
 * pprof gives a function the file of each of its lines, as of an #include in its body, but always
 * the first line that it has in its own file.
 */
static struct sum_key find_start(const pprof_starts *starts, const struct sample_sum *function)
{
	struct sum_key key = function->key;
	struct pprof_start_key here = {key.file, key.name, key.line},
			       anywhere = {NULL, key.name, key.line};
	if (map_find(starts, &here))
		return key;
	const struct pprof_start *start = map_find(starts, &anywhere);
	if (start)
		key.file = start->file;
	else if (function->last_line > 0)
		key.line = MIN(key.line, function->last_line);
	return key;
}

struct error *pprof_cover_stacks(const struct pprof *profile, pprof_starts *starts,
				 struct coverage *coverage)
{
	SCOPED(map_deinit) sum_map sums = {0};
	TRY(add_stacks(&sums, profile));
	bool has_binary = starts->count > 0;
	vec_each(sum, &sums)
		if (!has_binary && sum->key.name && sum->last_line >= sum->key.line)
			TRY(pprof_note_start(starts,
					     (struct pprof_start_key){sum->key.file, sum->key.name,
								      sum->key.line}));
	vec_each(sum, &sums) {
		struct sum_key key = sum->key.name ? find_start(starts, sum) : sum->key;
		uint32_t line = key.line > 0 && key.line <= UINT32_MAX ? (uint32_t)key.line : 0;
		if (!*key.file)
			continue;
		if (key.name && key.file == sum->key.file)
			TRY(cover_extent(coverage, key.file, line, (uint64_t)sum->last_line));
		if (key.name && *key.name)
			TRY(cover_function(coverage, key.file, line, key.name, sum->count));
		else if (!key.name && line)
			TRY(cover_line(coverage, key.file, line, sum->count));
	}
	return NULL;
}

struct error *pprof_cover(const void *model, UNUSED const struct coverage_sources *sources,
			  struct coverage *coverage, struct warnings *warnings)
{
	SCOPED(map_deinit) pprof_starts starts = {0};
	TRY(pprof_cover_stacks(model, &starts, coverage));
	return warn_of_hits_only(warnings, "a pprof profile names only the code that was sampled",
				 "give the binary that was profiled, with -b");
}
