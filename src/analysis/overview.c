#include "analysis/overview.h"

#include "profile/memprof/profile.h"
#include "profile/pprof/profile.h"
#include "profile/reading.h"

struct walk {
	struct overview *overview;
	struct function_total *function;
	bool wants_histogram;
	histogram counts;
};

static struct error *start_function(void *self, const struct function_view *view,
				    bool *wants_details)
{
	struct walk *walk = self;
	*wants_details = false;
	struct function_total wanted = {
		.key = {intern(&walk->overview->names, view->name), view->hash}};
	TRY_ALLOC(wanted.key.name);
	struct function_total *function = map_insert(&walk->overview->functions, &wanted.key);
	TRY_ALLOC(function);
	function->label =
		view->label ? intern(&walk->overview->names, view->label) : wanted.key.name;
	TRY_ALLOC(function->label);
	if (view->has_entry_count) {
		function->has_entry_count = true;
		add_to(&function->entry_count, view->entry_count);
	}
	walk->function = function;
	return NULL;
}

static struct error *add_site(void *self, const struct site *site)
{
	struct walk *walk = self;
	if (site->kind != SITE_COUNT)
		return NULL;
	add_to(&walk->function->count, site->count);
	return walk->wants_histogram ? histogram_add(&walk->counts, site->count) : NULL;
}

static int compare_heat(const void *left, const void *right)
{
	const struct function_total *a = left, *b = right;
	int order = COMPARE(b->count, a->count) ?: strcmp(a->key.name, b->key.name);
	return order ?: COMPARE(a->key.hash, b->key.hash);
}

static void walk_deinit(struct walk *walk)
{
	map_deinit(&walk->counts);
}

struct error *overview_make(struct overview *overview, const struct profile *profile)
{
	const struct profile_kind *kind = profile->kind;
	kind->describe(profile->model, &overview->facts);
	TRY_ALLOC(!overview->facts.details.failure);

	SCOPED(walk_deinit) struct walk walk = {overview, .wants_histogram = !kind->summarise};
	TRY(kind->visit(profile->model, &(struct site_visitor){&walk, start_function, add_site}));
	vec_sort(&overview->functions, compare_heat);
	vec_each(function, &overview->functions) {
		add_to(&overview->total, function->count);
		overview->functions_run += function->count > 0;
	}
	return kind->summarise ? kind->summarise(profile->model, &overview->summary)
			       : summarise(&walk.counts, &overview->summary);
}

struct error *huge_count_finding(const struct overview *overview, const struct profile *profile)
{
	/* A fleet's nanoseconds and bytes can be that many. */
	if (overview->summary.max_count <= MAX_POSSIBLE_COUNT || profile->kind == &pprof_kind ||
	    profile->kind == &memprof_kind)
		return NULL;
	return error_fix(error_new(FINDING_HUGE_COUNTS,
				   "there is a count of %" PRIu64
				   ", which no run can reach: beside it, all code looks cold",
				   overview->summary.max_count),
			 "make the profile again without the run that has it, which `pgokit show` "
			 "finds; or give smaller weights");
}

void overview_deinit(struct overview *overview)
{
	writer_deinit(&overview->facts.details);
	map_deinit(&overview->functions);
	string_pool_deinit(&overview->names);
}
