/* Anything may refer to what comes later, so the file is held whole, and read in four passes. */
#include "profile/pprof/profile.h"
#include "profile/pprof/schema.h"
#include "profile/pprof/wire.h"
#include "profile/reading.h"

enum { MAX_SAMPLE_TYPES = 256, MAX_INLINE_DEPTH = 1024 };

struct numbered {
	uint64_t key;
	const void *object;
};

typedef MAP(struct numbered) id_map;

struct reader {
	struct pprof *profile;
	byte_vec file;
	text_vec strings;
	id_map mappings, functions, locations;
	number_vec values;
	struct merging merging;
	uint64_t unknown_field; /* the offset of the last, plus 1 */
	/* For telling profiles that were joined from a damaged one. */
	uint32_t fields_seen;
	uint64_t repeat; /* the offset of a second of what a profile has only one of; or 0 */
};

static void reader_deinit(struct reader *reader)
{
	vec_deinit(&reader->file);
	vec_deinit(&reader->strings);
	map_deinit(&reader->mappings);
	map_deinit(&reader->functions);
	map_deinit(&reader->locations);
	vec_deinit(&reader->values);
	merging_deinit(&reader->merging);
}

static bool has_right_type(const struct wire_field *field)
{
	if (field->number <= PROFILE_STRING || field->number == PROFILE_PERIOD_TYPE)
		return field->type == WIRE_BYTES;
	return field->type == WIRE_VARINT ||
	       (field->number == PROFILE_COMMENT && field->type == WIRE_BYTES);
}

static bool is_value_type(struct cursor message)
{
	struct wire_field field;
	return wire_next(&message, &field) && field.number == TYPE_NAME &&
	       field.type == WIRE_VARINT &&
	       (!wire_next(&message, &field) || field.number == TYPE_UNIT) &&
	       cursor_left(&message) == 0 && !message.failed;
}

/* There is no magic number: look for a value type, or a run of fields that text would not hold. */
bool pprof_recognise(const uint8_t *head, size_t size)
{
	enum { CONVINCING_RUN = 8 };
	struct cursor in = cursor_over(head, size, 0);
	struct wire_field field;
	bool is_binary = false;
	for (size_t run = 1;
	     wire_next(&in, &field) && field.number < PROFILE_END && has_right_type(&field);
	     run++) {
		is_binary |= field.number == PROFILE_STRING && cursor_left(&field.bytes) == 0;
		is_binary |= field.number > PROFILE_SAMPLE_TYPE && field.number < PROFILE_STRING;
		if (is_binary && run >= CONVINCING_RUN)
			return true;
		if ((field.number == PROFILE_SAMPLE_TYPE || field.number == PROFILE_PERIOD_TYPE) &&
		    is_value_type(field.bytes))
			return true;
	}
	return false;
}

static struct error *check_end(const struct cursor *message, const char *what)
{
	return message->failed
		       ? error_damaged(cursor_offset(message), "%s is cut short or malformed", what)
		       : NULL;
}

static struct error *wrong_type(const struct wire_field *field, const char *what)
{
	return error_damaged(field->offset, "field %" PRIu64 " of %s has the wrong wire type",
			     field->number, what);
}

/* Reads the numbers of a message, by field number. Field `nested`, if not 0, holds messages. */
static struct error *read_numbers(struct reader *reader, const struct wire_field *message,
				  const char *what, uint64_t *numbers, size_t count, size_t nested)
{
	struct cursor in = message->bytes;
	memset(numbers, 0, count * sizeof(*numbers));
	for (struct wire_field field; wire_next(&in, &field);) {
		if (field.number >= count)
			reader->unknown_field = field.offset + 1;
		else if (field.type != (field.number == nested ? WIRE_BYTES : WIRE_VARINT))
			return wrong_type(&field, what);
		else
			numbers[field.number] = field.value;
	}
	return check_end(&in, what);
}

static struct error *find_string(const struct reader *reader, const struct wire_field *field,
				 const char *what, uint64_t index, const char **text)
{
	if (index >= reader->strings.count)
		return error_damaged(field->offset, "%s is string %" PRIu64 ", but there are %zu",
				     what, index, reader->strings.count);
	*text = reader->strings.items[index];
	return NULL;
}

static struct error *find_id(const id_map *ids, const struct wire_field *field, const char *what,
			     uint64_t id, void *object)
{
	const struct numbered *numbered = map_find(ids, &id);
	if (!numbered)
		return error_damaged(field->offset, "there is no %s with id %" PRIu64, what, id);
	*(const void **)object = numbered->object;
	return NULL;
}

static struct error *add_id(id_map *ids, const struct wire_field *field, const char *what,
			    uint64_t id, const void *object)
{
	struct numbered *numbered = map_insert(ids, &id);
	TRY_ALLOC(numbered);
	if (id == 0 || numbered->object)
		return error_damaged(field->offset, "%s id %" PRIu64 " is reserved or repeated",
				     what, id);
	numbered->object = object;
	return NULL;
}

static void note_repeat(struct reader *reader, const struct wire_field *field)
{
	bool is_single = field->number == PROFILE_STRING
				 ? cursor_left(&field->bytes) == 0
				 : field->number >= PROFILE_TIME && field->number <= PROFILE_PERIOD;
	if (!is_single)
		return;
	if (reader->fields_seen >> field->number & 1 && !reader->repeat)
		reader->repeat = field->offset;
	reader->fields_seen |= 1U << field->number;
}

static struct error *read_string(struct reader *reader, const struct wire_field *field)
{
	if (field->number >= PROFILE_END)
		reader->unknown_field = field->offset + 1;
	else if (!has_right_type(field))
		return wrong_type(field, "the profile");
	note_repeat(reader, field);
	if (field->number != PROFILE_STRING)
		return NULL;
	size_t length = cursor_left(&field->bytes);
	if (memchr(field->bytes.at, 0, length))
		return error_damaged(field->offset, "a string holds a zero byte");
	if (length > 0 && reader->strings.count == 0)
		return error_damaged(field->offset, "the first string is not empty");
	const char *text =
		intern_bytes(&reader->profile->pool, (const char *)field->bytes.at, length);
	TRY_ALLOC(text && vec_push(&reader->strings, text));
	return NULL;
}

static struct error *read_type(struct reader *reader, const struct wire_field *field,
			       struct pprof_type *type)
{
	uint64_t numbers[TYPE_END];
	TRY(read_numbers(reader, field, "a value type", numbers, TYPE_END, 0));
	TRY(find_string(reader, field, "a type's name", numbers[TYPE_NAME], &type->name));
	return find_string(reader, field, "a type's unit", numbers[TYPE_UNIT], &type->unit);
}

static struct error *read_mapping(struct reader *reader, const struct wire_field *field)
{
	struct pprof *profile = reader->profile;
	uint64_t numbers[MAPPING_END];
	TRY(read_numbers(reader, field, "a mapping", numbers, MAPPING_END, 0));
	struct pprof_mapping mapping = {.size = numbers[MAPPING_LIMIT] - numbers[MAPPING_START],
					.offset = numbers[MAPPING_OFFSET]};
	TRY(find_string(reader, field, "a mapping's file", numbers[MAPPING_FILE], &mapping.file));
	TRY(find_string(reader, field, "a build id", numbers[MAPPING_BUILD_ID], &mapping.build_id));
	for (unsigned i = MAPPING_FIRST_FLAG; i < MAPPING_END; i++)
		mapping.flags |= (uint64_t)(numbers[i] != 0) << i;

	const struct pprof_mapping *interned;
	TRY(pprof_intern(profile, &profile->mappings, &mapping, sizeof(mapping), &interned));
	struct pprof_placement *placement = map_find(&profile->placements, &interned);
	if (placement) {
		mapping.repeat = ++placement->repeats;
		TRY(pprof_intern(profile, &profile->mappings, &mapping, sizeof(mapping),
				 &interned));
	}
	TRY_ALLOC(placement = map_insert(&profile->placements, &interned));
	placement->start = numbers[MAPPING_START];
	placement->is_main = profile->placements.count == 1;
	return add_id(&reader->mappings, field, "mapping", numbers[MAPPING_ID], interned);
}

static struct error *read_function(struct reader *reader, const struct wire_field *field)
{
	uint64_t numbers[FUNCTION_END];
	TRY(read_numbers(reader, field, "a function", numbers, FUNCTION_END, 0));
	struct pprof_function function = {.start_line = (int64_t)numbers[FUNCTION_START_LINE]};
	TRY(find_string(reader, field, "a function's name", numbers[FUNCTION_NAME],
			&function.name));
	TRY(find_string(reader, field, "a function's system name", numbers[FUNCTION_SYSTEM_NAME],
			&function.system_name));
	TRY(find_string(reader, field, "a function's file", numbers[FUNCTION_FILE],
			&function.file));
	const void *interned;
	TRY(pprof_intern(reader->profile, &reader->profile->functions, &function, sizeof(function),
			 &interned));
	return add_id(&reader->functions, field, "function", numbers[FUNCTION_ID], interned);
}

static struct error *read_comments(struct reader *reader, const struct wire_field *field)
{
	struct cursor in = field->bytes;
	while (cursor_left(&in) > 0) {
		uint64_t index = wire_varint(&in);
		const char *text = NULL;
		TRY(check_end(&in, "a comment"));
		TRY(find_string(reader, field, "a comment", index, &text));
		TRY(pprof_add_comment(reader->profile, text, reader->profile->comments.count));
	}
	return NULL;
}

static struct error *read_amount(const struct wire_field *field, const char *what, uint64_t *amount)
{
	*amount = field->value;
	return *amount > PPROF_MAX_VALUE ? error_damaged(field->offset, "%s is negative", what)
					 : NULL;
}

/* All that refers only to strings. */
static struct error *read_description(struct reader *reader, const struct wire_field *field)
{
	struct pprof *profile = reader->profile;
	const char **notes = profile->notes;
	switch (field->number) {
	case PROFILE_SAMPLE_TYPE:
		if (profile->types.count == MAX_SAMPLE_TYPES)
			return error_damaged(field->offset,
					     "more than the limit of %d sample types",
					     MAX_SAMPLE_TYPES);
		TRY_ALLOC(vec_add(&profile->types));
		return read_type(reader, field, &vec_last(&profile->types));
	case PROFILE_MAPPING:
		return read_mapping(reader, field);
	case PROFILE_FUNCTION:
		return read_function(reader, field);
	case PROFILE_DROP_FRAMES:
		return find_string(reader, field, "drop_frames", field->value,
				   &notes[PPROF_DROP_FRAMES]);
	case PROFILE_KEEP_FRAMES:
		return find_string(reader, field, "keep_frames", field->value,
				   &notes[PPROF_KEEP_FRAMES]);
	case PROFILE_TIME:
		profile->time = field->value;
		return NULL;
	case PROFILE_DURATION:
		return read_amount(field, "the duration", &profile->duration);
	case PROFILE_PERIOD_TYPE:
		return read_type(reader, field, &profile->period_type);
	case PROFILE_PERIOD:
		return read_amount(field, "the period", &profile->period);
	case PROFILE_COMMENT:
		return read_comments(reader, field);
	case PROFILE_DEFAULT_SAMPLE_TYPE:
		return find_string(reader, field, "default_sample_type", field->value,
				   &notes[PPROF_DEFAULT_TYPE]);
	case PROFILE_DOC_URL:
		return find_string(reader, field, "doc_url", field->value, &notes[PPROF_DOC_URL]);
	default:
		return NULL;
	}
}

static struct error *read_line(struct reader *reader, const struct wire_field *field)
{
	uint64_t numbers[LINE_END];
	TRY(read_numbers(reader, field, "a line", numbers, LINE_END, 0));
	struct pprof_line line = {.number = (int64_t)numbers[LINE_NUMBER],
				  .column = (int64_t)numbers[LINE_COLUMN]};
	TRY(find_id(&reader->functions, field, "function", numbers[LINE_FUNCTION], &line.function));
	put_bytes(&reader->profile->draft, &line, sizeof(line));
	return NULL;
}

static struct error *read_location(struct reader *reader, const struct wire_field *field)
{
	if (field->number != PROFILE_LOCATION)
		return NULL;
	struct pprof *profile = reader->profile;
	uint64_t numbers[LOCATION_END];
	TRY(read_numbers(reader, field, "a location", numbers, LOCATION_END, LOCATION_LINE));
	struct pprof_location location = {.address = numbers[LOCATION_ADDRESS],
					  .is_folded = numbers[LOCATION_IS_FOLDED] != 0};
	if (numbers[LOCATION_MAPPING]) {
		TRY(find_id(&reader->mappings, field, "mapping", numbers[LOCATION_MAPPING],
			    &location.mapping));
		uint64_t start = map_find(&profile->placements, &location.mapping)->start;
		location.is_relative = location.address - start < location.mapping->size;
		location.address -= location.is_relative ? start : 0;
	}

	put_bytes(&profile->draft, &location, sizeof(location));
	struct cursor in = field->bytes;
	for (struct wire_field line; wire_next(&in, &line);) {
		if (line.number != LOCATION_LINE)
			continue;
		if (++location.line_count > MAX_INLINE_DEPTH)
			return error_damaged(line.offset, "more than the limit of %d inline frames",
					     MAX_INLINE_DEPTH);
		TRY(read_line(reader, &line));
	}
	writer_patch(&profile->draft, 0, &location, sizeof(location));
	const void *interned;
	TRY(pprof_intern_draft(profile, &profile->locations, &interned));
	return add_id(&reader->locations, field, "location", numbers[LOCATION_ID], interned);
}

static struct error *read_label(struct reader *reader, const struct wire_field *field)
{
	uint64_t numbers[LABEL_END];
	if (field->type != WIRE_BYTES)
		return wrong_type(field, "a sample");
	TRY(read_numbers(reader, field, "a label", numbers, LABEL_END, 0));
	struct pprof_label label = {.number = numbers[LABEL_NUMBER]};
	TRY(find_string(reader, field, "a label's key", numbers[LABEL_KEY], &label.key));
	TRY(find_string(reader, field, "a label's text", numbers[LABEL_TEXT], &label.text));
	TRY(find_string(reader, field, "a label's unit", numbers[LABEL_UNIT], &label.unit));
	put_bytes(&reader->profile->draft, &label, sizeof(label));
	return NULL;
}

/* A sample's locations or values. */
static struct error *read_list(struct reader *reader, const struct wire_field *field,
			       struct pprof_stack *stack)
{
	if (field->type != WIRE_VARINT && field->type != WIRE_BYTES)
		return wrong_type(field, "a sample");
	for (struct cursor in = field->bytes; cursor_left(&in) > 0;) {
		uint64_t number = wire_varint(&in);
		TRY(check_end(&in, "a sample"));
		if (field->number == SAMPLE_LOCATION) {
			const void *location;
			TRY(find_id(&reader->locations, field, "location", number, &location));
			put_bytes(&reader->profile->draft, &location, sizeof(location));
			stack->depth++;
		} else if (number <= PPROF_MAX_VALUE) {
			TRY_ALLOC(vec_push(&reader->values, number));
		} else {
			return error_fix(
				error_damaged(field->offset, "a sample's value is negative"),
				"give the profiles themselves, not their difference");
		}
	}
	return NULL;
}

static struct error *read_sample(struct reader *reader, const struct wire_field *sample)
{
	if (sample->number != PROFILE_SAMPLE)
		return NULL;
	struct pprof *profile = reader->profile;
	struct pprof_stack stack = {0};
	put_bytes(&profile->draft, &stack, sizeof(stack));
	reader->values.count = 0;

	struct wire_field field;
	struct cursor in = sample->bytes;
	while (wire_next(&in, &field)) {
		if (field.number < SAMPLE_LABEL)
			TRY(read_list(reader, &field, &stack));
		else if (field.number > SAMPLE_LABEL)
			reader->unknown_field = field.offset + 1;
	}
	TRY(check_end(&in, "a sample"));
	for (in = sample->bytes; wire_next(&in, &field);) {
		if (field.number == SAMPLE_LABEL) {
			TRY(read_label(reader, &field));
			stack.label_count++;
		}
	}
	if (reader->values.count != profile->types.count)
		return error_damaged(sample->offset, "a sample has %zu value%s for %zu type%s",
				     reader->values.count, plural(reader->values.count),
				     profile->types.count, plural(profile->types.count));
	writer_patch(&profile->draft, 0, &stack, sizeof(stack));
	return pprof_add_sample(profile, reader->values.items, &reader->merging);
}

static struct error *read_fields(struct reader *reader,
				 struct error *(*read)(struct reader *, const struct wire_field *))
{
	struct cursor in = cursor_over(reader->file.items, reader->file.count, 0);
	for (struct wire_field field; wire_next(&in, &field);)
		TRY(read(reader, &field));
	return check_end(&in, "a field of the profile");
}

static struct error *warn_of_unknown_fields(const struct reader *reader, const char *name,
					    struct warnings *warnings)
{
	if (!reader->unknown_field)
		return NULL;
	return warn(warnings, error_fix(error_new(FINDING_UNKNOWN_FIELD,
						  "%s: offset 0x%" PRIx64
						  ": fields newer than pgokit are left out",
						  name, reader->unknown_field - 1),
					"update pgokit if you need them"));
}

static struct error *read_profile(struct reader *reader)
{
	struct pprof *profile = reader->profile;
	TRY(read_fields(reader, read_string));
	if (reader->strings.count == 0)
		return error_damaged(reader->file.count, "the string table is missing");
	const char *empty = reader->strings.items[0];
	profile->period_type = (struct pprof_type){empty, empty};
	for (size_t i = 0; i < PPROF_NOTE_COUNT; i++)
		profile->notes[i] = empty;

	TRY(read_fields(reader, read_description));
	if (profile->types.count == 0)
		return error_damaged(reader->file.count, "the sample types are missing");
	TRY(read_fields(reader, read_location));
	return read_fields(reader, read_sample);
}

/* Joined profiles read as one whose ids clash. Nothing marks where one ends and the next starts. */
static struct error *explain_damage(const struct reader *reader, struct error *error)
{
	if (!error_is_damage(error) || !reader->repeat)
		return error;
	error_destroy(error);
	return error_fix(
		error_new(FINDING_CONCATENATED,
			  "offset 0x%" PRIx64 ": the file holds several profiles, joined "
			  "end to end",
			  reader->repeat),
		"write each profile to a file of its own, not with >> or cat, and add them "
		"up with `pgokit merge`");
}

struct error *pprof_read(struct stream *in, void *model, struct warnings *warnings)
{
	SCOPED(reader_deinit) struct reader reader = {.profile = model};
	TRY(read_whole(in, GIB, "take shorter profiles, and merge them", &reader.file));
	TRY(explain_damage(&reader, read_profile(&reader)));
	TRY(warn_if_saturated(&reader.merging, FINDING_SATURATED, in, warnings));
	return warn_of_unknown_fields(&reader, in->name, warnings);
}
