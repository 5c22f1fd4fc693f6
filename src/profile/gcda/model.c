#include "profile/gcda/model.h"

#include "profile/fold.h"

const struct gcda_counter_info gcda_counter_info[] = {
	[GCDA_ARCS] = {"arc", GCDA_SUM},
	[GCDA_INTERVAL] = {"interval", GCDA_SUM},
	[GCDA_POWER_OF_TWO] = {"power of two", GCDA_SUM},
	[GCDA_TOP_VALUES] = {"top values", GCDA_TOP},
	[GCDA_INDIRECT_CALLS] = {"indirect call", GCDA_TOP},
	[GCDA_AVERAGE] = {"average", GCDA_SUM},
	[GCDA_BITS] = {"ior", GCDA_UNION},
	[GCDA_FIRST_RUN] = {"time profile", GCDA_EARLIEST},
	[GCDA_CONDITIONS] = {"conditions", GCDA_UNION},
	[GCDA_PATHS] = {"paths", GCDA_UNION},
};

void gcda_function_deinit(struct gcda_function *function)
{
	free(function->counters);
	function->counters = NULL;
	vec_deinit(&function->values);
}

void gcda_object_deinit(struct gcda_object *object)
{
	vec_each(function, &object->functions)
		gcda_function_deinit(function);
	vec_deinit(&object->functions);
	gcda_programs_deinit(&object->programs);
}

void gcda_deinit(void *model)
{
	struct gcda_profile *profile = model;
	vec_each(object, &profile->objects)
		gcda_object_deinit(object);
	map_deinit(&profile->objects);
	string_pool_deinit(&profile->paths);
}

int gcda_compare_functions(const void *a, const void *b)
{
	const struct gcda_function *x = a, *y = b;
	int order = COMPARE(x->identity.ident, y->identity.ident);
	order = order ?: COMPARE(gcov_hash(&x->identity), gcov_hash(&y->identity));
	return order ?: memcmp(&x->shape, &y->shape, sizeof(x->shape));
}

static int compare_ident(const void *ident, const void *function)
{
	return COMPARE(*(const uint32_t *)ident,
		       ((const struct gcda_function *)function)->identity.ident);
}

const struct gcda_function *gcda_find_function(const struct gcda_object *object, uint32_t ident)
{
	if (object->functions.count == 0)
		return NULL;
	return bsearch(&ident, object->functions.items, object->functions.count,
		       sizeof(struct gcda_function), compare_ident);
}

static int compare_values(const void *a, const void *b)
{
	const struct gcda_value *x = a, *y = b;
	return COMPARE(x->counter, y->counter) ?: COMPARE(x->value, y->value);
}

static void add_value(void *merging, void *into, const void *from)
{
	struct gcda_value *sum = into;
	const struct gcda_value *value = from;
	sum->count = add_counts_up_to(merging, sum->count, value->count, GCDA_MAX_COUNT);
}

void gcda_fold_values(struct gcda_function *function, struct merging *merging)
{
	vec_fold(&function->values, compare_values, add_value, merging);
}

struct error *gcda_add_values(struct gcda_function *into, const struct gcda_function *from,
			      struct merging *merging)
{
	TRY_ALLOC(vec_fold_for_room(&into->values, from->values.count, compare_values, add_value,
				    merging) &&
		  vec_append(&into->values, from->values.items, from->values.count));
	return NULL;
}
