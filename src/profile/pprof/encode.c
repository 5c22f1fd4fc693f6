#include "profile/pprof/encode.h"

#include <errno.h>

enum { STRINGS_PER_CHUNK = 4096 };

uint64_t pprof_string_index(pprof_strings *strings, const char *text, struct writer *out)
{
	const struct pprof_entry *entry = map_insert(strings, &(const void *){text});
	if (!entry)
		out->failure = ENOMEM;
	return entry ? (uint64_t)(entry - strings->items) : 0;
}

static void put_type(struct writer *out, pprof_strings *strings, unsigned field,
		     const struct pprof_type *type)
{
	uint64_t numbers[TYPE_END];
	numbers[TYPE_NAME] = pprof_string_index(strings, type->name, out);
	numbers[TYPE_UNIT] = pprof_string_index(strings, type->unit, out);
	wire_put_numbers(out, field, numbers + 1, TYPE_END - 1);
}

static int compare_comments(const void *left, const void *right)
{
	const struct pprof_comment *a = left, *b = right;
	return COMPARE(a->position, b->position) ?: strcmp(a->key, b->key);
}

struct error *pprof_put_description(struct writer *out, pprof_strings *strings,
				    const struct pprof *profile)
{
	static const unsigned note_fields[PPROF_NOTE_COUNT] = {
		[PPROF_DROP_FRAMES] = PROFILE_DROP_FRAMES,
		[PPROF_KEEP_FRAMES] = PROFILE_KEEP_FRAMES,
		[PPROF_DEFAULT_TYPE] = PROFILE_DEFAULT_SAMPLE_TYPE,
		[PPROF_DOC_URL] = PROFILE_DOC_URL,
	};
	vec_each(type, &profile->types)
		put_type(out, strings, PROFILE_SAMPLE_TYPE, type);
	if (*profile->period_type.name || *profile->period_type.unit)
		put_type(out, strings, PROFILE_PERIOD_TYPE, &profile->period_type);
	wire_put_number(out, PROFILE_PERIOD, profile->period);
	wire_put_number(out, PROFILE_TIME, profile->time);
	wire_put_number(out, PROFILE_DURATION, profile->duration);
	for (size_t i = 0; i < PPROF_NOTE_COUNT; i++)
		wire_put_number(out, note_fields[i],
				pprof_string_index(strings, profile->notes[i], out));
	if (profile->comments.count == 0)
		return NULL;

	SCOPED(vec_deinit) VEC(struct pprof_comment) comments = {0};
	TRY_ALLOC(vec_append(&comments, profile->comments.items, profile->comments.count));
	vec_sort(&comments, compare_comments);
	size_t start = wire_begin(out, PROFILE_COMMENT);
	vec_each(comment, &comments)
		put_uleb(out, pprof_string_index(strings, comment->key, out));
	wire_end(out, start);
	return NULL;
}

void pprof_put_mapping(struct writer *out, pprof_strings *strings, uint64_t id,
		       const struct pprof_mapping *mapping, uint64_t start)
{
	uint64_t numbers[MAPPING_END] = {[MAPPING_ID] = id,
					 [MAPPING_START] = start,
					 [MAPPING_LIMIT] = start + mapping->size,
					 [MAPPING_OFFSET] = mapping->offset};
	numbers[MAPPING_FILE] = pprof_string_index(strings, mapping->file, out);
	numbers[MAPPING_BUILD_ID] = pprof_string_index(strings, mapping->build_id, out);
	for (unsigned i = MAPPING_FIRST_FLAG; i < MAPPING_END; i++)
		numbers[i] = mapping->flags >> i & 1;
	wire_put_numbers(out, PROFILE_MAPPING, numbers + 1, MAPPING_END - 1);
}

void pprof_put_function(struct writer *out, pprof_strings *strings, uint64_t id,
			const struct pprof_function *function)
{
	uint64_t numbers[FUNCTION_END] = {[FUNCTION_ID] = id,
					  [FUNCTION_START_LINE] = (uint64_t)function->start_line};
	numbers[FUNCTION_NAME] = pprof_string_index(strings, function->name, out);
	numbers[FUNCTION_SYSTEM_NAME] = pprof_string_index(strings, function->system_name, out);
	numbers[FUNCTION_FILE] = pprof_string_index(strings, function->file, out);
	wire_put_numbers(out, PROFILE_FUNCTION, numbers + 1, FUNCTION_END - 1);
}

void pprof_put_label(struct writer *out, pprof_strings *strings, const struct pprof_label *label)
{
	uint64_t numbers[LABEL_END] = {[LABEL_NUMBER] = label->number};
	numbers[LABEL_KEY] = pprof_string_index(strings, label->key, out);
	numbers[LABEL_TEXT] = pprof_string_index(strings, label->text, out);
	numbers[LABEL_UNIT] = pprof_string_index(strings, label->unit, out);
	wire_put_numbers(out, SAMPLE_LABEL, numbers + 1, LABEL_END - 1);
}

static struct error *make_strings(void *self, UNUSED size_t worker, size_t index,
				  struct writer *chunk)
{
	const pprof_strings *strings = self;
	size_t start = index * STRINGS_PER_CHUNK;
	for (size_t i = start; i < MIN(start + STRINGS_PER_CHUNK, strings->count); i++)
		wire_put_bytes(chunk, PROFILE_STRING, strings->items[i].key,
			       strlen(strings->items[i].key));
	return NULL;
}

struct error *pprof_put_strings(struct gzip_writer *gzip, const pprof_strings *strings)
{
	return gzip_put_chunks(gzip, (strings->count + STRINGS_PER_CHUNK - 1) / STRINGS_PER_CHUNK,
			       make_strings, (void *)strings);
}

size_t pprof_begin_location(struct writer *out, uint64_t id, uint64_t mapping, uint64_t address)
{
	size_t start = wire_begin(out, PROFILE_LOCATION);
	wire_put_number(out, LOCATION_ID, id);
	wire_put_number(out, LOCATION_MAPPING, mapping);
	wire_put_number(out, LOCATION_ADDRESS, address);
	return start;
}

static uint8_t *store_bytes(uint8_t *at, const struct cursor *bytes)
{
	return cursor_left(bytes) ? mempcpy(at, bytes->at, cursor_left(bytes)) : at;
}

void pprof_put_sample(struct writer *out, const struct encoded_sample *sample)
{
	size_t ids = cursor_left(&sample->leaves) + cursor_left(&sample->callers), values = 0;
	for (size_t i = 0; i < sample->value_count; i++)
		values += wire_varint_size(sample->values[i]);
	size_t size = wire_bytes_size(ids) + wire_bytes_size(values) + cursor_left(&sample->labels);
	uint8_t *at = writer_reserve(out, wire_bytes_size(size));
	if (!at)
		return;
	at = wire_store_head(at, PROFILE_SAMPLE, WIRE_BYTES, size);
	at = wire_store_head(at, SAMPLE_LOCATION, WIRE_BYTES, ids);
	at = store_bytes(store_bytes(at, &sample->leaves), &sample->callers);
	at = wire_store_head(at, SAMPLE_VALUE, WIRE_BYTES, values);
	for (size_t i = 0; i < sample->value_count; i++)
		at = store_uleb(at, sample->values[i]);
	writer_advance(out, store_bytes(at, &sample->labels));
}
