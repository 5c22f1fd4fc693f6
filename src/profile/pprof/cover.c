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
			TRY(add(tallies, line, stack, count));
		}
	}
	return NULL;
}

struct error *pprof_cover_stacks(const struct pprof *profile, struct coverage *coverage)
{
	size_t column = pprof_columns(profile).used;
	SCOPED(map_deinit) tally_map tallies = {0};
	vec_each(entry, &profile->stacks) {
		uint64_t count = pprof_values(profile, entry)[column];
		if (count > 0)
			TRY(add_stack(&tallies, entry->key, count));
	}
	vec_each(tally, &tallies) {
		const struct tally_key *key = &tally->key;
		uint32_t line = key->line > 0 && key->line <= UINT32_MAX ? (uint32_t)key->line : 0;
		if (!*key->file)
			continue;
		if (key->name && *key->name)
			TRY(cover_function(coverage, key->file, line, key->name, tally->count));
		else if (!key->name && line)
			TRY(cover_line(coverage, key->file, line, tally->count));
	}
	return NULL;
}

struct error *pprof_cover(const void *model, const struct coverage_sources *sources,
			  struct coverage *coverage, struct warnings *warnings)
{
	(void)sources;
	TRY(pprof_cover_stacks(model, coverage));
	return warn_of_hits_only(warnings, "a pprof profile names only the code that was sampled",
				 "give the binary that was profiled, with -b");
}
