#include "profile/memprof/profile.h"

#include "base/blake3.h"

void memprof_deinit(void *model)
{
	struct memprof *profile = model;
	map_deinit(&profile->frames);
	vec_deinit(&profile->words);
	map_deinit(&profile->contexts);
	map_deinit(&profile->call_sites);
	map_deinit(&profile->callees);
	map_deinit(&profile->functions);
	map_deinit(&profile->binaries);
	string_pool_deinit(&profile->names);
	data_accesses_deinit(&profile->data_accesses);
}

bool memprof_expand(const struct memprof *profile, struct stack stack, struct frame_list *list)
{
	const uint32_t *words = profile->words.items;
	size_t at = stack.start, word_count = profile->words.count,
	       frame_count = profile->frames.count;
	list->stored = stack;
	list->count = 0;
	if (stack.length == 0 || stack.length > MAX_STACK_DEPTH)
		return false;
	for (size_t i = 0; i < stack.length; i++, at++) {
		if (at < word_count && (int32_t)words[at] < 0)
			at += 0U - words[at];
		if (at >= word_count || words[at] >= frame_count)
			return false;
		list->items[i] = words[at];
	}
	list->count = stack.length;
	return true;
}

size_t frames_of_call(const struct memprof *profile, const struct frame_list *list, size_t first)
{
	size_t last = first;
	while (last + 1 < list->count && frame_at(profile, list, last)->key.kind == FRAME_INLINED)
		last++;
	return last - first + 1;
}

void memprof_list_places(const struct memprof *profile, const struct frame_list *list,
			 struct frame_place *places)
{
	for (size_t i = 0; i < list->count; i++)
		places[i] = frame_at(profile, list, i)->key.place;
}

uint64_t memprof_full_id(const struct memprof *profile, const struct frame_list *list)
{
	struct frame_place places[MAX_STACK_DEPTH];
	memprof_list_places(profile, list, places);
	return blake3_64(places, list->count * sizeof(*places));
}

const char *memprof_name(const struct memprof *profile, uint64_t function)
{
	const struct heap_function *known = map_find(&profile->functions, &function);
	return known ? known->name : NULL;
}

/* In single precision, so that a context on the border goes the compiler's way. */
bool is_cold(const struct heap_use *use, const struct coldness *coldness)
{
	float count = (float)use->count;
	return use->count > 0 && (float)use->density / count / 100 < (float)coldness->density &&
	       (float)use->lifetime / count >= (float)(coldness->lifetime * 1000);
}

static struct error *too_large(const char *what, size_t limit)
{
	return error_fix(error_new(FINDING_LIMIT, "there are more than %zu %s", limit, what),
			 MEMPROF_SIZE_REMEDY);
}

struct error *memprof_add_frame(struct memprof *profile, struct frame_key key, uint32_t *index)
{
	size_t known = profile->frames.count;
	if (known == INT32_MAX)
		return too_large("frames", INT32_MAX);
	struct frame *frame = map_insert(&profile->frames, &key);
	TRY_ALLOC(frame);
	*index = (uint32_t)(frame - profile->frames.items);
	if (*index < known)
		return NULL;
	frame->id = blake3_64(&key.place, sizeof(key.place));
	TRY_ALLOC(key.kind == FRAME_ADDRESS ||
		  map_insert(&profile->functions, &key.place.function));
	return NULL;
}

struct error *memprof_push_frame(struct memprof *profile, struct frame_list *list,
				 struct frame_key key)
{
	if (list->count == MAX_STACK_DEPTH)
		return too_large("frames in one stack", MAX_STACK_DEPTH);
	list->stored = (struct stack){0};
	return memprof_add_frame(profile, key, &list->items[list->count++]);
}

struct error *memprof_set_name(struct memprof *profile, uint64_t function, const char *name)
{
	struct heap_function *known = map_find(&profile->functions, &function);
	if (known && !known->name && name)
		TRY_ALLOC(known->name = intern(&profile->names, name));
	return NULL;
}

static struct error *store(struct memprof *profile, struct frame_list *list, struct stack *stack)
{
	if (list->stored.length == 0) {
		if (profile->words.count > INT32_MAX - MAX_STACK_DEPTH)
			return too_large("frames in all stacks", INT32_MAX - MAX_STACK_DEPTH);
		list->stored =
			(struct stack){(uint32_t)profile->words.count, (uint32_t)list->count};
		TRY_ALLOC(vec_append(&profile->words, list->items, list->count));
	}
	*stack = list->stored;
	return NULL;
}

/*
 * Two builds may inline the same frames differently. The stack that inlines sooner stands for both:
 * it is listed under more functions, and the choice does not depend on which came first.
 */
static struct error *store_best(struct memprof *profile, struct frame_list *list,
				struct stack *stack)
{
	struct frame_list other;
	if (list->stored.length > 0 && memcmp(stack, &list->stored, sizeof(*stack)) == 0)
		return NULL;
	if (stack->length != list->count || !memprof_expand(profile, *stack, &other))
		return store(profile, list, stack);
	size_t same = 0;
	while (same < list->count && list->items[same] == other.items[same])
		same++;
	bool is_better =
		same < list->count && frame_at(profile, list, same)->key.kind == FRAME_INLINED;
	return is_better ? store(profile, list, stack) : NULL;
}

static void add_use(struct heap_use *sum, struct heap_use use)
{
	*sum = (struct heap_use){saturating_add(sum->count, use.count),
				 saturating_add(sum->bytes, use.bytes),
				 saturating_add(sum->lifetime, use.lifetime),
				 saturating_add(sum->density, use.density)};
}

struct error *memprof_add_context(struct memprof *profile, struct frame_list *list,
				  struct heap_use use, enum allocator allocator)
{
	uint64_t id = memprof_full_id(profile, list);
	struct heap_context *context = map_insert(&profile->contexts, &id);
	TRY_ALLOC(context);
	add_use(&context->use, use);
	context->allocator = MAX(context->allocator, allocator);
	return store_best(profile, list, &context->stack);
}

/* A function that is inlined into itself has the context once for each time. */
static size_t copies_under(const struct memprof *profile, const struct frame_list *list,
			   uint64_t owner)
{
	size_t copies = 0;
	for (size_t i = 0, count = frames_of_call(profile, list, 0); i < count; i++)
		copies += frame_at(profile, list, i)->key.place.function == owner;
	return copies;
}

struct error *memprof_add_listed_context(struct memprof *profile, uint64_t owner, uint64_t id,
					 struct frame_list *list, struct heap_use use)
{
	struct heap_context *context = map_insert(&profile->contexts, &id);
	TRY_ALLOC(context);
	bool is_new = context->stack.length == 0;
	if (frame_at(profile, list, 0)->key.place.function != owner) {
		context->is_copy |= is_new;
		context->use = is_new ? use : context->use;
	} else if (id == profile->latest_context && profile->copies_to_come > 0) {
		profile->copies_to_come--;
	} else {
		if (context->is_copy)
			context->use = (struct heap_use){0};
		context->is_copy = false;
		add_use(&context->use, use);
		profile->latest_context = id;
		profile->copies_to_come = copies_under(profile, list, owner) - 1;
	}
	return store_best(profile, list, &context->stack);
}

struct error *memprof_add_call_site(struct memprof *profile, struct frame_list *list,
				    bool is_in_leaf, uint64_t *key)
{
	*key = 0;
	for (size_t i = 0; i < list->count; i++)
		*key = slice_key(*key, frame_at(profile, list, i)->id);
	struct call_site *site = map_insert(&profile->call_sites, key);
	TRY_ALLOC(site);
	site->is_in_leaf |= is_in_leaf || list->count == 1;
	return store_best(profile, list, &site->stack);
}

struct error *memprof_add_callee(struct memprof *profile, uint64_t site, uint64_t function)
{
	struct site_callee_key key = {site, function};
	TRY_ALLOC(map_insert(&profile->callees, &key));
	return NULL;
}

struct error *memprof_import_stack(struct memprof *into, const struct memprof *from,
				   struct stack stack, struct frame_list *list)
{
	memprof_expand(from, stack, list);
	list->stored = (struct stack){0};
	for (size_t i = 0; i < list->count; i++)
		TRY(memprof_add_frame(into, frame_at(from, list, i)->key, &list->items[i]));
	return NULL;
}

struct error *memprof_import_call_sites(struct memprof *into, const struct memprof *from)
{
	vec_each(site, &from->call_sites) {
		struct frame_list list;
		uint64_t key;
		TRY(memprof_import_stack(into, from, site->stack, &list));
		TRY(memprof_add_call_site(into, &list, site->is_in_leaf, &key));
	}
	vec_each(callee, &from->callees)
		TRY(memprof_add_callee(into, callee->key.site, callee->key.function));
	vec_each(function, &from->functions)
		TRY(memprof_set_name(into, function->key, function->name));
	into->has_more_fields |= from->has_more_fields;
	return data_accesses_merge(&into->data_accesses, &from->data_accesses);
}
