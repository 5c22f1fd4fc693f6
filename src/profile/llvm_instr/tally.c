#include "profile/llvm_instr/tally.h"

#include "profile/llvm_instr/merge.h"

enum { FUNCTIONS_PER_LOCK = 64 };

static struct tallied_function *follow(struct instr_adder *adder, struct tallied_function *next)
{
	if (adder->last && !adder->last->follower)
		adder->last->follower = next;
	return adder->last = next;
}

struct tallied_function *instr_tally_look_up(struct instr_adder *adder,
					     const struct instr_shape *shape)
{
	const char *key =
		string_pool_find(&adder->tally->shapes, (const char *)shape, sizeof(*shape));
	struct tallied_function *function = key ? string_header(key)->value : NULL;
	return function ? follow(adder, function) : NULL;
}

/* NULL without memory. */
static struct tallied_function *insert(struct instr_tally *tally, const struct instr_shape *shape,
				       const char *text)
{
	const char *key = intern_bytes(&tally->shapes, (const char *)shape, sizeof(*shape));
	if (!key)
		return NULL;
	struct string_header *header = string_header(key);
	if (header->value)
		return header->value;
	const struct instr_name *name =
		instr_add_name(&tally->kept, shape->name_md5, text, strlen(text));
	size_t size = shape->counter_count * sizeof(uint64_t) + shape->bitmap_size;
	struct tallied_function *function = arena_new(&tally->functions, struct tallied_function);
	uint64_t *counters = arena_alloc(&tally->kept.arena, size);
	if (!name || !function || !counters)
		return NULL;
	function->sum = (struct instr_function){
		.key = *shape,
		.name = name->text,
		.counters = counters,
		.bitmap = shape->bitmap_size ? (uint8_t *)(counters + shape->counter_count) : NULL};
	function->name_length = strlen(name->text);
	function->lock = &tally->locks[header->number / FUNCTIONS_PER_LOCK % TALLY_SHARDS].mutex;
	header->value = function;
	return function;
}

struct error *instr_tally_insert(struct instr_adder *adder, const struct instr_shape *shape,
				 const char *name)
{
	pthread_mutex_lock(&adder->tally->lock);
	struct tallied_function *function = insert(adder->tally, shape, name);
	pthread_mutex_unlock(&adder->tally->lock);
	TRY_ALLOC(function);
	follow(adder, function);
	return NULL;
}

void instr_adder_unlock(struct instr_adder *adder)
{
	if (adder->held)
		pthread_mutex_unlock(adder->held);
	adder->held = NULL;
}

static void hold(struct instr_adder *adder, const struct tallied_function *function)
{
	if (adder->held == function->lock)
		return;
	instr_adder_unlock(adder);
	adder->held = function->lock;
	pthread_mutex_lock(adder->held);
}

struct error *instr_tally_add(struct instr_adder *adder, struct tallied_function *function,
			      struct instr_function *record)
{
	const struct addition *addition = adder->addition;
	if (addition->weight.numerator != addition->weight.denominator)
		instr_scale_function(record, addition->merging, addition->weight);
	hold(adder, function);
	return instr_add_to_function(&function->sum, record, addition->merging);
}

struct error *instr_tally_add_values(struct instr_adder *adder, struct tallied_function *function,
				     instr_values *values)
{
	const struct addition *addition = adder->addition;
	if (values->count == 0)
		return NULL;
	vec_each(value, values)
		value->count =
			weigh(addition->merging, value->count, addition->weight, INSTR_MAX_COUNT);
	hold(adder, function);
	return instr_add_values(&function->sum, values, addition->merging);
}

struct error *instr_tally_add_names(struct instr_tally *tally, const struct instr_profile *profile,
				    size_t first)
{
	pthread_mutex_lock(&tally->lock);
	struct error *error = instr_merge_names(&tally->kept, profile, first);
	pthread_mutex_unlock(&tally->lock);
	return error;
}

const char *instr_tally_name_of(struct instr_tally *tally, uint64_t md5)
{
	pthread_mutex_lock(&tally->lock);
	const char *name = instr_name_of(&tally->kept, md5);
	pthread_mutex_unlock(&tally->lock);
	return name;
}

struct error *instr_tally_collect(void *self, void *model, struct merging *merging)
{
	struct instr_tally *tally = self;
	struct instr_profile *sum = model, *kept = &tally->kept;
	TRY_ALLOC(vec_reserve(&kept->functions, tally->shapes.strings.count));
	vec_each(shape, &tally->shapes.strings) {
		struct tallied_function *tallied = string_header(shape->text)->value;
		struct instr_function *function = map_insert(&kept->functions, &tallied->sum.key);
		TRY_ALLOC(function);
		*function = tallied->sum;
		tallied->sum.values = (instr_values){0};
	}
	TRY(instr_add_profile(kept, sum, merging));
	instr_profile_deinit(sum);
	*sum = *kept;
	*kept = (struct instr_profile){0};
	return NULL;
}

void instr_tally_deinit(void *self)
{
	struct instr_tally *tally = self;
	vec_each(shape, &tally->shapes.strings) {
		struct tallied_function *function = string_header(shape->text)->value;
		if (function)
			vec_deinit(&function->sum.values);
	}
	string_pool_deinit(&tally->shapes);
	string_pool_deinit(&tally->fingerprints);
	arena_deinit(&tally->functions);
	instr_profile_deinit(&tally->kept);
}
