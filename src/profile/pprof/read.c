#include "profile/pprof/reader.h"

#define MAX_CONTENT_SIZE (4 * GIB)
#define MAX_FIELD_SIZE (16 * MIB)

static void reader_deinit(struct pprof_reader *reader)
{
	lookahead_deinit(&reader->ahead);
	merging_deinit(&reader->merging);
	vec_deinit(&reader->strings);
	map_deinit(&reader->mappings);
	map_deinit(&reader->functions);
	map_deinit(&reader->locations);
	pprof_deinit(&reader->unresolved);
	vec_deinit(&reader->ids);
	vec_deinit(&reader->values);
	vec_deinit(&reader->recent);
	for (size_t i = 0; i < PROFILE_END; i++)
		vec_deinit(&reader->held[i]);
	map_deinit(&reader->comments);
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

struct error *pprof_read_numbers(struct pprof_reader *reader, const struct wire_field *message,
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

struct error *pprof_find_string(const struct pprof_reader *reader, uint64_t offset,
				const char *what, uint64_t index, const char **text)
{
	if (index >= reader->strings.count)
		return error_damaged(offset, "%s is string %" PRIu64 ", but there are %zu", what,
				     index, reader->strings.count);
	*text = reader->strings.items[index];
	return NULL;
}

static struct error *find_id(const id_map *ids, const pprof_table *table,
			     const struct wire_field *field, const char *what, uint64_t id,
			     void *object)
{
	const struct numbered *numbered = map_find(ids, &id);
	if (!numbered)
		return no_such_id(field->offset, what, id);
	*(const void **)object = table->items[numbered->number - 1].key;
	return NULL;
}

static void set_id(id_map *ids, const pprof_table *table, uint64_t id, const void *object)
{
	map_find(ids, &id)->number = (uint32_t)(map_find(table, &object) - table->items) + 1;
}

static struct error *read_type(struct pprof_reader *reader, const struct wire_field *field,
			       struct pprof_type *type)
{
	uint64_t numbers[TYPE_END];
	TRY(pprof_read_numbers(reader, field, "a value type", numbers, TYPE_END, 0));
	TRY(pprof_find_string(reader, field->offset, "a type's name", numbers[TYPE_NAME],
			      &type->name));
	return pprof_find_string(reader, field->offset, "a type's unit", numbers[TYPE_UNIT],
				 &type->unit);
}

static struct error *read_mapping(struct pprof_reader *reader, const struct wire_field *field)
{
	struct pprof *profile = reader->profile;
	uint64_t numbers[MAPPING_END];
	TRY(pprof_read_numbers(reader, field, "a mapping", numbers, MAPPING_END, 0));
	struct pprof_mapping mapping = {.size = numbers[MAPPING_LIMIT] - numbers[MAPPING_START],
					.offset = numbers[MAPPING_OFFSET]};
	TRY(pprof_find_string(reader, field->offset, "a mapping's file", numbers[MAPPING_FILE],
			      &mapping.file));
	TRY(pprof_find_string(reader, field->offset, "a build id", numbers[MAPPING_BUILD_ID],
			      &mapping.build_id));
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
	set_id(&reader->mappings, &profile->mappings, numbers[MAPPING_ID], interned);
	return NULL;
}

static struct error *read_function(struct pprof_reader *reader, const struct wire_field *field)
{
	uint64_t numbers[FUNCTION_END];
	TRY(pprof_read_numbers(reader, field, "a function", numbers, FUNCTION_END, 0));
	struct pprof_function function = {.start_line = (int64_t)numbers[FUNCTION_START_LINE]};
	TRY(pprof_find_string(reader, field->offset, "a function's name", numbers[FUNCTION_NAME],
			      &function.name));
	TRY(pprof_find_string(reader, field->offset, "a function's system name",
			      numbers[FUNCTION_SYSTEM_NAME], &function.system_name));
	TRY(pprof_find_string(reader, field->offset, "a function's file", numbers[FUNCTION_FILE],
			      &function.file));
	const void *interned;
	TRY(pprof_intern(reader->profile, &reader->profile->functions, &function, sizeof(function),
			 &interned));
	set_id(&reader->functions, &reader->profile->functions, numbers[FUNCTION_ID], interned);
	return NULL;
}

static struct error *read_amount(const struct wire_field *field, const char *what, uint64_t *amount)
{
	*amount = field->value;
	return *amount > PPROF_MAX_VALUE ? error_damaged(field->offset, "%s is negative", what)
					 : NULL;
}

static struct error *read_line(struct pprof_reader *reader, const struct wire_field *field)
{
	uint64_t numbers[LINE_END];
	TRY(pprof_read_numbers(reader, field, "a line", numbers, LINE_END, 0));
	struct pprof_line line = {.number = (int64_t)numbers[LINE_NUMBER],
				  .column = (int64_t)numbers[LINE_COLUMN]};
	TRY(find_id(&reader->functions, &reader->profile->functions, field, "function",
		    numbers[LINE_FUNCTION], &line.function));
	put_bytes(&reader->profile->draft, &line, sizeof(line));
	return NULL;
}

static struct error *read_location(struct pprof_reader *reader, const struct wire_field *field)
{
	struct pprof *profile = reader->profile;
	uint64_t numbers[LOCATION_END];
	TRY(pprof_read_numbers(reader, field, "a location", numbers, LOCATION_END, LOCATION_LINE));
	struct pprof_location location = {.address = numbers[LOCATION_ADDRESS],
					  .is_folded = numbers[LOCATION_IS_FOLDED] != 0};
	if (numbers[LOCATION_MAPPING]) {
		TRY(find_id(&reader->mappings, &profile->mappings, field, "mapping",
			    numbers[LOCATION_MAPPING], &location.mapping));
		uint64_t start = map_find(&profile->placements, &location.mapping)->start;
		location.is_relative = location.address - start < location.mapping->size;
		location.address -= location.is_relative ? start : 0;
	}

	put_bytes(&profile->draft, &location, sizeof(location));
	struct cursor in = field->bytes;
	for (struct wire_field line; wire_next(&in, &line);) {
		if (line.number != LOCATION_LINE)
			continue;
		location.line_count++;
		TRY(read_line(reader, &line));
	}
	writer_patch(&profile->draft, 0, &location, sizeof(location));
	return pprof_intern_draft(profile, &profile->locations,
				  &map_find(&reader->locations, &numbers[LOCATION_ID])->number);
}

static struct error *read_held_field(struct pprof_reader *reader, const struct wire_field *field)
{
	struct pprof *profile = reader->profile;
	const char **notes = profile->notes;
	switch (field->number) {
	case PROFILE_SAMPLE_TYPE:
		TRY_ALLOC(vec_add(&profile->types));
		return read_type(reader, field, &vec_last(&profile->types));
	case PROFILE_MAPPING:
		return read_mapping(reader, field);
	case PROFILE_FUNCTION:
		return read_function(reader, field);
	case PROFILE_DROP_FRAMES:
		return pprof_find_string(reader, field->offset, "drop_frames", field->value,
					 &notes[PPROF_DROP_FRAMES]);
	case PROFILE_KEEP_FRAMES:
		return pprof_find_string(reader, field->offset, "keep_frames", field->value,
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
	case PROFILE_LOCATION:
		return read_location(reader, field);
	case PROFILE_DEFAULT_SAMPLE_TYPE:
		return pprof_find_string(reader, field->offset, "default_sample_type", field->value,
					 &notes[PPROF_DEFAULT_TYPE]);
	case PROFILE_DOC_URL:
		return pprof_find_string(reader, field->offset, "doc_url", field->value,
					 &notes[PPROF_DOC_URL]);
	default:
		return NULL;
	}
}

static struct error *read_held(struct pprof_reader *reader, unsigned number)
{
	byte_vec *held = &reader->held[number];
	for (struct cursor in = cursor_over(held->items, held->count, 0); cursor_left(&in) > 0;) {
		uint64_t offset = cursor_uleb(&in);
		struct cursor rest = cursor_over(in.at, cursor_left(&in), offset);
		struct wire_field field;
		if (wire_next(&rest, &field))
			TRY(read_held_field(reader, &field));
		in.at = rest.at;
	}
	vec_deinit(held);
	return NULL;
}

static void note_repeat(struct pprof_reader *reader, const struct wire_field *field)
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

static struct error *read_string(struct pprof_reader *reader, const struct wire_field *field)
{
	size_t length = cursor_left(&field->bytes);
	if (memchr(field->bytes.at, 0, length))
		return error_damaged(field->offset, "a string holds a zero byte");
	if (length > 0 && reader->strings.count == 0)
		return error_damaged(field->offset, "the first string is not empty");
	size_t known = reader->profile->pool.strings.count;
	const char *text =
		intern_bytes(&reader->profile->pool, (const char *)field->bytes.at, length);
	TRY_ALLOC(text && vec_push(&reader->strings, text));
	reader->repeated_strings += reader->profile->pool.strings.count == known;
	return reader->repeated_strings > MAX_REPEATED_STRINGS
		       ? past_limit(field->offset, MAX_REPEATED_STRINGS, "repeated strings")
		       : NULL;
}

static struct error *note_comments(struct pprof_reader *reader, const struct wire_field *field)
{
	for (struct cursor in = field->bytes; cursor_left(&in) > 0;) {
		uint64_t index = wire_varint(&in);
		TRY(check_end(&in, "a comment"));
		struct numbered *comment = map_insert(&reader->comments, &index);
		TRY_ALLOC(comment);
		comment->offset = field->offset;
	}
	return NULL;
}

static struct error *check_inline_depth(const struct wire_field *location)
{
	struct cursor in = location->bytes;
	size_t lines = 0;
	for (struct wire_field field; wire_next(&in, &field);)
		if (field.number == LOCATION_LINE && ++lines > MAX_INLINE_DEPTH)
			return past_limit(field.offset, MAX_INLINE_DEPTH, "inline frames");
	return NULL;
}

/* Of a mapping, location or function. A repeat is refused here, before it takes memory. */
static struct error *define_id(id_map *ids, const struct wire_field *message, const char *what)
{
	_Static_assert((int)MAPPING_ID == LOCATION_ID && (int)MAPPING_ID == FUNCTION_ID,
		       "one field");
	struct cursor in = message->bytes;
	uint64_t id = 0;
	for (struct wire_field field; wire_next(&in, &field);) {
		if (field.number == MAPPING_ID && field.type != WIRE_VARINT)
			return wrong_type(&field, what);
		id = field.number == MAPPING_ID ? field.value : id;
	}
	TRY(check_end(&in, what));
	struct numbered *numbered = map_insert(ids, &id);
	TRY_ALLOC(numbered);
	if (id == 0 || numbered->is_defined)
		return error_damaged(message->offset, "%s id %" PRIu64 " is reserved or repeated",
				     what + strlen("a "), id);
	numbered->is_defined = true;
	return NULL;
}

static struct error *hold(byte_vec *held, const struct wire_field *field)
{
	uint8_t offset[MAX_ULEB_SIZE];
	size_t size = field->bytes.end_offset - field->offset;
	TRY_ALLOC(vec_append(held, offset, (size_t)(store_uleb(offset, field->offset) - offset)) &&
		  vec_append(held, field->bytes.end - size, size));
	return NULL;
}

static struct error *take_field(struct pprof_reader *reader, const struct wire_field *field)
{
	if (field->number >= PROFILE_END) {
		reader->unknown_field = field->offset + 1;
		return NULL;
	}
	if (!has_right_type(field))
		return wrong_type(field, "the profile");
	note_repeat(reader, field);
	switch (field->number) {
	case PROFILE_SAMPLE:
		return pprof_read_sample(reader, field);
	case PROFILE_STRING:
		return read_string(reader, field);
	case PROFILE_COMMENT:
		return note_comments(reader, field);
	case PROFILE_SAMPLE_TYPE:
		if (++reader->type_count > MAX_SAMPLE_TYPES)
			return past_limit(field->offset, MAX_SAMPLE_TYPES, "sample types");
		break;
	case PROFILE_MAPPING:
		TRY(define_id(&reader->mappings, field, "a mapping"));
		break;
	case PROFILE_LOCATION:
		/* A line takes two bytes at least. */
		if (cursor_left(&field->bytes) / 2 > MAX_INLINE_DEPTH)
			TRY(check_inline_depth(field));
		TRY(define_id(&reader->locations, field, "a location"));
		break;
	case PROFILE_FUNCTION:
		TRY(define_id(&reader->functions, field, "a function"));
		break;
	default: /* the last one counts */
		reader->held[field->number].count = 0;
	}
	return hold(&reader->held[field->number], field);
}

/* Gives a number of 0 at the end. */
static struct error *next_field(struct lookahead *ahead, struct wire_field *field)
{
	TRY(look_ahead(ahead, 2 * MAX_ULEB_SIZE));
	struct cursor head = ahead->in;
	if (wire_varint(&head) % (1 << WIRE_TYPE_BITS) == WIRE_BYTES) {
		uint64_t size = wire_varint(&head);
		TRY(look_ahead(ahead, MIN(size, MAX_FIELD_SIZE) + 2 * MAX_ULEB_SIZE));
		if (size > MAX_FIELD_SIZE && cursor_left(&ahead->in) > MAX_FIELD_SIZE)
			return past_limit(cursor_offset(&ahead->in), MAX_FIELD_SIZE / MIB,
					  "MiB in a field");
	}
	if (!wire_next(&ahead->in, field))
		field->number = 0;
	return check_end(&ahead->in, "a field of the profile");
}

static struct error *warn_of_unknown_fields(const struct pprof_reader *reader, const char *name,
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

static struct error *read_profile(struct pprof_reader *reader)
{
	for (struct wire_field field;;) {
		TRY(next_field(&reader->ahead, &field));
		if (field.number == 0)
			break;
		TRY(take_field(reader, &field));
	}
	struct pprof *profile = reader->profile;
	uint64_t end = cursor_offset(&reader->ahead.in);
	if (reader->strings.count == 0)
		return error_damaged(end, "the string table is missing");
	if (reader->type_count == 0)
		return error_damaged(end, "the sample types are missing");
	const char *empty = reader->strings.items[0];
	profile->period_type = (struct pprof_type){empty, empty};
	for (size_t i = 0; i < PPROF_NOTE_COUNT; i++)
		profile->notes[i] = empty;

	for (unsigned number = 1; number < PROFILE_END; number++)
		if (number != PROFILE_LOCATION)
			TRY(read_held(reader, number));
	TRY(read_held(reader, PROFILE_LOCATION));
	vec_each(comment, &reader->comments) {
		const char *text = NULL;
		TRY(pprof_find_string(reader, comment->offset, "a comment", comment->key, &text));
		TRY(pprof_add_comment(profile, text, profile->comments.count));
	}
	return pprof_resolve_samples(reader);
}

/* The sign of a second profile may come after its first clash with the one before. */
static void look_for_repeat(struct pprof_reader *reader)
{
	for (struct wire_field field; !reader->repeat;) {
		struct error *error = next_field(&reader->ahead, &field);
		bool is_over = error || field.number == 0;
		error_destroy(error);
		if (is_over)
			return;
		note_repeat(reader, &field);
	}
}

/* Joined profiles read as one whose ids clash. Nothing marks where one ends and the next starts. */
static struct error *explain_damage(struct pprof_reader *reader, struct error *error)
{
	if (!error_is_damage(error))
		return error;
	look_for_repeat(reader);
	if (!reader->repeat)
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
	SCOPED(reader_deinit)
	struct pprof_reader reader = {
		model,
		.ahead = {in, MAX_CONTENT_SIZE, .remedy = "take shorter profiles, and merge them"}};
	TRY(lookahead_finish(&reader.ahead, explain_damage(&reader, read_profile(&reader))));
	TRY(warn_if_saturated(&reader.merging, FINDING_SATURATED, in, warnings));
	return warn_of_unknown_fields(&reader, in->name, warnings);
}
