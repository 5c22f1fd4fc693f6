#include "profile/pprof/reader.h"

/* A label as the file has it. */
struct label_numbers {
	uint64_t numbers[LABEL_END];
};

struct unresolved_labels {
	size_t count;
	struct label_numbers list[];
};

/* A sample's locations or values. */
static struct error *read_list(struct pprof_reader *reader, const struct wire_field *field)
{
	if (field->type != WIRE_VARINT && field->type != WIRE_BYTES)
		return wrong_type(field, "a sample");
	bool is_stack = field->number == SAMPLE_LOCATION;
	number_vec *list = is_stack ? &reader->ids : &reader->values;
	size_t limit = is_stack ? MAX_STACK_DEPTH : MAX_SAMPLE_TYPES;
	struct cursor in = field->bytes;
	while (cursor_left(&in) > 0) {
		uint64_t number = wire_varint(&in);
		if (list->count == limit)
			return past_limit(field->offset, limit,
					  is_stack ? "locations in a stack" : "values in a sample");
		if (!is_stack && !in.failed && number > PPROF_MAX_VALUE)
			return error_fix(
				error_damaged(field->offset, "a sample's value is negative"),
				"give the profiles themselves, not their difference");
		TRY_ALLOC(vec_push(list, number));
	}
	return check_end(&in, "a sample");
}

static struct error *read_label(struct pprof_reader *reader, const struct wire_field *field,
				struct unresolved_labels *labels)
{
	struct writer *draft = &reader->unresolved.draft;
	struct label_numbers label;
	if (field->type != WIRE_BYTES)
		return wrong_type(field, "a sample");
	if (labels->count == MAX_LABELS)
		return past_limit(field->offset, MAX_LABELS, "labels on a sample");
	TRY(pprof_read_numbers(reader, field, "a label", label.numbers, LABEL_END, 0));
	if (labels->count++ == 0)
		put_bytes(draft, labels, sizeof(*labels));
	put_bytes(draft, &label, sizeof(label));
	return NULL;
}

/* A set's `id` is where it was first seen. */
static struct error *intern_labels(struct pprof *unresolved, const struct unresolved_labels *labels,
				   uint64_t offset, uint32_t *number)
{
	if (labels->count == 0)
		return NULL;
	writer_patch(&unresolved->draft, 0, labels, sizeof(*labels));
	TRY(pprof_intern_draft(unresolved, &unresolved->label_sets, number));
	struct pprof_entry *set = &unresolved->label_sets.items[*number - 1];
	set->id = set->id ?: offset;
	return NULL;
}

static struct error *name_location(struct pprof_reader *reader, uint64_t id, uint64_t offset,
				   uint32_t *number)
{
	struct numbered *location = map_insert(&reader->locations, &id);
	TRY_ALLOC(location);
	location->offset = location->offset ?: offset;
	*number = (uint32_t)(location - reader->locations.items) + 1;
	return NULL;
}

static struct error *enter_stack(struct pprof_reader *reader, uint64_t offset,
				 struct pprof_stack_key *stack)
{
	if (reader->ids.count == 0)
		return NULL;
	const uint64_t *outermost = &vec_last(&reader->ids);
	size_t callers = reader->ids.count - 1, shared = 0;
	while (shared < MIN(callers, reader->recent.count) &&
	       reader->recent.items[shared].id == *(outermost - shared))
		shared++;
	stack->callers = shared ? reader->recent.items[shared - 1].call : 0;
	for (reader->recent.count = shared; shared < callers; shared++) {
		uint64_t id = *(outermost - shared);
		uint32_t location;
		TRY(name_location(reader, id, offset, &location));
		TRY(pprof_enter(&reader->unresolved, &stack->callers, location));
		TRY_ALLOC(vec_push(&reader->recent, (struct recent_call){id, stack->callers}));
	}
	return name_location(reader, reader->ids.items[0], offset, &stack->leaf);
}

struct error *pprof_read_sample(struct pprof_reader *reader, const struct wire_field *sample)
{
	struct unresolved_labels labels = {0};
	reader->ids.count = reader->values.count = 0;
	struct cursor in = sample->bytes;
	uint64_t offset = cursor_offset(&in); /* of the content, and so never 0 */
	for (struct wire_field field; wire_next(&in, &field);) {
		if (field.number < SAMPLE_LABEL)
			TRY(read_list(reader, &field));
		else if (field.number == SAMPLE_LABEL)
			TRY(read_label(reader, &field, &labels));
		else
			reader->unknown_field = field.offset + 1;
	}
	TRY(check_end(&in, "a sample"));
	struct pprof_stack_key stack = {0};
	TRY(intern_labels(&reader->unresolved, &labels, offset, &stack.labels));
	TRY(enter_stack(reader, offset, &stack));

	/* The number of types may not be known yet. */
	struct sample_width width = {offset, reader->values.count}, *widths = reader->widths;
	if (!widths[0].offset) {
		widths[0] = width;
		TRY_ALLOC(vec_reset(&reader->unresolved.types, width.values));
	}
	if (width.values == widths[0].values)
		return pprof_add_sample(&reader->unresolved, stack, reader->values.items,
					&reader->merging);
	if (!widths[1].offset)
		widths[1] = width;
	return NULL;
}

static struct error *resolve_labels(struct pprof_reader *reader, const struct pprof_entry *set,
				    uint32_t *number)
{
	const struct unresolved_labels *labels = set->key;
	struct pprof *profile = reader->profile;
	put_bytes(&profile->draft, &(struct pprof_labels){labels->count},
		  sizeof(struct pprof_labels));
	for (size_t i = 0; i < labels->count; i++) {
		const uint64_t *numbers = labels->list[i].numbers;
		struct pprof_label label = {.number = numbers[LABEL_NUMBER]};
		TRY(pprof_find_string(reader, set->id, "a label's key", numbers[LABEL_KEY],
				      &label.key));
		TRY(pprof_find_string(reader, set->id, "a label's text", numbers[LABEL_TEXT],
				      &label.text));
		TRY(pprof_find_string(reader, set->id, "a label's unit", numbers[LABEL_UNIT],
				      &label.unit));
		put_bytes(&profile->draft, &label, sizeof(label));
	}
	return pprof_intern_draft(profile, &profile->label_sets, number);
}

struct error *pprof_resolve_samples(struct pprof_reader *reader)
{
	SCOPED(pprof_renumbering_deinit) struct pprof_renumbering numbers = {0};
	vec_each(location, &reader->locations) {
		if (!location->is_defined)
			return no_such_id(location->offset, "location", location->key);
		TRY_ALLOC(vec_push(&numbers.locations, location->number));
	}
	map_deinit(&reader->locations);
	vec_each(set, &reader->unresolved.label_sets) {
		TRY_ALLOC(vec_add(&numbers.label_sets));
		TRY(resolve_labels(reader, set, &vec_last(&numbers.label_sets)));
	}
	size_t types = reader->profile->types.count;
	for (size_t i = 0; i < ARRAY_SIZE(reader->widths); i++) {
		struct sample_width width = reader->widths[i];
		if (width.offset && width.values != types)
			return error_damaged(
				width.offset, "a sample has %zu value%s for %zu type%s",
				width.values, plural(width.values), types, plural(types));
	}
	return pprof_take_samples(reader->profile, &reader->unresolved, &numbers, &reader->merging);
}
