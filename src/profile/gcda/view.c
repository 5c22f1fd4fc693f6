/* The profile as functions and sites. */
#include "profile/gcda/cover.h"
#include "profile/gcda/flow.h"

void gcda_describe(const void *model, struct profile_facts *facts)
{
	const struct gcda_profile *profile = model;
	size_t files = profile->objects.count, with_notes = 0;
	uint64_t runs = 0;
	vec_each(object, &profile->objects) {
		with_notes += object->notes_path != NULL;
		uint64_t own = object->runs;
		vec_each(program, &object->programs)
			add_to(&own, program->runs);
		runs = MAX(runs, own);
	}
	facts->format = "gcda";
	facts->unit = "executions";
	put_format(&facts->details, "%s, %" PRIu64 " run%s, %zu file%s, %zu with a .gcno for names",
		   gcov_release(profile->version).text, runs, plural(runs), files, plural(files),
		   with_notes);
}

struct viewer {
	const struct site_visitor *visitor;
	const struct gcda_object *object;
	uint64_t value_unit; /* what one occurrence of a value adds to its count */
	struct gcno_notes notes;
	struct flow flow;
	struct writer place, name;
};

static void viewer_deinit(struct viewer *viewer)
{
	gcno_deinit(&viewer->notes);
	flow_deinit(&viewer->flow);
	writer_deinit(&viewer->place);
	writer_deinit(&viewer->name);
}

/* Gives the site with its details; its name is whatever viewer->name holds. */
static struct error *give_site(struct viewer *viewer, struct site site, size_t kind, size_t index)
{
	viewer->place.buffer.count = 0;
	put_text(&viewer->place, gcda_counter_info[kind].name);
	put_char(&viewer->place, ' ');
	put_decimal(&viewer->place, index);
	site.place = writer_text(&viewer->place);
	site.name = viewer->name.buffer.count ? writer_text(&viewer->name) : NULL;
	TRY(writer_error(&viewer->place));
	TRY(writer_error(&viewer->name));
	viewer->name.buffer.count = 0;
	return viewer->visitor->site(viewer->visitor->self, &site);
}

static struct error *give_value(struct viewer *viewer, size_t kind, size_t index, uint64_t value,
				uint64_t count)
{
	struct site site = {SITE_VALUE, site_key(site_key(site_key(0, kind), index), value),
			    .count = count};
	return give_site(viewer, site, kind, index);
}

static void name_value(struct viewer *viewer, size_t kind, uint64_t value)
{
	uint32_t ident = (uint32_t)value;
	const struct gcno_function *callee = map_find(&viewer->notes.functions, &ident);
	if (kind == GCDA_TOP_VALUES)
		put_format(&viewer->name, "%" PRId64, (int64_t)value);
	else if (callee && ident == value)
		put_text(&viewer->name, callee->name);
	else
		put_format(&viewer->name, "function %" PRIu64, value);
}

/* Gives what a counter other than an arc's holds, if anything. */
static struct error *give_counter(struct viewer *viewer, size_t kind, size_t index, uint64_t number)
{
	if (number == 0)
		return NULL;
	enum gcda_rule rule = gcda_counter_info[kind].rule;
	if (kind == GCDA_AVERAGE)
		put_text(&viewer->name, index % 2 ? "times" : "sum");
	else if (rule == GCDA_UNION)
		put_format(&viewer->name, "bits 0x%" PRIx64, number);
	else if (rule == GCDA_EARLIEST)
		put_format(&viewer->name, "number %" PRIu64 " to start", number);
	else
		put_text(&viewer->name, "total");
	bool is_count = rule == GCDA_SUM || rule == GCDA_TOP;
	return give_value(viewer, kind, index, 0, is_count ? number & GCDA_MAX_COUNT : 0);
}

static struct error *give_values(struct viewer *viewer, const struct gcda_function *function)
{
	size_t counter = function->shape.sizes[GCDA_ARCS], next = 0;
	uint64_t unit = viewer->value_unit;
	for (size_t kind = GCDA_ARCS + 1; kind < GCDA_COUNTER_KINDS; kind++) {
		for (size_t i = 0; i < function->shape.sizes[kind]; i++, counter++) {
			TRY(give_counter(viewer, kind, i, gcda_counter(function, counter)));
			while (next < function->values.count &&
			       function->values.items[next].counter == counter) {
				const struct gcda_value *value = &function->values.items[next++];
				name_value(viewer, kind, value->value);
				TRY(give_value(viewer, kind, i, value->value, value->count / unit));
			}
		}
	}
	return NULL;
}

/* The name is what GCC finds it by, and so is the same with and without notes. */
static void put_name(struct writer *out, const struct gcda_object *object,
		     const struct gcda_function *function)
{
	put_text(out, object->key);
	put_char(out, ':');
	put_decimal(out, function->identity.ident);
}

static uint64_t value_unit(const struct gcda_profile *profile)
{
	return gcov_release(profile->version).major == GCC_OF_FOUR_VALUES ? 4 : 1;
}

static struct error *visit_function(struct viewer *viewer, const struct gcda_function *function)
{
	const struct site_visitor *visitor = viewer->visitor;
	put_name(&viewer->name, viewer->object, function);
	struct function_view view = {.name = writer_text(&viewer->name),
				     .symbol = gcno_symbol(&viewer->notes, &function->identity),
				     .hash = gcov_hash(&function->identity)};
	view.label = view.symbol;
	TRY(writer_error(&viewer->name));
	TRY(gcda_try_to_solve(&viewer->flow, function, &viewer->notes, &view.has_entry_count));
	if (view.has_entry_count)
		view.entry_count =
			flow_at_least_zero(viewer->flow.blocks.items[GCNO_ENTRY_BLOCK].count);
	bool wants_details = false;
	TRY(visitor->function(visitor->self, &view, &wants_details));
	viewer->name.buffer.count = 0;

	for (size_t i = 0; i < function->shape.sizes[GCDA_ARCS]; i++) {
		struct site site = {SITE_COUNT, site_key(0, i), .count = gcda_counter(function, i)};
		TRY(wants_details ? give_site(viewer, site, GCDA_ARCS, i)
				  : visitor->site(visitor->self, &site));
	}
	return wants_details ? give_values(viewer, function) : NULL;
}

struct error *gcda_visit(const void *model, const struct site_visitor *visitor)
{
	const struct gcda_profile *profile = model;
	uint64_t unit = value_unit(profile);
	vec_each(object, &profile->objects) {
		SCOPED(viewer_deinit)
		struct viewer viewer = {.visitor = visitor, .object = object, .value_unit = unit};
		TRY(gcno_load_for_names(&viewer.notes, object->notes_path));
		vec_each(function, &object->functions)
			TRY(visit_function(&viewer, function));
	}
	return NULL;
}

/* An indirect call names its target by an ident, which may be that of another object's function. */
struct labels {
	text_vec in_order; /* of the objects and their functions */
	MAP(struct ident_label {
		uint64_t key;
		const char *label;
	}) by_ident;
};

static void labels_deinit(struct labels *labels)
{
	vec_deinit(&labels->in_order);
	map_deinit(&labels->by_ident);
}

static struct error *add_labels(struct labels *labels, const struct gcda_object *object,
				struct string_pool *names)
{
	SCOPED(gcno_deinit) struct gcno_notes notes = {0};
	TRY(gcno_load_for_names(&notes, object->notes_path));
	vec_each(function, &object->functions) {
		SCOPED(writer_deinit) struct writer name = {0};
		put_name(&name, object, function);
		const char *label = intern(names, gcno_symbol(&notes, &function->identity)
							  ?: writer_text(&name));
		uint64_t ident = function->identity.ident;
		struct ident_label *entry = map_insert(&labels->by_ident, &ident);
		TRY_ALLOC(label && !name.failure && entry && vec_push(&labels->in_order, label));
		entry->label = entry->label && entry->label != label ? UNKNOWN_FUNCTION : label;
	}
	return NULL;
}

static struct error *list_targets(const struct gcda_function *function, const char *caller,
				  const struct labels *labels, uint64_t unit,
				  struct call_list *list)
{
	size_t first = gcda_first_counter(function, GCDA_INDIRECT_CALLS);
	vec_each_within(value, &function->values, counter, first,
			first + function->shape.sizes[GCDA_INDIRECT_CALLS]) {
		const struct ident_label *callee = map_find(&labels->by_ident, &value->value);
		TRY(call_list_count(list, caller, callee ? callee->label : UNKNOWN_FUNCTION,
				    value->count / unit));
	}
	return NULL;
}

struct error *gcda_list_calls(const void *model, struct call_list *list)
{
	const struct gcda_profile *profile = model;
	SCOPED(labels_deinit) struct labels labels = {0};
	vec_each(object, &profile->objects)
		TRY(add_labels(&labels, object, &list->names));
	size_t next = 0;
	vec_each(object, &profile->objects)
		vec_each(function, &object->functions)
			TRY(list_targets(function, labels.in_order.items[next++], &labels,
					 value_unit(profile), list));
	return NULL;
}
