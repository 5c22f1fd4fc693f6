#include "analysis/census.h"

struct counted_function {
	struct {
		const char *name;
		uint64_t hash;
	} key;
};

struct census {
	struct string_pool names;
	MAP(struct counted_function) functions;
	uint64_t total;
};

static void census_deinit(struct census *census)
{
	string_pool_deinit(&census->names);
	map_deinit(&census->functions);
}

static struct error *count_function(void *self, const struct function_view *view,
				    bool *wants_details)
{
	struct census *census = self;
	struct counted_function function = {{intern(&census->names, view->name), view->hash}};
	*wants_details = false;
	TRY_ALLOC(function.key.name && map_insert(&census->functions, &function.key));
	return NULL;
}

static struct error *note_site(void *self, const struct site *site)
{
	if (site->kind == SITE_COUNT)
		add_to(&((struct census *)self)->total, site->count);
	return NULL;
}

struct error *take_census(const struct profile *profile, size_t *functions, uint64_t *total)
{
	if (profile->kind->take_census) {
		profile->kind->take_census(profile->model, functions, total);
		return NULL;
	}
	SCOPED(census_deinit) struct census census = {0};
	TRY(profile->kind->visit(profile->model,
				 &(struct site_visitor){&census, count_function, note_site}));
	*functions = census.functions.count;
	*total = census.total;
	return NULL;
}
