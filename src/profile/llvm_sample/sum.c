#include "profile/llvm_sample/sum.h"

#include "profile/fold.h"
#include "profile/llvm_sample/entries.h"

static void add(const struct summing *summing, uint64_t *sum, uint64_t count)
{
	*sum = add_counts_up_to(summing->merging, *sum, count, summing->maximum);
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
	if (vec_sort_if_needed(&samples->body, compare_sample_lines)) {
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
		vec_fold(&line->targets, compare_target_names, add_target, (void *)summing);
	return NULL;
}

static struct error *order_callees(const struct summing *summing, struct function_samples *samples)
{
	if (!vec_sort_if_needed(&samples->callees, compare_sample_callees))
		return NULL;
	struct error *error = NULL;
	struct callee *last = samples->callees.items;
	for (size_t i = 1; i < samples->callees.count; i++) {
		struct callee *callee = &samples->callees.items[i];
		if (error || compare_sample_callees(last, callee) != 0)
			*++last = *callee;
		else
			error = samples_absorb(summing, last->samples, callee->samples);
	}
	samples->callees.count = (size_t)(last - samples->callees.items) + 1;
	return error;
}

struct error *samples_put_in_order(const struct summing *summing, struct function_samples *samples)
{
	vec_fold(&samples->vtables, compare_sample_vtables, add_vtable, (void *)summing);
	TRY(order_lines(summing, samples));
	return order_callees(summing, samples);
}

struct absorbing {
	const struct summing *summing;
	bool keeps_order;
};

static struct error *absorb(struct absorbing how, struct function_samples *into,
			    struct function_samples *from);

static struct error *add_entries(const struct summing *summing, struct function_samples *into,
				 const struct function_samples *from)
{
	size_t next = 0;
	vec_each(line, &from->body) {
		struct body_sample *sum = samples_line(into, line->location, &next);
		TRY_ALLOC(sum);
		add(summing, &sum->count, line->count);
		vec_each(target, &line->targets) {
			struct call_target *calls = samples_target(into, sum, target->name);
			TRY_ALLOC(calls);
			add(summing, &calls->count, target->count);
		}
	}
	vec_each(vtable, &from->vtables) {
		struct vtable_count *sum = samples_vtable(into, vtable->location, vtable->name);
		TRY_ALLOC(sum);
		add(summing, &sum->count, vtable->count);
	}
	return NULL;
}

static struct error *move_callee(struct absorbing how, struct function_samples *caller,
				 struct callee callee, size_t *at)
{
	if (samples_seek_callee(caller, callee.location, callee.samples->name, at))
		return absorb(how, caller->callees.items[(*at)++].samples, callee.samples);
	TRY_ALLOC(samples_insert_callee(caller, *at, callee.location, callee.samples));
	return NULL;
}

static struct error *move_callees(struct absorbing how, struct function_samples *into,
				  struct function_samples *from)
{
	size_t at = 0;
	vec_each(callee, &from->callees) {
		struct callee moved = *callee;
		callee->samples = NULL;
		TRY(move_callee(how, into, moved, &at));
	}
	return NULL;
}

static struct error *move_version(struct absorbing how, struct function_samples *into,
				  struct function_samples *from)
{
	if (from->is_placeholder)
		return move_callees(how, into, from);
	const struct summing *summing = how.summing;
	struct function_samples *sum = samples_version(into, from->checksum);
	TRY_ALLOC(sum);
	add(summing, &sum->total, from->total);
	add(summing, &sum->head, from->head);
	sum->attributes |= from->attributes;
	TRY(add_entries(summing, sum, from));
	/* Contexts belong to no one version of their caller, and stay with the first. */
	TRY(move_callees(how, summing->profile->has_full_contexts ? into : sum, from));
	if (how.keeps_order && sum != into)
		samples_close_index(sum);
	return NULL;
}

static struct error *absorb(struct absorbing how, struct function_samples *into,
			    struct function_samples *from)
{
	struct error *error = NULL;
	for (struct function_samples *version = from; version && !error;
	     version = version->next_version)
		error = move_version(how, into, version);
	samples_destroy(from);
	if (how.keeps_order && !error)
		samples_close_index(into);
	return error;
}

struct error *samples_absorb(const struct summing *summing, struct function_samples *into,
			     struct function_samples *from)
{
	return absorb((struct absorbing){summing, .keeps_order = true}, into, from);
}

struct error *samples_absorb_lazily(const struct summing *summing, struct function_samples *into,
				    struct function_samples *from)
{
	return absorb((struct absorbing){summing, .keeps_order = false}, into, from);
}

struct error *samples_absorb_callee_lazily(const struct summing *summing,
					   struct function_samples *caller, struct callee callee)
{
	size_t at = caller->callees.count;
	return move_callee((struct absorbing){summing, .keeps_order = false}, caller, callee, &at);
}

static struct error *absorb_function(struct absorbing how, struct function_samples *samples)
{
	struct named_function *entry = map_insert(&how.summing->profile->functions, &samples->name);
	if (!entry) {
		samples_destroy(samples);
		return error_no_memory();
	}
	if (entry->samples)
		return absorb(how, entry->samples, samples);
	entry->samples = samples;
	return NULL;
}

struct error *profile_absorb_function(const struct summing *summing,
				      struct function_samples *samples)
{
	return absorb_function((struct absorbing){summing, .keeps_order = true}, samples);
}

struct new_name {
	const char *key, *name;
};

struct renaming {
	const struct summing *summing;
	name_changer *change;
	void *argument;
	bool keeps_order; /* of the names */
	bool is_lazy;	  /* see samples_absorb_lazily */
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
		TRY(absorb_function((struct absorbing){renaming->summing, !renaming->is_lazy},
				    moved));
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

static struct error *absorb_profile(const struct summing *summing, struct sample_profile *from,
				    bool is_lazy)
{
	SCOPED(renaming_deinit)
	struct renaming renaming = {
		.summing = summing, .change = same_name, .keeps_order = true, .is_lazy = is_lazy};
	TRY(move_functions(&renaming, from));
	vec_each(symbol, &from->symbol_list)
		TRY(profile_list_symbol(summing->profile, *symbol, strlen(*symbol)));
	return NULL;
}

struct error *profile_absorb(const struct summing *summing, struct sample_profile *from)
{
	return absorb_profile(summing, from, false);
}

struct error *profile_absorb_lazily(const struct summing *summing, struct sample_profile *from)
{
	profile_close_indexes(from);
	return absorb_profile(summing, from, true);
}

static void scale(const struct summing *summing, uint64_t *count, struct weight weight)
{
	*count = weigh(summing->merging, *count, weight, summing->maximum);
}

void samples_scale(const struct summing *summing, struct function_samples *samples,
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
			samples_scale(summing, callee->samples, weight);
	}
}

void profile_scale(const struct summing *summing, struct weight weight)
{
	vec_each(function, &summing->profile->functions)
		samples_scale(summing, function->samples, weight);
}
