#include "analysis/weights.h"

#include "base/symbol_names.h"

/* Where the sites of the current function go in one of the three views. */
struct current_function {
	uint64_t key;
	size_t index;
};

struct walk {
	struct weights *weights;
	struct string_pool *names;
	bool wants_stable_names;
	struct current_function exact, stable, bare;
	double values; /* the total of those that are compared */
	VEC(char) symbol, stable_symbol;
};

static void walk_deinit(struct walk *walk)
{
	vec_deinit(&walk->symbol);
	vec_deinit(&walk->stable_symbol);
}

static struct error *enter(struct walk *walk, struct placed_weights *view, const char *name,
			   uint64_t hash, struct current_function *current)
{
	struct function_weight wanted = {.key = {intern(walk->names, name), hash}};
	TRY_ALLOC(wanted.key.name);
	struct function_weight *function = map_insert(&view->functions, &wanted.key);
	TRY_ALLOC(function);
	function->label = wanted.key.name;
	function->stable_name = site_key_name(0, name);
	*current = (struct current_function){site_key(hash_bytes(name, strlen(name)), hash),
					     (size_t)(function - view->functions.items)};
	return NULL;
}

/* A plain word may be the function's own name, as in Go's main.cleanup or cache.warm. */
static size_t length_without_sure_suffixes(const char *symbol)
{
	size_t length = length_without(symbol, ANY_SUFFIX);
	const char *suffixes = symbol + length;
	bool is_sure = is_mangled(symbol) || strpbrk(suffixes, "0123456789") ||
		       has_suffix(suffixes, SUFFIX_EARLY | SUFFIX_LTO);
	return is_sure ? length : strlen(symbol);
}

/* Some kinds count a clone or a part under its own symbol, and others under its function. */
static struct error *enter_by_symbol(struct walk *walk, const char *symbol)
{
	size_t length = length_without_sure_suffixes(symbol);
	TRY_ALLOC(vec_reserve(&walk->symbol, length + 1) &&
		  vec_reserve(&walk->stable_symbol, length + 1));
	char *whole = walk->symbol.items;
	*(char *)mempcpy(whole, symbol, length) = '\0';
	use_base_variant(whole, "145");
	stable_name(whole, walk->stable_symbol.items);
	struct placed_weights *view = &walk->weights->by_function;
	TRY(enter(walk, view, walk->stable_symbol.items, 0, &walk->bare));

	/* A Rust symbol cannot be demangled without its hash. */
	struct function_weight *function = &view->functions.items[walk->bare.index];
	if (is_mangled(whole) && strcmp(whole, function->key.name) != 0)
		TRY_ALLOC(function->label = intern(walk->names, whole));
	return NULL;
}

static struct error *start_function(void *self, const struct function_view *view,
				    bool *wants_details)
{
	struct walk *walk = self;
	struct placed_weights *by_site = &walk->weights->by_site;
	*wants_details = false;
	TRY(enter(walk, by_site, view->name, view->hash, &walk->exact));
	if (view->label) {
		const char *label = intern(walk->names, view->label);
		TRY_ALLOC(label);
		by_site->functions.items[walk->exact.index].label = label;
	}
	walk->stable.key =
		site_key(by_site->functions.items[walk->exact.index].stable_name, view->hash);
	return enter_by_symbol(walk, view->symbol ? view->symbol : view->name);
}

static bool push_site(site_vec *sites, struct current_function function, uint64_t key, double count)
{
	return vec_push(sites,
			(struct site_weight){site_key(function.key, key), count, function.index});
}

static struct error *add_site(void *self, const struct site *site)
{
	struct walk *walk = self;
	struct weights *weights = walk->weights;
	bool is_compared = site->kind == SITE_COUNT ||
			   (site->kind == SITE_VALUE && weights->kind->compares_values);
	if (!is_compared || site->count == 0)
		return NULL;
	double count = (double)site->count;
	if (site->kind == SITE_COUNT) {
		sampling_add(&weights->sampling, site->count);
		weights->by_function.functions.items[walk->bare.index].share += count;
	} else {
		walk->values += count;
	}
	weights->by_site.functions.items[walk->exact.index].share += count;
	TRY_ALLOC(push_site(&weights->by_site.sites, walk->exact, site->key, count));
	if (walk->wants_stable_names)
		TRY_ALLOC(push_site(&weights->by_stable_name, walk->stable, site->key, count));
	return NULL;
}

/* Adds up the repeated sites, and turns counts into shares. */
static struct error *settle_sites(site_vec *sites, double total)
{
	TRY_ALLOC(vec_sort_by(sites, key));
	size_t kept = 0;
	vec_each(site, sites) {
		if (kept > 0 && sites->items[kept - 1].key == site->key)
			sites->items[kept - 1].share += site->share;
		else
			sites->items[kept++] = *site;
	}
	sites->count = kept;
	vec_each(site, sites)
		site->share = 100 * (site->share / total);
	return NULL;
}

static struct error *settle(struct placed_weights *view, double total)
{
	vec_each(function, &view->functions)
		function->share = 100 * (function->share / total);
	return settle_sites(&view->sites, total);
}

/* Any other suffix is taken for one if the profile has the function without it too. */
static void join_parts(struct placed_weights *view, struct string_pool *names)
{
	vec_each(part, &view->functions) {
		size_t length = length_without(part->key.name, ANY_SUFFIX);
		if (!part->key.name[length])
			continue;
		struct function_weight wanted = {
			.key.name = string_pool_find(names, part->key.name, length)};
		struct function_weight *whole = map_find(&view->functions, &wanted.key);
		if (whole) {
			whole->share += part->share;
			part->share = 0;
		}
	}
}

static struct error *make_functions_sites(struct placed_weights *view)
{
	vec_each(function, &view->functions) {
		struct current_function whole = {function->stable_name,
						 (size_t)(function - view->functions.items)};
		if (function->share > 0)
			TRY_ALLOC(push_site(&view->sites, whole, 0, function->share));
	}
	return NULL;
}

struct error *weights_read(struct weights *weights, const char *path, struct weighing how,
			   struct warnings *warnings)
{
	SCOPED(profile_close) struct profile profile = {0};
	TRY(profile_open(&profile, path, warnings));
	TRY(error_at(apply_binary(&profile, how.binary, false, warnings), "%s", path));
	if (how.wants_hashed_names)
		TRY(profile.kind->hash_names(profile.model));
	struct profile_facts facts = {0};
	profile.kind->describe(profile.model, &facts);
	writer_deinit(&facts.details);
	weights->kind = profile.kind;
	weights->sampling = (struct sampling){.method = find_sampling_method(&profile, &facts)};
	weights->has_hashed_names = facts.has_hashed_names;
	weights->site_scheme = facts.site_scheme ? facts.site_scheme : "";

	SCOPED(walk_deinit)
	struct walk walk = {.weights = weights,
			    .names = how.names,
			    .wants_stable_names = how.wants_stable_names};
	TRY(profile.kind->visit(profile.model,
				&(struct site_visitor){&walk, start_function, add_site}));
	if (how.wants_stable_names && profile.kind == &iprof_kind) {
		weights->iprof = profile;
		profile = (struct profile){0};
	}
	profile_close(&profile);
	double total = weights->sampling.total;
	if (total == 0)
		return error_fix(error_new(FINDING_EMPTY_PROFILE, "%s: nothing ran in it", path),
				 "check that the profiled program ran, and ended normally");
	join_parts(&weights->by_function, how.names);
	TRY(make_functions_sites(&weights->by_function));
	TRY(settle(&weights->by_function, total));
	TRY(settle(&weights->by_site, total + walk.values));
	return settle_sites(&weights->by_stable_name, total + walk.values);
}

void weights_deinit(struct weights *weights)
{
	map_deinit(&weights->by_site.functions);
	vec_deinit(&weights->by_site.sites);
	map_deinit(&weights->by_function.functions);
	vec_deinit(&weights->by_function.sites);
	vec_deinit(&weights->by_stable_name);
	profile_close(&weights->iprof);
}
