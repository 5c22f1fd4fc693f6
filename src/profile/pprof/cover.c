/* Whatever is on a stack ran. Its count is that of the samples that hold it, at any depth. */
#include "profile/pprof/profile.h"

/* A line, or with `name` a function. */
struct tally {
	struct tally_key {
		const char *file, *name;
		int64_t line;
	} key;
	const struct pprof_stack *last_stack; /* so that recursion counts once */
	uint64_t count;
	int64_t last_line; /* of a function: the highest that was sampled */
};

typedef MAP(struct tally) tally_map;

static struct error *add(tally_map *tallies, struct tally_key key, const struct pprof_stack *stack,
			 uint64_t count)
{
	struct tally *tally = map_insert(tallies, &key);
	TRY_ALLOC(tally);
	if (tally->last_stack != stack)
		tally->count = saturating_add(tally->count, count);
	tally->last_stack = stack;
	return NULL;
}

static struct error *add_stack(tally_map *tallies, const struct pprof_stack *stack, uint64_t count)
{
	for (size_t depth = 0; depth < stack->depth; depth++) {
		const struct pprof_location *location = stack->locations[depth];
		for (size_t i = 0; i < location->line_count; i++) {
			const struct pprof_function *function = location->lines[i].function;
			struct tally_key whole = {function->file, function->name,
						  function->start_line};
			struct tally_key line = {function->file, NULL, location->lines[i].number};
			TRY(add(tallies, whole, stack, count));
			int64_t *last = &map_find(tallies, &whole)->last_line;
			*last = MAX(*last, line.line);
			TRY(add(tallies, line, stack, count));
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
static struct tally_key find_start(const pprof_starts *starts, const struct tally *function)
{
	struct tally_key key = function->key;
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
	SCOPED(map_deinit) tally_map tallies = {0};
	vec_each(entry, &profile->stacks) {
		uint64_t count = pprof_values(profile, entry)[column];
		if (count > 0)
			TRY(add_stack(&tallies, entry->key, count));
	}
	bool has_binary = starts->count > 0;
	vec_each(tally, &tallies)
		if (!has_binary && tally->key.name && tally->last_line >= tally->key.line)
			TRY(pprof_note_start(starts, (struct pprof_start_key){tally->key.file,
									      tally->key.name,
									      tally->key.line}));
	vec_each(tally, &tallies) {
		struct tally_key key = tally->key.name ? find_start(starts, tally) : tally->key;
		uint32_t line = key.line > 0 && key.line <= UINT32_MAX ? (uint32_t)key.line : 0;
		if (!*key.file)
			continue;
		if (key.name && *key.name)
			TRY(cover_function(coverage, key.file, line, key.name, tally->count));
		else if (!key.name && line)
			TRY(cover_line(coverage, key.file, line, tally->count));
	}
	return NULL;
}

struct error *pprof_cover(const void *model, const struct coverage_sources *sources,
			  struct coverage *coverage, struct warnings *warnings)
{
	(void)sources;
	SCOPED(map_deinit) pprof_starts starts = {0};
	TRY(pprof_cover_stacks(model, &starts, coverage));
	return warn_of_hits_only(warnings, "a pprof profile names only the code that was sampled",
				 "give the binary that was profiled, with -b");
}
