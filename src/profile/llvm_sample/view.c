#include "profile/llvm_sample/view.h"

#include "base/writer.h"
#include "profile/llvm_sample/listing.h"

#include <stdio.h>

struct name_key {
	const char *key;
	uint64_t value;
};

struct viewer {
	const struct sample_profile *profile;
	const struct site_visitor *visitor;
	bool wants_details;
	MAP(struct name_key) name_keys; /* names are long, and come many times */
	VEC(struct call_target) targets;
	struct writer context;
};

/* Where the sites of a function, inlined or not, lie in the outermost one. */
struct scope {
	uint64_t key;
	uint32_t depth;
	bool is_duplicate; /* the counts are in another function too, and count there */
};

struct place {
	char text[sizeof("4294967295.4294967295 vtable")];
};

static void viewer_deinit(struct viewer *viewer)
{
	map_deinit(&viewer->name_keys);
	vec_deinit(&viewer->targets);
	writer_deinit(&viewer->context);
}

static struct place place_of(uint64_t location, const char *suffix)
{
	struct place place;
	uint32_t line = location_line(location), discriminator = location_discriminator(location);
	if (discriminator)
		snprintf(place.text, sizeof(place.text), "%u.%u%s", line, discriminator, suffix);
	else
		snprintf(place.text, sizeof(place.text), "%u%s", line, suffix);
	return place;
}

static struct error *add_name_to_key(struct viewer *viewer, uint64_t *key, const char *name)
{
	struct name_key *entry = map_insert(&viewer->name_keys, &name);
	TRY_ALLOC(entry);
	if (!entry->value)
		entry->value = site_key_name(0, sample_symbol(viewer->profile, name));
	*key = site_key(*key, entry->value);
	return NULL;
}

static struct error *give(const struct viewer *viewer, struct site site, uint64_t location,
			  const char *suffix)
{
	struct place place;
	if (viewer->wants_details) {
		place = place_of(location, suffix);
		site.place = place.text;
		site.name = site.name ? sample_symbol(viewer->profile, site.name) : NULL;
	}
	return viewer->visitor->site(viewer->visitor->self, &site);
}

static struct error *visit_line(struct viewer *viewer, const struct body_sample *line,
				struct scope scope)
{
	struct site site = {.kind = scope.is_duplicate ? SITE_VALUE : SITE_COUNT,
			    .key = site_key(scope.key, line->location),
			    .count = line->count,
			    .depth = scope.depth};
	TRY(give(viewer, site, line->location, ""));
	if (!viewer->wants_details)
		return NULL;

	viewer->targets.count = 0;
	TRY_ALLOC(vec_append(&viewer->targets, line->targets.items, line->targets.count));
	vec_sort(&viewer->targets, compare_call_targets);
	vec_each(target, &viewer->targets) {
		struct site call = {SITE_VALUE,	   site_key(site.key, SITE_VALUE),
				    target->count, NULL,
				    target->name,  scope.depth};
		TRY(add_name_to_key(viewer, &call.key, target->name));
		TRY(give(viewer, call, line->location, ""));
	}
	return NULL;
}

static struct error *visit_sites(struct viewer *viewer, const struct function_samples *samples,
				 struct scope scope);

static struct error *visit_inlinee(struct viewer *viewer, const struct callee *callee,
				   struct scope scope)
{
	uint64_t key = site_key(scope.key, callee->location);
	TRY(add_name_to_key(viewer, &key, callee->samples->name));
	for (const struct function_samples *version = callee->samples; version;
	     version = version->next_version) {
		struct site site = {SITE_INLINEE, key,		 version->total,
				    NULL,	  version->name, scope.depth};
		if (viewer->wants_details)
			TRY(give(viewer, site, callee->location, ""));
		/* The same probe of another control flow graph is another site. */
		struct scope inner = {site_key(key, version->checksum), scope.depth + 1,
				      scope.is_duplicate ||
					      (version->attributes & CONTEXT_DUPLICATED_INTO_BASE)};
		TRY(visit_sites(viewer, version, inner));
	}
	return NULL;
}

static struct error *visit_sites(struct viewer *viewer, const struct function_samples *samples,
				 struct scope scope)
{
	size_t next = 0, inlinees = inlinee_count(viewer->profile, samples);
	vec_each(line, &samples->body) {
		while (next < inlinees && samples->callees.items[next].location < line->location)
			TRY(visit_inlinee(viewer, &samples->callees.items[next++], scope));
		TRY(visit_line(viewer, line, scope));
	}
	while (next < inlinees)
		TRY(visit_inlinee(viewer, &samples->callees.items[next++], scope));
	if (!viewer->wants_details)
		return NULL;
	vec_each(vtable, &samples->vtables) {
		struct site site = {SITE_VALUE,	   site_key(scope.key, ~vtable->location),
				    vtable->count, NULL,
				    vtable->name,  scope.depth};
		TRY(add_name_to_key(viewer, &site.key, vtable->name));
		TRY(give(viewer, site, vtable->location, " vtable"));
	}
	return NULL;
}

static void put_callers(struct writer *out, const struct profile_entry *entry)
{
	if (!entry->caller)
		return;
	put_callers(out, entry->caller);
	put_format(out, "%s:%s @ ", entry->caller->samples->name,
		   place_of(entry->location, "").text);
}

/* In detail, a context is shown as an inlinee of its own function. */
static struct error *give_context(struct viewer *viewer, const struct profile_entry *entry,
				  uint64_t total)
{
	viewer->context.buffer.count = 0;
	put_callers(&viewer->context, entry);
	put_text(&viewer->context, entry->samples->name);
	const char *text = writer_text(&viewer->context);
	TRY(writer_error(&viewer->context));
	return viewer->visitor->site(
		viewer->visitor->self,
		&(struct site){SITE_INLINEE, site_key_name(0, text), total, "context", text, 0});
}

static struct error *visit_version(struct viewer *viewer, const struct profile_entry *entry,
				   const struct function_samples *version)
{
	struct function_view function = {.name = sample_symbol(viewer->profile, version->name),
					 .hash = version->checksum,
					 .has_entry_count = true,
					 .entry_count = version->head};
	viewer->wants_details = false;
	TRY(viewer->visitor->function(viewer->visitor->self, &function, &viewer->wants_details));
	bool shows_context = viewer->profile->has_full_contexts && viewer->wants_details;
	if (shows_context)
		TRY(give_context(viewer, entry, version->total));
	return visit_sites(viewer, version, (struct scope){.depth = shows_context});
}

static struct error *visit_entry(struct viewer *viewer, const struct profile_entry *entry)
{
	if (!entry->samples->is_placeholder)
		TRY(visit_version(viewer, entry, entry->samples));
	for (const struct function_samples *next_version = entry->samples->next_version;
	     next_version; next_version = next_version->next_version)
		TRY(visit_version(viewer, entry, next_version));
	if (viewer->profile->has_full_contexts)
		vec_each(callee, &entry->samples->callees)
			TRY(visit_entry(viewer, &(struct profile_entry){callee->samples, entry,
									callee->location, 0}));
	return NULL;
}

struct error *sample_model_visit(const void *model, const struct site_visitor *visitor)
{
	SCOPED(viewer_deinit) struct viewer viewer = {.profile = model, .visitor = visitor};
	vec_each(function, &viewer.profile->functions)
		TRY(visit_entry(&viewer, &(struct profile_entry){.samples = function->samples}));
	return NULL;
}

struct error *sample_model_summarise(const void *model, struct summary *summary)
{
	struct sample_summary whole;
	TRY(profile_summarise(model, &whole));
	*summary = whole.lines;
	return NULL;
}

static struct error *add_to_tree(const struct sample_profile *profile, struct call_tree *tree,
				 uint32_t caller, const struct function_samples *samples)
{
	bool is_inlinee = caller != CALL_TREE_ROOT && !profile->has_full_contexts;
	for (; samples; samples = samples->next_version) {
		if (is_inlinee && (samples->attributes & CONTEXT_DUPLICATED_INTO_BASE))
			continue;
		bool was_inlined =
			caller != CALL_TREE_ROOT && (samples->attributes & CONTEXT_WAS_INLINED);
		uint32_t node = caller;
		TRY(call_tree_enter(tree, &node, sample_symbol(profile, samples->name),
				    is_inlinee || was_inlined));
		vec_each(line, &samples->body)
			call_tree_add(tree, node, line->count);
		vec_each(callee, &samples->callees)
			TRY(add_to_tree(profile, tree, node, callee->samples));
	}
	return NULL;
}

struct error *sample_model_list_contexts(const void *model, struct call_tree *tree)
{
	const struct sample_profile *profile = model;
	vec_each(function, &profile->functions)
		TRY(add_to_tree(profile, tree, CALL_TREE_ROOT, function->samples));
	return NULL;
}

/* The counts in and below `samples`, but for those below a call from `caller` to `callee`. */
static uint64_t weigh_outside(const struct function_samples *samples, const char *caller,
			      const char *callee)
{
	uint64_t weight = 0;
	vec_each(line, &samples->body)
		add_to(&weight, line->count);
	vec_each(inner, &samples->callees)
		if (inner->samples->name != callee || (caller && samples->name != caller))
			add_to(&weight, weigh_outside(inner->samples, caller, callee));
	return weight;
}

/*
 * The tree has a duplicated inlinee only as a function of its own, so its call is added here. Any
 * recursion within it comes again under that function, and is weighed there.
 */
static struct error *add_duplicate(struct call_list *list, const struct function_samples *caller,
				   const struct function_samples *callee)
{
	if (caller->name == callee->name)
		return NULL;
	struct weighed_call *edge;
	TRY(call_list_edge(list, caller->name, callee->name, &edge));
	uint64_t weight = weigh_outside(callee, caller->name, callee->name);
	add_to(&edge->weight, weight);
	add_to(&edge->inlined, weight);
	add_to(&list->functions.items[edge->key.caller].cumulative,
	       weigh_outside(callee, NULL, caller->name));
	return NULL;
}

static struct error *add_calls(const struct sample_profile *profile, struct call_list *list,
			       const struct function_samples *samples)
{
	for (; samples; samples = samples->next_version) {
		vec_each(line, &samples->body)
			vec_each(target, &line->targets)
				TRY(call_list_count(list, sample_symbol(profile, samples->name),
						    sample_symbol(profile, target->name),
						    target->count));
		vec_each(callee, &samples->callees) {
			bool is_duplicate =
				!profile->has_full_contexts &&
				(callee->samples->attributes & CONTEXT_DUPLICATED_INTO_BASE);
			TRY(is_duplicate ? add_duplicate(list, samples, callee->samples)
					 : add_calls(profile, list, callee->samples));
		}
	}
	return NULL;
}

struct error *sample_model_list_calls(const void *model, struct call_list *list)
{
	const struct sample_profile *profile = model;
	vec_each(function, &profile->functions)
		TRY(add_calls(profile, list, function->samples));
	return NULL;
}
