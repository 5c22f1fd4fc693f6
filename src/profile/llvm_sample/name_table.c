#include "profile/llvm_sample/name_table.h"

#include "base/workers.h"

static struct error *add_names(struct name_table *table, const struct function_samples *samples,
			       bool with_vtables)
{
	TRY_ALLOC(map_insert(&table->numbers, &samples->name));
	vec_each(line, &samples->body)
		vec_each(target, &line->targets)
			TRY_ALLOC(map_insert(&table->numbers, &target->name));
	if (with_vtables)
		vec_each(vtable, &samples->vtables)
			TRY_ALLOC(map_insert(&table->numbers, &vtable->name));
	vec_each(callee, &samples->callees)
		TRY(add_names(table, callee->samples, with_vtables));
	return NULL;
}

struct name_search {
	bool with_vtables;
	VEC(struct name_table) tables; /* for each worker */
};

static void name_search_deinit(struct name_search *search)
{
	vec_each(table, &search->tables)
		name_table_deinit(table);
	vec_deinit(&search->tables);
}

static struct error *add_function(void *self, size_t worker, struct function_samples *samples)
{
	const struct name_search *search = self;
	return add_names(&search->tables.items[worker], samples, search->with_vtables);
}

struct error *name_table_add_profile(struct name_table *table, const struct sample_profile *profile)
{
	SCOPED(name_search_deinit)
	struct name_search search = {.with_vtables = profile->has_vtables};
	TRY_ALLOC(vec_reset(&search.tables, workers_available()));
	TRY(profile_visit(profile, add_function, &search));
	vec_each(own, &search.tables)
		vec_each(entry, &own->numbers)
			TRY_ALLOC(map_insert(&table->numbers, &entry->key));
	return NULL;
}

struct error *name_table_number(struct name_table *table)
{
	vec_each(entry, &table->numbers)
		TRY_ALLOC(vec_push(&table->sorted, entry->key));
	vec_sort(&table->sorted, compare_text_pointers);
	vec_each(name, &table->sorted)
		map_find(&table->numbers, name)->number = (uint32_t)(name - table->sorted.items);
	return NULL;
}

void name_table_deinit(struct name_table *table)
{
	map_deinit(&table->numbers);
	vec_deinit(&table->sorted);
}
