#include "profile/pprof/profile.h"
#include "profile/pprof/schema.h"
#include "profile/pprof/wire.h"

#include <errno.h>
#include <zlib.h>

typedef VEC(struct pprof_entry) entry_vec;

struct encoder {
	struct pprof *profile;
	pprof_table strings; /* in order of first use */
	struct writer file, message, inner;
};

static void encoder_deinit(struct encoder *encoder)
{
	map_deinit(&encoder->strings);
	writer_deinit(&encoder->file);
	writer_deinit(&encoder->message);
	writer_deinit(&encoder->inner);
}

static uint64_t id_of(const pprof_table *table, const void *object)
{
	return object ? map_find(table, &object)->id : 0;
}

static uint64_t string_index(struct encoder *encoder, const void *text)
{
	const struct pprof_entry *entry = map_insert(&encoder->strings, &text);
	if (!entry)
		encoder->file.failure = ENOMEM;
	return entry ? (uint64_t)(entry - encoder->strings.items) : 0;
}

static void put_string(struct encoder *encoder, struct writer *out, unsigned field,
		       const char *text)
{
	wire_put_number(out, field, string_index(encoder, text));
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

static int compare_stacks(const void *left, const void *right, void *model)
{
	const struct pprof *profile = model;
	const struct pprof_stack *a = object_of(left), *b = object_of(right);
	for (size_t i = 0; i < MIN(a->depth, b->depth); i++)
		ORDER_BY(compare_ids(&profile->locations, a->locations[i], b->locations[i]));
	ORDER_BY(COMPARE(a->depth, b->depth));
	ORDER_BY(COMPARE(a->label_count, b->label_count));
	for (size_t i = 0; i < a->label_count; i++) {
		const struct pprof_label *x = &pprof_labels(a)[i], *y = &pprof_labels(b)[i];
		ORDER_BY(strcmp(x->key, y->key));
		ORDER_BY(strcmp(x->text, y->text));
		ORDER_BY(strcmp(x->unit, y->unit));
		ORDER_BY(COMPARE(x->number, y->number));
	}
	return 0;
}

static void put_mapping(struct encoder *encoder, const struct pprof_entry *entry)
{
	const struct pprof_mapping *mapping = entry->key;
	struct writer *out = &encoder->message;
	uint64_t start = map_find(&encoder->profile->placements, &mapping)->start;
	wire_put_number(out, MAPPING_ID, entry->id);
	wire_put_number(out, MAPPING_START, start);
	wire_put_number(out, MAPPING_LIMIT, start + mapping->size);
	wire_put_number(out, MAPPING_OFFSET, mapping->offset);
	put_string(encoder, out, MAPPING_FILE, mapping->file);
	put_string(encoder, out, MAPPING_BUILD_ID, mapping->build_id);
	for (unsigned i = MAPPING_FIRST_FLAG; i < MAPPING_END; i++)
		wire_put_number(out, i, mapping->flags >> i & 1);
	wire_put_message(&encoder->file, PROFILE_MAPPING, out);
}

static void put_function(struct encoder *encoder, const struct pprof_entry *entry)
{
	const struct pprof_function *function = entry->key;
	struct writer *out = &encoder->message;
	wire_put_number(out, FUNCTION_ID, entry->id);
	put_string(encoder, out, FUNCTION_NAME, function->name);
	put_string(encoder, out, FUNCTION_SYSTEM_NAME, function->system_name);
	put_string(encoder, out, FUNCTION_FILE, function->file);
	wire_put_number(out, FUNCTION_START_LINE, (uint64_t)function->start_line);
	wire_put_message(&encoder->file, PROFILE_FUNCTION, out);
}

static void put_location(struct encoder *encoder, const struct pprof_entry *entry)
{
	const struct pprof *profile = encoder->profile;
	const struct pprof_location *location = entry->key;
	struct writer *out = &encoder->message, *inner = &encoder->inner;
	uint64_t start = location->is_relative
				 ? map_find(&profile->placements, &location->mapping)->start
				 : 0;
	wire_put_number(out, LOCATION_ID, entry->id);
	wire_put_number(out, LOCATION_MAPPING, id_of(&profile->mappings, location->mapping));
	wire_put_number(out, LOCATION_ADDRESS, start + location->address);
	for (size_t i = 0; i < location->line_count; i++) {
		const struct pprof_line *line = &location->lines[i];
		wire_put_number(inner, LINE_FUNCTION, id_of(&profile->functions, line->function));
		wire_put_number(inner, LINE_NUMBER, (uint64_t)line->number);
		wire_put_number(inner, LINE_COLUMN, (uint64_t)line->column);
		wire_put_message(out, LOCATION_LINE, inner);
	}
	wire_put_number(out, LOCATION_IS_FOLDED, location->is_folded);
	wire_put_message(&encoder->file, PROFILE_LOCATION, out);
}

static void put_sample(struct encoder *encoder, const struct pprof_entry *entry)
{
	const struct pprof *profile = encoder->profile;
	const struct pprof_stack *stack = entry->key;
	struct writer *out = &encoder->message, *inner = &encoder->inner;
	for (size_t i = 0; i < stack->depth; i++)
		put_uleb(inner, id_of(&profile->locations, stack->locations[i]));
	wire_put_message(out, SAMPLE_LOCATION, inner);
	for (size_t i = 0; i < profile->types.count; i++)
		put_uleb(inner, pprof_values(profile, entry)[i]);
	wire_put_message(out, SAMPLE_VALUE, inner);
	for (size_t i = 0; i < stack->label_count; i++) {
		const struct pprof_label *label = &pprof_labels(stack)[i];
		put_string(encoder, inner, LABEL_KEY, label->key);
		put_string(encoder, inner, LABEL_TEXT, label->text);
		wire_put_number(inner, LABEL_NUMBER, label->number);
		put_string(encoder, inner, LABEL_UNIT, label->unit);
		wire_put_message(out, SAMPLE_LABEL, inner);
	}
	wire_put_message(&encoder->file, PROFILE_SAMPLE, out);
}

static struct error *put_table(struct encoder *encoder, pprof_table *table,
			       int (*compare)(const void *, const void *, void *),
			       void (*put)(struct encoder *, const struct pprof_entry *))
{
	if (table->count == 0)
		return NULL;
	SCOPED(vec_deinit) entry_vec sorted = {0};
	TRY_ALLOC(vec_append(&sorted, table->items, table->count));
	qsort_r(sorted.items, sorted.count, sizeof(*sorted.items), compare, encoder->profile);
	for (size_t i = 0; i < sorted.count; i++) {
		struct pprof_entry *entry = map_find(table, &sorted.items[i].key);
		entry->id = i + 1;
		put(encoder, entry);
	}
	return NULL;
}

static void put_type(struct encoder *encoder, unsigned field, const struct pprof_type *type)
{
	put_string(encoder, &encoder->message, TYPE_NAME, type->name);
	put_string(encoder, &encoder->message, TYPE_UNIT, type->unit);
	wire_put_message(&encoder->file, field, &encoder->message);
}

static int compare_comments(const void *left, const void *right)
{
	const struct pprof_comment *a = left, *b = right;
	ORDER_BY(COMPARE(a->position, b->position));
	return strcmp(a->key, b->key);
}

static struct error *put_description(struct encoder *encoder)
{
	const struct pprof *profile = encoder->profile;
	struct writer *out = &encoder->file;
	vec_each(type, &profile->types)
		put_type(encoder, PROFILE_SAMPLE_TYPE, type);
	if (*profile->period_type.name || *profile->period_type.unit)
		put_type(encoder, PROFILE_PERIOD_TYPE, &profile->period_type);
	wire_put_number(out, PROFILE_PERIOD, profile->period);
	wire_put_number(out, PROFILE_TIME, profile->time);
	wire_put_number(out, PROFILE_DURATION, profile->duration);
	put_string(encoder, out, PROFILE_DROP_FRAMES, profile->notes[PPROF_DROP_FRAMES]);
	put_string(encoder, out, PROFILE_KEEP_FRAMES, profile->notes[PPROF_KEEP_FRAMES]);
	put_string(encoder, out, PROFILE_DEFAULT_SAMPLE_TYPE, profile->notes[PPROF_DEFAULT_TYPE]);
	put_string(encoder, out, PROFILE_DOC_URL, profile->notes[PPROF_DOC_URL]);
	if (profile->comments.count == 0)
		return NULL;

	SCOPED(vec_deinit) VEC(struct pprof_comment) comments = {0};
	TRY_ALLOC(vec_append(&comments, profile->comments.items, profile->comments.count));
	vec_sort(&comments, compare_comments);
	vec_each(comment, &comments)
		put_uleb(&encoder->message, string_index(encoder, comment->key));
	wire_put_message(out, PROFILE_COMMENT, &encoder->message);
	return NULL;
}

static struct error *put_gzip(struct writer *out, uint8_t *bytes, size_t size)
{
	enum { GZIP_WINDOW = 16 + MAX_WBITS, MEMORY_LEVEL = 8 };
	z_stream stream = {.next_in = bytes};
	TRY_ALLOC(deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
			       MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK);
	uint8_t block[16 * KIB];
	for (int status = Z_OK; status == Z_OK;) {
		size_t left = size - stream.total_in;
		stream.avail_in = (uInt)MIN(left, GIB);
		stream.next_out = block;
		stream.avail_out = sizeof(block);
		status = deflate(&stream, left <= GIB ? Z_FINISH : Z_NO_FLUSH);
		put_bytes(out, block, sizeof(block) - stream.avail_out);
	}
	deflateEnd(&stream);
	return NULL;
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

struct error *pprof_write(void *model, const struct write_options *options, struct writer *out,
			  struct warnings *warnings)
{
	struct pprof *profile = model;
	SCOPED(encoder_deinit) struct encoder encoder = {.profile = profile};
	const void *empty = intern(&profile->pool, "");
	TRY_ALLOC(empty && map_insert(&encoder.strings, &empty));
	TRY(put_description(&encoder));
	TRY(put_table(&encoder, &profile->mappings, compare_mappings, put_mapping));
	TRY(put_table(&encoder, &profile->functions, compare_functions, put_function));
	TRY(put_table(&encoder, &profile->locations, compare_locations, put_location));
	TRY(put_table(&encoder, &profile->stacks, compare_stacks, put_sample));
	vec_each(string, &encoder.strings)
		wire_put_bytes(&encoder.file, PROFILE_STRING, string->key, strlen(string->key));
	TRY(writer_error(&encoder.file));
	TRY(put_gzip(out, encoder.file.buffer.items, encoder.file.buffer.count));
	TRY(warn_of_types_left_out(profile, warnings));
	return options->is_converted ? NULL : check_start_lines(profile, warnings);
}
