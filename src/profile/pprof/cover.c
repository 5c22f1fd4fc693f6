/* Whatever is on a stack ran. Its count is that of the samples that hold it, at any depth. */
#include "profile/pprof/profile.h"

/* A line, or with `name` a function. */
struct sample_sum {
	struct sum_key {
		const char *file, *name;
		int64_t line;
	} key;
	const struct pprof_stack *last_stack; /* so that recursion counts once */
	uint64_t count;
	int64_t last_line; /* of a function: the highest that was sampled */
};

typedef MAP(struct sample_sum) sum_map;

static struct error *add(sum_map *sums, struct sum_key key, const struct pprof_stack *stack,
			 uint64_t count)
{
	struct sample_sum *sum = map_insert(sums, &key);
	TRY_ALLOC(sum);
	if (sum->last_stack != stack)
		add_to(&sum->count, count);
	sum->last_stack = stack;
	return NULL;
}

static struct error *add_stack(sum_map *sums, const struct pprof_stack *stack, uint64_t count)
{
	for (size_t depth = 0; depth < stack->depth; depth++) {
		const struct pprof_location *location = stack->locations[depth];
		for (size_t i = 0; i < location->line_count; i++) {
			const struct pprof_function *function = location->lines[i].function;
			struct sum_key whole = {function->file, function->name,
						function->start_line};
			struct sum_key line = {function->file, NULL, location->lines[i].number};
			TRY(add(sums, whole, stack, count));
			int64_t *last = &map_find(sums, &whole)->last_line;
			*last = MAX(*last, line.line);
			TRY(add(sums, line, stack, count));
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
	size_t column = pprof_columns(profile).used;
	SCOPED(map_deinit) sum_map sums = {0};
	vec_each(entry, &profile->stacks) {
		uint64_t count = pprof_values(profile, entry)[column];
		if (count > 0)
			TRY(add_stack(&sums, entry->key, count));
	}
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
