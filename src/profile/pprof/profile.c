#include "profile/pprof/profile.h"
#include "profile/pprof/go.h"

struct error *pprof_intern(struct pprof *profile, pprof_table *table, const void *object,
			   size_t size, void *interned)
{
	const void *copy = intern_bytes(&profile->pool, object, size);
	TRY_ALLOC(copy && map_insert(table, &copy));
	*(const void **)interned = copy;
	return NULL;
}

struct error *pprof_intern_draft(struct pprof *profile, pprof_table *table, uint32_t *number)
{
	size_t size = profile->draft.buffer.count;
	profile->draft.buffer.count = 0;
	TRY(writer_error(&profile->draft));
	const void *copy =
		intern_bytes(&profile->pool, (const char *)profile->draft.buffer.items, size);
	const struct pprof_entry *entry = copy ? map_insert(table, &copy) : NULL;
	TRY_ALLOC(entry);
	*number = (uint32_t)(entry - table->items) + 1;
	return NULL;
}

struct error *pprof_enter(struct pprof *profile, uint32_t *call, uint32_t location)
{
	const struct pprof_call *inner =
		map_insert(&profile->calls, &((struct pprof_call_key){location, *call}));
	TRY_ALLOC(inner);
	*call = (uint32_t)(inner - profile->calls.items) + 1;
	return NULL;
}

struct error *pprof_add_sample(struct pprof *profile, struct pprof_stack_key key,
			       const uint64_t *values, struct merging *merging)
{
	size_t known = profile->stacks.count;
	const struct pprof_stack *stack = map_insert(&profile->stacks, &key);
	TRY_ALLOC(stack);
	if (profile->stacks.count > known) {
		TRY_ALLOC(vec_append(&profile->values, values, profile->types.count));
		return NULL;
	}
	uint64_t *sums = pprof_values(profile, stack);
	for (size_t i = 0; i < profile->types.count; i++)
		sums[i] = add_counts_up_to(merging, sums[i], values[i], PPROF_MAX_VALUE);
	return NULL;
}

void pprof_renumbering_deinit(struct pprof_renumbering *numbers)
{
	vec_deinit(&numbers->locations);
	vec_deinit(&numbers->label_sets);
}

static uint32_t renumber(const uint32_t *numbers, uint32_t number)
{
	return number ? numbers[number - 1] : 0;
}

/* Frees what a map needs only for finding its entries, which is most of it. */
static void keep_only_entries(struct map *map)
{
	free(map->slots);
	map->slots = NULL;
}

struct error *pprof_take_samples(struct pprof *into, struct pprof *from,
				 const struct pprof_renumbering *numbers, struct merging *merging)
{
	keep_only_entries(&from->calls.map);
	keep_only_entries(&from->stacks.map);
	SCOPED(vec_deinit) VEC(uint32_t) calls = {0};
	TRY_ALLOC(vec_reset(&calls, from->calls.count));
	for (size_t i = 0; i < calls.count; i++) {
		struct pprof_call_key call = from->calls.items[i].key;
		calls.items[i] = renumber(calls.items, call.caller);
		TRY(pprof_enter(into, &calls.items[i],
				renumber(numbers->locations.items, call.location)));
	}
	vec_each(stack, &from->stacks) {
		struct pprof_stack_key key = {
			renumber(numbers->locations.items, stack->key.leaf),
			renumber(calls.items, stack->key.callers),
			renumber(numbers->label_sets.items, stack->key.labels)};
		TRY(pprof_add_sample(into, key, pprof_values(from, stack), merging));
	}
	return NULL;
}

struct error *pprof_add_comment(struct pprof *profile, const char *text, uint64_t position)
{
	size_t known = profile->comments.count;
	struct pprof_comment *comment = map_insert(&profile->comments, &text);
	TRY_ALLOC(comment);
	if (profile->comments.count > known || position < comment->position)
		comment->position = position;
	return NULL;
}

static size_t find_type(const struct pprof *profile, const char *name, const char *unit)
{
	size_t index = 0;
	for (; index < profile->types.count; index++) {
		const struct pprof_type *type = &profile->types.items[index];
		if (strcmp(type->name, name) == 0 && (!unit || strcmp(type->unit, unit) == 0))
			break;
	}
	return index;
}

struct pprof_columns pprof_columns(const struct pprof *profile)
{
	size_t absent = profile->types.count;
	size_t count = find_type(profile, "samples", "count");
	size_t time = find_type(profile, profile->period_type.name, profile->period_type.unit);
	size_t cpu = find_type(profile, "cpu", "nanoseconds");
	/* Without a period, only the times tell what the counts are worth. */
	size_t used = profile->period == 0 && cpu != absent ? cpu : MIN(count, cpu);
	if (used == absent)
		used = find_type(profile, profile->notes[PPROF_DEFAULT_TYPE], NULL);
	return (struct pprof_columns){count, time == count ? absent : time, MIN(used, absent - 1)};
}

void pprof_put_types(struct writer *out, const struct pprof *profile)
{
	vec_each(type, &profile->types)
		put_format(out, "%s%s/%s", type == profile->types.items ? "" : " ", type->name,
			   type->unit);
}

void pprof_deinit(void *model)
{
	struct pprof *profile = model;
	string_pool_deinit(&profile->pool);
	vec_deinit(&profile->types);
	map_deinit(&profile->types_left_out);
	map_deinit(&profile->comments);
	map_deinit(&profile->placements);
	map_deinit(&profile->mappings);
	map_deinit(&profile->functions);
	map_deinit(&profile->locations);
	map_deinit(&profile->label_sets);
	map_deinit(&profile->calls);
	map_deinit(&profile->stacks);
	vec_deinit(&profile->values);
	writer_deinit(&profile->draft);
}

static void name_readers(const void *model, struct readers *readers)
{
	put_text(&readers->text,
		 is_cpu_profile(model) ? "Go 1.20 or later" : "none: Go reads only CPU profiles");
}

static const struct profile_format formats[] = {{.name = "pprof", .write = pprof_write}, {0}};

const struct profile_kind pprof_kind = {
	.title = "pprof profile",
	.recognise = pprof_recognise,
	.read = pprof_read,
	.model_size = sizeof(struct pprof),
	.deinit = pprof_deinit,
	.describe = pprof_describe,
	.visit = pprof_visit,
	.list_contexts = pprof_list_contexts,
	.scale = pprof_scale,
	.merge = pprof_merge,
	.finish = pprof_finish,
	.name_readers = name_readers,
	.check = check_for_go,
	.formats = formats,
	.cover = pprof_cover,
};
