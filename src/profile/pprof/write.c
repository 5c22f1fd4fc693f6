#include "base/trie_order.h"
#include "profile/pprof/encode.h"

/* Rough numbers of bytes, for cutting chunks. */
enum { LOCATION_SIZE = 40, SAMPLE_SIZE = 16, FRAME_SIZE = 2 };
#define LOCATIONS_PER_CHUNK (GZIP_CHUNK_SIZE / LOCATION_SIZE)

typedef VEC(struct pprof_entry) entry_vec;

/* Samples go by their callers, from the outermost, so that they compress well. */
struct sorted_stack {
	uint64_t frames; /* the rank of its callers, above the id of its leaf */
	uint64_t rest;	 /* the id of its labels, above its index */
};

struct encoder {
	struct pprof *profile;
	struct gzip_writer gzip;
	pprof_strings strings;
	struct writer tables; /* the description, mappings and functions */
	entry_vec locations;  /* by id */
	struct writer labels;
	number_vec label_ends; /* by id, in `labels` */
	VEC(struct sorted_stack) stacks;
	number_vec chunk_starts; /* in `stacks` */
};

static void encoder_deinit(struct encoder *encoder)
{
	map_deinit(&encoder->strings);
	writer_deinit(&encoder->tables);
	vec_deinit(&encoder->locations);
	writer_deinit(&encoder->labels);
	vec_deinit(&encoder->label_ends);
	vec_deinit(&encoder->stacks);
	vec_deinit(&encoder->chunk_starts);
}

static uint64_t id_at(const pprof_table *table, uint32_t number)
{
	return number ? table->items[number - 1].id : 0;
}

static uint64_t id_of(const pprof_table *table, const void *object)
{
	return object ? map_find(table, &object)->id : 0;
}

/* Each table is sorted by content, through the ids of the tables that were written before it. */

#define ORDER_BY(comparison)               \
	do {                               \
		int order_ = (comparison); \
		if (order_)                \
			return order_;     \
	} while (0)

static const void *object_of(const void *entry)
{
	return ((const struct pprof_entry *)entry)->key;
}

static int compare_mappings(const void *left, const void *right, void *model)
{
	const struct pprof *profile = model;
	const struct pprof_mapping *a = object_of(left), *b = object_of(right);
	const struct pprof_placement *x = map_find(&profile->placements, &a);
	const struct pprof_placement *y = map_find(&profile->placements, &b);
	ORDER_BY(COMPARE(y->is_main, x->is_main));
	ORDER_BY(COMPARE(x->start, y->start));
	ORDER_BY(strcmp(a->file, b->file));
	ORDER_BY(strcmp(a->build_id, b->build_id));
	ORDER_BY(COMPARE(a->size, b->size));
	ORDER_BY(COMPARE(a->offset, b->offset));
	ORDER_BY(COMPARE(a->flags, b->flags));
	return COMPARE(a->repeat, b->repeat);
}

static int compare_functions(const void *left, const void *right, UNUSED void *model)
{
	const struct pprof_function *a = object_of(left), *b = object_of(right);
	ORDER_BY(strcmp(a->name, b->name));
	ORDER_BY(strcmp(a->system_name, b->system_name));
	ORDER_BY(strcmp(a->file, b->file));
	return COMPARE(a->start_line, b->start_line);
}

static int compare_ids(const pprof_table *table, const void *a, const void *b)
{
	return a == b ? 0 : id_of(table, a) < id_of(table, b) ? -1 : 1;
}

static int compare_locations(const void *left, const void *right, void *model)
{
	const struct pprof *profile = model;
	const struct pprof_location *a = object_of(left), *b = object_of(right);
	ORDER_BY(compare_ids(&profile->mappings, a->mapping, b->mapping));
	ORDER_BY(COMPARE(a->is_relative, b->is_relative));
	ORDER_BY(COMPARE(a->address, b->address));
	ORDER_BY(COMPARE(a->line_count, b->line_count));
	for (size_t i = 0; i < a->line_count; i++) {
		const struct pprof_line *x = &a->lines[i], *y = &b->lines[i];
		ORDER_BY(compare_ids(&profile->functions, x->function, y->function));
		ORDER_BY(COMPARE(x->number, y->number));
		ORDER_BY(COMPARE(x->column, y->column));
	}
	return COMPARE(a->is_folded, b->is_folded);
}

static int compare_labels(const void *left, const void *right, UNUSED void *model)
{
	const struct pprof_labels *a = object_of(left), *b = object_of(right);
	ORDER_BY(COMPARE(a->count, b->count));
	for (size_t i = 0; i < a->count; i++) {
		const struct pprof_label *x = &a->list[i], *y = &b->list[i];
		ORDER_BY(strcmp(x->key, y->key));
		ORDER_BY(strcmp(x->text, y->text));
		ORDER_BY(strcmp(x->unit, y->unit));
		ORDER_BY(COMPARE(x->number, y->number));
	}
	return 0;
}

/* Gives the entries their ids, and lists them in that order. */
static struct error *sort_table(struct pprof *profile, pprof_table *table,
				int (*compare)(const void *, const void *, void *),
				entry_vec *sorted)
{
	sorted->count = 0;
	if (table->count == 0)
		return NULL;
	for (size_t i = 0; i < table->count; i++)
		table->items[i].id = i;
	TRY_ALLOC(vec_append(sorted, table->items, table->count));
	qsort_r(sorted->items, sorted->count, sizeof(*sorted->items), compare, profile);
	for (size_t i = 0; i < sorted->count; i++)
		sorted->items[i].id = table->items[sorted->items[i].id].id = i + 1;
	return NULL;
}

static struct error *put_tables(struct encoder *encoder)
{
	struct pprof *profile = encoder->profile;
	struct writer *out = &encoder->tables;
	SCOPED(vec_deinit) entry_vec sorted = {0};
	TRY(pprof_put_description(out, &encoder->strings, profile));
	TRY(sort_table(profile, &profile->mappings, compare_mappings, &sorted));
	vec_each(entry, &sorted) {
		const struct pprof_mapping *mapping = entry->key;
		pprof_put_mapping(out, &encoder->strings, entry->id, mapping,
				  map_find(&profile->placements, &mapping)->start);
	}
	TRY(sort_table(profile, &profile->functions, compare_functions, &sorted));
	vec_each(entry, &sorted)
		pprof_put_function(out, &encoder->strings, entry->id, entry->key);
	return gzip_put(&encoder->gzip, out);
}

static void put_location(const struct pprof *profile, const struct pprof_entry *entry,
			 struct writer *out)
{
	const struct pprof_location *location = entry->key;
	uint64_t base = location->is_relative
				? map_find(&profile->placements, &location->mapping)->start
				: 0;
	size_t start =
		pprof_begin_location(out, entry->id, id_of(&profile->mappings, location->mapping),
				     base + location->address);
	for (size_t i = 0; i < location->line_count; i++) {
		const struct pprof_line *line = &location->lines[i];
		pprof_put_line(out, id_of(&profile->functions, line->function), line->number,
			       line->column);
	}
	wire_put_number(out, LOCATION_IS_FOLDED, location->is_folded);
	wire_end(out, start);
}

static struct error *make_locations(void *self, UNUSED size_t worker, size_t index,
				    struct writer *chunk)
{
	const struct encoder *encoder = self;
	size_t start = index * LOCATIONS_PER_CHUNK;
	for (size_t i = start; i < MIN(start + LOCATIONS_PER_CHUNK, encoder->locations.count); i++)
		put_location(encoder->profile, &encoder->locations.items[i], chunk);
	return NULL;
}

static struct error *put_locations(struct encoder *encoder)
{
	struct pprof *profile = encoder->profile;
	TRY(sort_table(profile, &profile->locations, compare_locations, &encoder->locations));
	size_t chunks = (encoder->locations.count + LOCATIONS_PER_CHUNK - 1) / LOCATIONS_PER_CHUNK;
	return gzip_put_chunks(&encoder->gzip, chunks, make_locations, encoder);
}

static struct error *encode_labels(struct encoder *encoder)
{
	struct pprof *profile = encoder->profile;
	SCOPED(vec_deinit) entry_vec sorted = {0};
	TRY(sort_table(profile, &profile->label_sets, compare_labels, &sorted));
	TRY_ALLOC(vec_reset(&encoder->label_ends, sorted.count + 1));
	vec_each(entry, &sorted) {
		const struct pprof_labels *labels = entry->key;
		for (size_t i = 0; i < labels->count; i++)
			pprof_put_label(&encoder->labels, &encoder->strings, &labels->list[i]);
		encoder->label_ends.items[entry->id] = encoder->labels.buffer.count;
	}
	return writer_error(&encoder->labels);
}

static struct error *sort_stacks(struct encoder *encoder)
{
	const struct pprof *profile = encoder->profile;
	SCOPED(vec_deinit) trie_node_vec nodes = {0};
	TRY_ALLOC(vec_reset(&nodes, profile->calls.count + 1));
	for (size_t i = 1; i < nodes.count; i++) {
		struct pprof_call_key call = profile->calls.items[i - 1].key;
		nodes.items[i] = (struct trie_node){id_at(&profile->locations, call.location),
						    call.caller, 0};
	}
	TRY(trie_number(&nodes));
	TRY_ALLOC(vec_reset(&encoder->stacks, profile->stacks.count));
	for (size_t i = 0; i < profile->stacks.count; i++) {
		struct pprof_stack_key key = profile->stacks.items[i].key;
		encoder->stacks.items[i] =
			(struct sorted_stack){(uint64_t)nodes.items[key.callers].number << 32 |
						      id_at(&profile->locations, key.leaf),
					      id_at(&profile->label_sets, key.labels) << 32 | i};
	}
	vec_deinit(&nodes);
	TRY_ALLOC(vec_sort_by(&encoder->stacks, rest) && vec_sort_by(&encoder->stacks, frames));
	return NULL;
}

static const struct pprof_stack *stack_at(const struct encoder *encoder, size_t index)
{
	return &encoder->profile->stacks.items[(uint32_t)encoder->stacks.items[index].rest];
}

static struct cursor labels_at(const struct encoder *encoder, size_t index)
{
	uint64_t id = encoder->stacks.items[index].rest >> 32;
	if (!id)
		return (struct cursor){0};
	const uint64_t *end = &encoder->label_ends.items[id];
	return cursor_over(encoder->labels.buffer.items + end[-1], end[0] - end[-1], 0);
}

static struct error *cut_chunks(struct encoder *encoder)
{
	const struct pprof *profile = encoder->profile;
	SCOPED(vec_deinit) VEC(uint32_t) depths = {0};
	TRY_ALLOC(vec_reset(&depths, profile->calls.count + 1));
	for (size_t i = 1; i < depths.count; i++)
		depths.items[i] = depths.items[profile->calls.items[i - 1].key.caller] + 1;
	for (size_t i = 0, size = GZIP_CHUNK_SIZE; i < encoder->stacks.count; i++) {
		if (size >= GZIP_CHUNK_SIZE) {
			TRY_ALLOC(vec_push(&encoder->chunk_starts, i));
			size = 0;
		}
		struct cursor labels = labels_at(encoder, i);
		size += SAMPLE_SIZE + FRAME_SIZE * depths.items[stack_at(encoder, i)->key.callers] +
			cursor_left(&labels);
	}
	TRY_ALLOC(vec_push(&encoder->chunk_starts, encoder->stacks.count));
	return NULL;
}

static struct error *make_samples(void *self, UNUSED size_t worker, size_t index,
				  struct writer *chunk)
{
	const struct encoder *encoder = self;
	const struct pprof *profile = encoder->profile;
	SCOPED(writer_deinit) struct writer callers = {0};
	uint32_t packed = 0;
	for (size_t i = encoder->chunk_starts.items[index];
	     i < encoder->chunk_starts.items[index + 1]; i++) {
		const struct pprof_stack *stack = stack_at(encoder, i);
		if (stack->key.callers != packed) {
			packed = stack->key.callers;
			callers.buffer.count = 0;
			for (struct pprof_call_key frame = pprof_caller(profile, pprof_leaf(stack));
			     frame.location; frame = pprof_caller(profile, frame))
				put_uleb(&callers, id_at(&profile->locations, frame.location));
		}
		uint8_t leaf[MAX_ULEB_SIZE];
		const uint8_t *end =
			stack->key.leaf
				? store_uleb(leaf, id_at(&profile->locations, stack->key.leaf))
				: leaf;
		pprof_put_sample(chunk,
				 &(struct encoded_sample){
					 cursor_over(leaf, (size_t)(end - leaf), 0),
					 cursor_over(callers.buffer.items, callers.buffer.count, 0),
					 pprof_values(profile, stack), profile->types.count,
					 labels_at(encoder, i)});
	}
	return writer_error(&callers);
}

static struct error *put_samples(struct encoder *encoder)
{
	TRY(encode_labels(encoder));
	TRY(sort_stacks(encoder));
	TRY(cut_chunks(encoder));
	return gzip_put_chunks(&encoder->gzip, encoder->chunk_starts.count - 1, make_samples,
			       encoder);
}

static struct error *check_start_lines(const struct pprof *profile, struct warnings *warnings)
{
	struct pprof_columns columns = pprof_columns(profile);
	bool go_can_use = columns.used == columns.count ||
			  strcmp(profile->types.items[columns.used].name, "cpu") == 0;
	if (!go_can_use || profile->stacks.count == 0)
		return NULL;
	vec_each(entry, &profile->functions)
		if (((const struct pprof_function *)entry->key)->start_line)
			return NULL;
	return warn(warnings,
		    error_fix(error_new(FINDING_NO_START_LINES, "no function has a start line, "
								"so `go build` will refuse this"),
			      "take the profile from a program built with Go 1.20 or later"));
}

static struct error *warn_of_types_left_out(const struct pprof *profile, struct warnings *warnings)
{
	if (profile->types_left_out.count == 0)
		return NULL;
	SCOPED(vec_deinit) entry_vec types = {0};
	TRY_ALLOC(vec_append(&types, profile->types_left_out.items, profile->types_left_out.count));
	vec_sort(&types, compare_text_pointers);
	SCOPED(writer_deinit) struct writer names = {0};
	vec_each(type, &types)
		put_format(&names, "%s%s", type == types.items ? "" : ", ",
			   (const char *)type->key);
	return warn(warnings,
		    error_fix(error_new(FINDING_TYPES_LEFT_OUT,
					"left out %zu sample type%s that not every input has: %s",
					types.count, plural(types.count), writer_text(&names)),
			      "to keep them, merge only the inputs that have them"));
}

struct error *pprof_write(void *model, UNUSED const struct write_options *options,
			  struct writer *out, struct warnings *warnings)
{
	struct pprof *profile = model;
	SCOPED(encoder_deinit) struct encoder encoder = {profile, .gzip.out = out};
	const void *empty = intern(&profile->pool, "");
	TRY_ALLOC(empty && map_insert(&encoder.strings, &empty));
	gzip_begin(&encoder.gzip);
	TRY(put_tables(&encoder));
	TRY(put_locations(&encoder));
	TRY(put_samples(&encoder));
	TRY(pprof_put_strings(&encoder.gzip, &encoder.strings));
	gzip_end(&encoder.gzip);
	TRY(warn_of_types_left_out(profile, warnings));
	return check_start_lines(profile, warnings);
}
