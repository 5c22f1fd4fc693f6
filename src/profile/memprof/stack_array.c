/*
 * A stack is its length and then its frames, leaf first, up to where it has the same callers as a
 * later stack: there it jumps into that one. So the array is made from its end, in order from the
 * root.
 */
#include "profile/memprof/stack_array.h"

struct ranked_frame {
	uint64_t function, address, kind;
	size_t index;
};

struct path {
	const uint32_t *frames; /* root first */
	uint32_t length, number;
};

struct builder {
	const struct memprof *profile;
	VEC(uint32_t) ranks; /* of each frame; at first, whether any stack has it */
	VEC(uint32_t) frames;
	VEC(struct path) paths;
};

static void builder_deinit(struct builder *builder)
{
	vec_deinit(&builder->ranks);
	vec_deinit(&builder->frames);
	vec_deinit(&builder->paths);
}

static struct stack stack_numbered(const struct memprof *profile, size_t number)
{
	size_t contexts = profile->contexts.count;
	return number < contexts ? profile->contexts.items[number].stack
				 : profile->call_sites.items[number - contexts].stack;
}

static struct error *list_paths(struct builder *builder)
{
	const struct memprof *profile = builder->profile;
	size_t count = profile->contexts.count + profile->call_sites.count, total = 0;
	for (size_t i = 0; i < count; i++)
		total += stack_numbered(profile, i).length;
	if (total + 2 * count > INT32_MAX)
		return error_fix(
			error_new(FINDING_LIMIT, "the stacks have more than 2^31 frames in all"),
			MEMPROF_SIZE_REMEDY);
	TRY_ALLOC(vec_reserve(&builder->frames, total) && vec_reset(&builder->paths, count) &&
		  vec_reset(&builder->ranks, profile->frames.count));
	for (size_t i = 0; i < count; i++) {
		struct frame_list list;
		memprof_expand(profile, stack_numbered(profile, i), &list);
		builder->paths.items[i] =
			(struct path){builder->frames.items + builder->frames.count,
				      (uint32_t)list.count, (uint32_t)i};
		while (list.count > 0) {
			uint32_t frame = list.items[--list.count];
			builder->frames.items[builder->frames.count++] = frame;
			builder->ranks.items[frame] = 1;
		}
	}
	return NULL;
}

static struct error *renumber_frames(struct builder *builder, struct stack_array *array)
{
	SCOPED(vec_deinit) VEC(struct ranked_frame) used = {0};
	for (size_t i = 0; i < builder->ranks.count; i++) {
		struct frame_key key = builder->profile->frames.items[i].key;
		if (builder->ranks.items[i])
			TRY_ALLOC(vec_push(&used,
					   (struct ranked_frame){key.place.function,
								 key.place.address, key.kind, i}));
	}
	TRY_ALLOC(vec_sort_by(&used, kind) && vec_sort_by(&used, address) &&
		  vec_sort_by(&used, function));
	vec_each(frame, &used) {
		builder->ranks.items[frame->index] = (uint32_t)array->frames.count;
		TRY_ALLOC(
			vec_push(&array->frames, builder->profile->frames.items[frame->index].key));
	}
	vec_each(frame, &builder->frames)
		*frame = builder->ranks.items[*frame];
	return NULL;
}

static size_t shared_callers(const struct path *a, const struct path *b)
{
	size_t shared = 0;
	while (shared < MIN(a->length, b->length) && a->frames[shared] == b->frames[shared])
		shared++;
	return shared;
}

static int compare_paths(const void *left, const void *right)
{
	const struct path *a = left, *b = right;
	size_t shared = shared_callers(a, b);
	return shared < MIN(a->length, b->length) ? COMPARE(a->frames[shared], b->frames[shared])
						  : COMPARE(a->length, b->length);
}

static struct error *lay_out_backwards(const struct builder *builder, struct stack_array *array)
{
	uint32_t places[MAX_STACK_DEPTH]; /* of the previous path's frames */
	vec_each(path, &builder->paths) {
		size_t shared = path == builder->paths.items ? 0 : shared_callers(path, path - 1);
		TRY_ALLOC(vec_reserve(&array->words, path->length - shared + 2));
		uint32_t *words = array->words.items, count = (uint32_t)array->words.count;
		if (shared == path->length) {
			/* A call site can have the very frames of a context. */
			array->places.items[path->number] = array->places.items[path[-1].number];
			continue;
		}
		if (shared > 0) {
			words[count] = places[shared - 1] - count;
			count++;
		}
		for (size_t i = shared; i < path->length; i++) {
			places[i] = count;
			words[count++] = path->frames[i];
		}
		array->places.items[path->number] = count;
		words[count] = path->length;
		array->words.count = count + 1;
	}
	return NULL;
}

struct error *stack_array_build(struct stack_array *array, const struct memprof *profile)
{
	SCOPED(builder_deinit) struct builder builder = {.profile = profile};
	TRY(list_paths(&builder));
	TRY(renumber_frames(&builder, array));
	vec_sort(&builder.paths, compare_paths);
	TRY_ALLOC(vec_reset(&array->places, builder.paths.count));
	TRY(lay_out_backwards(&builder, array));

	size_t count = array->words.count;
	for (size_t i = 0; i < count / 2; i++) {
		uint32_t word = array->words.items[i];
		array->words.items[i] = array->words.items[count - 1 - i];
		array->words.items[count - 1 - i] = word;
	}
	vec_each(place, &array->places)
		*place = (uint32_t)count - 1 - *place;
	return NULL;
}

void stack_array_deinit(struct stack_array *array)
{
	vec_deinit(&array->frames);
	vec_deinit(&array->words);
	vec_deinit(&array->places);
}
