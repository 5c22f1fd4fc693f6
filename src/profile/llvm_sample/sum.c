#include "profile/llvm_sample/sum.h"

#include "profile/fold.h"

static void add(const struct summing *summing, uint64_t *sum, uint64_t count)
{
	*sum = add_counts_up_to(summing->merging, *sum, count, summing->maximum);
}

static int compare_names(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(a, b);
}

static int compare_targets(const void *left, const void *right)
{
	const struct call_target *a = left, *b = right;
	return compare_names(a->name, b->name);
}

static int compare_lines(const void *left, const void *right)
{
	const struct body_sample *a = left, *b = right;
	return COMPARE(a->location, b->location);
}

static int compare_callees(const void *left, const void *right)
{
	const struct callee *a = left, *b = right;
	return COMPARE(a->location, b->location)
		       ?: compare_names(a->samples->name, b->samples->name);
}

static int compare_vtables(const void *left, const void *right)
{
	const struct vtable_count *a = left, *b = right;
	return COMPARE(a->location, b->location) ?: compare_names(a->name, b->name);
}

static void add_target(void *summing, void *into, const void *from)
{
	add(summing, &((struct call_target *)into)->count,
	    ((const struct call_target *)from)->count);
}

static void add_vtable(void *summing, void *into, const void *from)
{
	add(summing, &((struct vtable_count *)into)->count,
	    ((const struct vtable_count *)from)->count);
}

static void order_vtables(const struct summing *summing, struct function_samples *samples)
{
	vec_fold(&samples->vtables, compare_vtables, add_vtable, (void *)summing);
}

/* Leaves the targets out of order. False without memory. */
static bool add_line(const struct summing *summing, struct body_sample *into,
		     const struct body_sample *from)
{
	add(summing, &into->count, from->count);
	return from->targets.count == 0 ||
	       vec_append(&into->targets, from->targets.items, from->targets.count);
}

static struct error *order_lines(const struct summing *summing, struct function_samples *samples)
{
	bool has_memory = true;
	if (vec_sort_if_needed(&samples->body, compare_lines)) {
		struct body_sample *last = samples->body.items;
		for (size_t i = 1; i < samples->body.count; i++) {
			struct body_sample *line = &samples->body.items[i];
			if (line->location != last->location) {
				*++last = *line;
				continue;
			}
			has_memory &= add_line(summing, last, line);
			vec_deinit(&line->targets);
		}
		samples->body.count = (size_t)(last - samples->body.items) + 1;
	}
	TRY_ALLOC(has_memory);
	vec_each(line, &samples->body)
		vec_fold(&line->targets, compare_targets, add_target, (void *)summing);
	return NULL;
}

static struct error *order_callees(const struct summing *summing, struct function_samples *samples)
{
	if (!vec_sort_if_needed(&samples->callees, compare_callees))
		return NULL;
	struct error *error = NULL;
	struct callee *last = samples->callees.items;
	for (size_t i = 1; i < samples->callees.count; i++) {
		struct callee *callee = &samples->callees.items[i];
		if (error || compare_callees(last, callee) != 0)
			*++last = *callee;
		else
			error = samples_absorb(summing, last->samples, callee->samples);
	}
	samples->callees.count = (size_t)(last - samples->callees.items) + 1;
	return error;
}

struct error *samples_put_in_order(const struct summing *summing, struct function_samples *samples)
{
	order_vtables(summing, samples);
	TRY(order_lines(summing, samples));
	return order_callees(summing, samples);
}

static struct error *move_lines(const struct summing *summing, struct function_samples *into,
				struct function_samples *from)
{
	size_t known = into->body.count, at = 0;
	vec_each(line, &from->body) {
		while (at < known && into->body.items[at].location < line->location)
			at++;
		if (at < known && into->body.items[at].location == line->location) {
			TRY_ALLOC(add_line(summing, &into->body.items[at], line));
		} else {
			TRY_ALLOC(vec_push(&into->body, *line));
			line->targets.raw = (struct vec){0};
		}
	}
	return order_lines(summing, into);
}

static struct error *move_callees(const struct summing *summing, struct function_samples *into,
				  struct function_samples *from)
{
	size_t known = into->callees.count, at = 0;
	vec_each(callee, &from->callees) {
		int order = 1;
		while (at < known &&
		       (order = compare_callees(&into->callees.items[at], callee)) < 0)
			at++;
		if (order != 0)
			TRY_ALLOC(vec_push(&into->callees, *callee));
		struct function_samples *moved = callee->samples;
		callee->samples = NULL;
		if (order == 0)
			TRY(samples_absorb(summing, into->callees.items[at].samples, moved));
	}
	return into->callees.count > known ? order_callees(summing, into) : NULL;
}

/* The version of `samples` that has this checksum, which is added if need be. */
static struct function_samples *find_version(struct function_samples *samples, uint64_t checksum)
{
	if (samples->is_placeholder) {
		samples->is_placeholder = false;
		samples->checksum = checksum;
	}
	for (; samples && samples->checksum != checksum; samples = samples->next_version) {
		if (samples->next_version)
			continue;
		samples->next_version = samples_create(samples->name);
		if (samples->next_version)
			samples->next_version->checksum = checksum;
	}
	return samples;
}

static struct error *move_version(const struct summing *summing, struct function_samples *into,
				  struct function_samples *from)
{
	if (from->is_placeholder)
		return move_callees(summing, into, from);
	struct function_samples *sum = find_version(into, from->checksum);
	TRY_ALLOC(sum);
	add(summing, &sum->total, from->total);
	add(summing, &sum->head, from->head);
	sum->attributes |= from->attributes;
	if (from->vtables.count > 0) {
		TRY_ALLOC(vec_append(&sum->vtables, from->vtables.items, from->vtables.count));
		order_vtables(summing, sum);
	}
	TRY(move_lines(summing, sum, from));
	/* Contexts belong to no one version of their caller, and stay with the first. */
	return move_callees(summing, summing->profile->has_full_contexts ? into : sum, from);
}

struct error *samples_absorb(const struct summing *summing, struct function_samples *into,
			     struct function_samples *from)
{
	struct error *error = NULL;
	for (struct function_samples *version = from; version && !error;
	     version = version->next_version)
		error = move_version(summing, into, version);
	samples_destroy(from);
	return error;
}

struct error *profile_absorb_function(const struct summing *summing,
				      struct function_samples *samples)
{
	struct named_function *entry = map_insert(&summing->profile->functions, &samples->name);
	if (!entry) {
		samples_destroy(samples);
		return error_no_memory();
	}
	if (entry->samples)
		return samples_absorb(summing, entry->samples, samples);
	entry->samples = samples;
	return NULL;
}

struct new_name {
	const char *key, *name;
};

struct renaming {
	const struct summing *summing;
	name_changer *change;
	void *argument;
	bool keeps_order;
	MAP(struct new_name) names;
};

static void renaming_deinit(struct renaming *renaming)
{
	map_deinit(&renaming->names);
}

/* False without memory. */
static bool replace_name(struct renaming *renaming, const char **name)
{
	struct new_name *entry = map_insert(&renaming->names, name);
	if (entry && !entry->name)
		entry->name =
			renaming->change(renaming->summing->profile, *name, renaming->argument);
	if (!entry || !entry->name)
		return false;
	*name = entry->name;
	return true;
}

static struct error *rename_samples(struct renaming *renaming, struct function_samples *samples)
{
	for (; samples; samples = samples->next_version) {
		TRY_ALLOC(replace_name(renaming, &samples->name));
		vec_each(line, &samples->body)
			vec_each(target, &line->targets)
				TRY_ALLOC(replace_name(renaming, &target->name));
		vec_each(vtable, &samples->vtables)
			TRY_ALLOC(replace_name(renaming, &vtable->name));
		vec_each(callee, &samples->callees)
			TRY(rename_samples(renaming, callee->samples));
		if (!renaming->keeps_order)
			TRY(samples_put_in_order(renaming->summing, samples));
	}
	return NULL;
}

/* Leaves NULL in the place of each function that it has moved. */
static struct error *move_functions(struct renaming *renaming, struct sample_profile *from)
{
	vec_each(function, &from->functions) {
		TRY(rename_samples(renaming, function->samples));
		struct function_samples *moved = function->samples;
		function->samples = NULL;
		TRY(profile_absorb_function(renaming->summing, moved));
	}
	return NULL;
}

struct error *profile_rename(const struct summing *summing, name_changer *change, void *argument)
{
	SCOPED(renaming_deinit)
	struct renaming renaming = {.summing = summing, .change = change, .argument = argument};
	SCOPED(sample_profile_deinit) struct sample_profile old = {0};
	old.functions.map = summing->profile->functions.map;
	summing->profile->functions.map = (struct map){0};
	return move_functions(&renaming, &old);
}

static const char *same_name(struct sample_profile *profile, const char *name, UNUSED void *unused)
{
	return intern(&profile->names, name);
}

/* Repeats are dropped at once, so that memory does not grow with the number of inputs. */
static struct error *add_symbols(struct sample_profile *into, const struct sample_profile *from)
{
	if (from->symbol_list.count == 0)
		return NULL;
	SCOPED(map_deinit) MAP(struct new_name) listed = {0};
	vec_each(symbol, &into->symbol_list)
		TRY_ALLOC(map_insert(&listed, symbol));
	vec_each(symbol, &from->symbol_list) {
		const char *name = intern(&into->names, *symbol);
		TRY_ALLOC(name && (map_find(&listed, &name) || vec_push(&into->symbol_list, name)));
	}
	return NULL;
}

struct error *profile_absorb(const struct summing *summing, struct sample_profile *from)
{
	SCOPED(renaming_deinit)
	struct renaming renaming = {.summing = summing, .change = same_name, .keeps_order = true};
	TRY(move_functions(&renaming, from));
	return add_symbols(summing->profile, from);
}

static void scale(const struct summing *summing, uint64_t *count, struct weight weight)
{
	*count = weigh(summing->merging, *count, weight, summing->maximum);
}

static void scale_samples(const struct summing *summing, struct function_samples *samples,
			  struct weight weight)
{
	for (; samples; samples = samples->next_version) {
		scale(summing, &samples->total, weight);
		scale(summing, &samples->head, weight);
		vec_each(line, &samples->body) {
			scale(summing, &line->count, weight);
			vec_each(target, &line->targets)
				scale(summing, &target->count, weight);
		}
		vec_each(vtable, &samples->vtables)
			scale(summing, &vtable->count, weight);
		vec_each(callee, &samples->callees)
			scale_samples(summing, callee->samples, weight);
	}
}

void profile_scale(const struct summing *summing, struct weight weight)
{
	vec_each(function, &summing->profile->functions)
		scale_samples(summing, function->samples, weight);
}
