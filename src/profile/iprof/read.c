/* Keys may come in any order, so an item is gathered whole, and ids are checked at the end. */
#include "base/text.h"
#include "profile/iprof/add_up.h"
#include "profile/iprof/iprof.h"
#include "profile/iprof/json_tokens.h"
#include "profile/reading.h"
#include "profile/repetition.h"

/* The JVM's own limits are 65,535 bytes and 255 parameters. */
enum { MAX_NAME_SIZE = 65535, MAX_SIGNATURE = 1024, MAX_RECORDS = 1 << 20, MAX_QUOTED = 40 };
enum { NEWEST_MAJOR = 1 };

/* What a key of the outer object holds. The sections come first. */
enum part { PART_TYPES = IPROF_SECTIONS, PART_METHODS, PART_VERSION, PART_UNKNOWN };
enum field { FIELD_ID, FIELD_NAME, FIELD_SIGNATURE, FIELD_CONTEXT, FIELD_RECORDS, FIELD_UNKNOWN };

#define BIT(number) (1U << (number))

struct reader {
	struct iprof *profile;
	const char *file;
	struct warnings *warnings;
	unsigned parts_seen, layouts_seen;

	unsigned part;
	const char *part_key;
	unsigned item_depth; /* 2, or 1 for the legacy layout's bare object of monitors */
	size_t item_number;

	bool in_item;
	unsigned fields_seen;
	enum field field;
	const char *field_key;
	uint32_t id;
	struct writer name;
	VEC(uint32_t) signature;
	struct iprof_entry entry;
	unsigned numbers_in_record;

	/* Entries are kept as they come, unless most of a section's only repeat a context. */
	struct repetition repetition;
	bool has_added_up;
	struct merging repeats;
};

static void reader_deinit(struct reader *reader)
{
	writer_deinit(&reader->name);
	vec_deinit(&reader->signature);
	iprof_entry_deinit(&reader->entry);
	merging_deinit(&reader->repeats);
}

static const char *part_key(unsigned part, enum iprof_layout layout)
{
	static const char *const others[] = {"types", "methods", "version"};
	return part < IPROF_SECTIONS ? iprof_sections[part].keys[layout]
				     : others[part - IPROF_SECTIONS];
}

/* NULL if the items of `part` have no such field. */
static const char *field_key(unsigned part, enum field field, enum iprof_layout layout)
{
	const struct iprof_layout_format *keys = &iprof_layouts[layout];
	if ((part < IPROF_SECTIONS) != (field >= FIELD_CONTEXT))
		return NULL;
	switch (field) {
	case FIELD_ID:
		return "id";
	case FIELD_NAME:
		return part == PART_TYPES ? keys->type_name : keys->method_name;
	case FIELD_SIGNATURE:
		return part == PART_METHODS ? "signature" : NULL;
	case FIELD_CONTEXT:
		return part == IPROF_MONITORS && layout == IPROF_LEGACY ? NULL : keys->context;
	default:
		return "records";
	}
}

static bool has_key(const char *text, const char *key)
{
	for (const char *at = text; key && (at = strstr(at + 1, key));)
		if (at[-1] == '"' && at[strlen(key)] == '"')
			return true;
	return false;
}

bool iprof_recognise(const uint8_t *head, UNUSED size_t size)
{
	const char *text = (const char *)head + json_byte_order_mark_size(head);
	text += strspn(text, " \t\r\n");
	if (*text != '{')
		return false;
	for (unsigned part = 0; part < PART_VERSION; part++)
		for (enum iprof_layout layout = 0; layout < IPROF_LAYOUTS; layout++)
			if (has_key(text, part_key(part, layout)))
				return true;
	if (has_key(text, IPROF_INSTANCE_OF_KEY))
		return true;
	/* Much JSON has a version. This is for a file that is cut short after it. */
	return has_key(text, "version") && !strchr(text, '}');
}

static bool token_is(const struct json_token *token, const char *text)
{
	return text && strlen(text) == token->length && !memcmp(token->text, text, token->length);
}

/* `before` "the token's start" `after`. */
static struct error *about_token(enum finding_id id, const char *before,
				 const struct json_token *token, const char *after)
{
	char start[MAX_QUOTED + 1] = {0};
	memcpy(start, token->text, MIN(token->length, MAX_QUOTED));
	SCOPED(writer_deinit) struct writer quoted = {0};
	put_printable(&quoted, start);
	return error_new(id, "%s\"%s%s\"%s", before, writer_text(&quoted),
			 token->length > MAX_QUOTED ? "..." : "", after);
}

static struct error *expect(const struct json_token *token, enum json_token_kind kind)
{
	static const char *const names[] = {[JSON_OBJECT] = "an object",
					    [JSON_ARRAY] = "an array",
					    [JSON_STRING] = "a string",
					    [JSON_NUMBER] = "a number"};
	return LIKELY(token->kind == kind) ? NULL
					   : error_new(FINDING_DAMAGED, "expected %s", names[kind]);
}

static bool take_char(struct cursor *in, char wanted)
{
	bool found = in->at < in->end && *in->at == (uint8_t)wanted;
	in->at += found;
	return found;
}

static uint64_t take_digits(struct cursor *in, uint64_t maximum)
{
	const uint8_t *start = in->at;
	__uint128_t number = 0;
	for (; in->at < in->end && *in->at >= '0' && *in->at <= '9' && number <= maximum; in->at++)
		number = number * 10 + (unsigned)(*in->at - '0');
	if (in->at == start || number > maximum)
		cursor_fail(in);
	return (uint64_t)number;
}

static int32_t take_int(struct cursor *in)
{
	return (int32_t)(take_char(in, '-') ? -take_digits(in, (uint64_t)INT32_MAX + 1)
					    : take_digits(in, INT32_MAX));
}

static void require_char(struct cursor *in, char wanted)
{
	if (!take_char(in, wanted))
		cursor_fail(in);
}

static struct error *end_of_token(const struct cursor *in, const struct json_token *token,
				  const char *complaint)
{
	return in->failed || cursor_left(in) ? about_token(FINDING_DAMAGED, "", token, complaint)
					     : NULL;
}

static struct error *read_int(const struct json_token *token, int32_t *number)
{
	TRY(expect(token, JSON_NUMBER));
	struct cursor in = cursor_over(token->text, token->length, 0);
	*number = take_int(&in);
	return end_of_token(&in, token, " is not a 32-bit integer");
}

static struct error *read_count(const struct json_token *token, uint64_t *count)
{
	TRY(expect(token, JSON_NUMBER));
	struct cursor in = cursor_over(token->text, token->length, 0);
	*count = take_digits(&in, UINT64_MAX);
	return end_of_token(&in, token, " is not a count from 0 to 2^64 - 1");
}

static struct error *read_version(const struct json_token *token, struct iprof_version *version)
{
	TRY(expect(token, JSON_STRING));
	struct cursor in = cursor_over(token->text, token->length, 0);
	version->major = (uint32_t)take_digits(&in, INT32_MAX);
	require_char(&in, '.');
	version->minor = (uint32_t)take_digits(&in, INT32_MAX);
	require_char(&in, '.');
	version->patch = (uint32_t)take_digits(&in, INT32_MAX);
	TRY(end_of_token(&in, token, " is not of the form 1.0.0"));
	if (version->major > NEWEST_MAJOR)
		return error_fix(about_token(FINDING_UNSUPPORTED, "", token, " is too new"),
				 "use a newer pgokit; this one reads .iprof 0.2 to 1.x");
	return NULL;
}

static struct error *read_name(struct reader *reader, const struct json_token *token)
{
	TRY(expect(token, JSON_STRING));
	if (token->length > MAX_NAME_SIZE)
		return error_new(FINDING_DAMAGED, "longer than %d bytes", MAX_NAME_SIZE);
	if (memchr(token->text, 0, token->length))
		return error_new(FINDING_DAMAGED, "holds a null character");
	reader->name.buffer.count = 0;
	put_bytes(&reader->name, token->text, token->length);
	put_char(&reader->name, '\0');
	return writer_error(&reader->name);
}

static enum iprof_layout layout_so_far(const struct reader *reader)
{
	return reader->layouts_seen & BIT(IPROF_LEGACY) ? IPROF_LEGACY : IPROF_CURRENT;
}

static struct error *read_context(struct reader *reader, const struct json_token *token)
{
	TRY(expect(token, JSON_STRING));
	if (reader->part == IPROF_MONITORS)
		return token_is(token, "0:0")
			       ? NULL
			       : about_token(FINDING_DAMAGED, "", token, " is not 0:0");
	struct cursor in = cursor_over(token->text, token->length, 0);
	char separator = iprof_layouts[layout_so_far(reader)].frame_separator;
	do {
		struct iprof_frame frame = {.method = (uint32_t)take_digits(&in, INT32_MAX)};
		require_char(&in, ':');
		frame.bci = take_int(&in);
		TRY_ALLOC(vec_push(&reader->entry.frames, frame));
	} while (take_char(&in, separator));
	return end_of_token(&in, token, " is not a list of method:bci pairs");
}

static struct error *read_signature_type(struct reader *reader, const struct json_token *token)
{
	int32_t type;
	TRY(read_int(token, &type));
	if (reader->signature.count == MAX_SIGNATURE)
		return error_new(FINDING_DAMAGED, "more than %d types", MAX_SIGNATURE);
	TRY_ALLOC(vec_push(&reader->signature, (uint32_t)type));
	return NULL;
}

static struct error *read_record_number(struct reader *reader, const struct json_token *token)
{
	if (reader->numbers_in_record == 0) {
		if (reader->entry.records.count == MAX_RECORDS)
			return error_new(FINDING_DAMAGED, "more than %d records", MAX_RECORDS);
		TRY_ALLOC(vec_push(&reader->entry.records, (struct iprof_record){0}));
	}
	struct iprof_record *record = &vec_last(&reader->entry.records);
	if (++reader->numbers_in_record < iprof_sections[reader->part].shape)
		return read_int(token,
				reader->numbers_in_record == 1 ? &record->target : &record->arm);
	reader->numbers_in_record = 0;
	return read_count(token, &record->count);
}

static struct error *end_records(const struct reader *reader)
{
	enum iprof_shape shape = iprof_sections[reader->part].shape;
	if (shape == IPROF_BARE_COUNT && reader->entry.records.count != 1)
		return error_new(FINDING_DAMAGED, "expected exactly one count");
	if (reader->numbers_in_record)
		return error_new(FINDING_DAMAGED, "expected %s",
				 shape == IPROF_ARM_COUNT ? "triples of target, index and count"
							  : "pairs of type and count");
	return NULL;
}

static struct error *read_field(struct reader *reader, const struct json_token *token)
{
	bool is_element = token->depth > reader->item_depth + 1;
	switch (reader->field) {
	case FIELD_ID:
		return read_int(token, (int32_t *)&reader->id);
	case FIELD_NAME:
		return read_name(reader, token);
	case FIELD_CONTEXT:
		return read_context(reader, token);
	case FIELD_SIGNATURE:
		if (is_element)
			return read_signature_type(reader, token);
		return token->kind == JSON_END ? NULL : expect(token, JSON_ARRAY);
	case FIELD_RECORDS:
		if (is_element)
			return read_record_number(reader, token);
		return token->kind == JSON_END ? end_records(reader) : expect(token, JSON_ARRAY);
	default:
		return NULL;
	}
}

/* A later minor version may add keys. */
static struct error *skip_key(struct reader *reader, const struct json_token *token)
{
	struct error *warning = about_token(FINDING_UNKNOWN_KEY, "the key ", token,
					    " is unknown: it is neither shown nor merged");
	warning = error_fix(warning, "a newer pgokit may know it");
	return warn(reader->warnings, error_at(warning, "%s", reader->file));
}

/* Notes a key that is spelt as in the `layouts`, and that may be given once. */
static struct error *accept_key(struct reader *reader, unsigned layouts, unsigned *seen,
				unsigned which)
{
	if (*seen & BIT(which))
		return error_new(FINDING_DAMAGED, "given twice");
	*seen |= BIT(which);
	if (layouts != BIT(IPROF_LAYOUTS) - 1)
		reader->layouts_seen |= layouts;
	if (reader->layouts_seen == BIT(IPROF_LAYOUTS) - 1)
		return error_new(FINDING_DAMAGED, "keys of version 0.2 are mixed with later ones");
	return NULL;
}

static unsigned layouts_of(const struct json_token *token, const char *current, const char *legacy)
{
	return (token_is(token, current) ? BIT(IPROF_CURRENT) : 0) |
	       (token_is(token, legacy) ? BIT(IPROF_LEGACY) : 0);
}

static struct error *start_field(struct reader *reader, const struct json_token *token)
{
	for (reader->field = reader->part < IPROF_SECTIONS ? FIELD_CONTEXT : FIELD_ID;
	     reader->field < FIELD_UNKNOWN; reader->field++) {
		const char *current = field_key(reader->part, reader->field, IPROF_CURRENT);
		const char *legacy = field_key(reader->part, reader->field, IPROF_LEGACY);
		unsigned layouts = layouts_of(token, current, legacy);
		if (layouts) {
			reader->field_key = layouts & BIT(IPROF_CURRENT) ? current : legacy;
			return accept_key(reader, layouts, &reader->fields_seen, reader->field);
		}
	}
	reader->field_key = NULL;
	return skip_key(reader, token);
}

static struct error *start_item(struct reader *reader, const struct json_token *token)
{
	reader->in_item = true;
	reader->fields_seen = 0;
	reader->signature.count = reader->entry.frames.count = reader->entry.records.count = 0;
	return expect(token, JSON_OBJECT);
}

static struct error *add_up_section(struct reader *reader)
{
	const struct iprof_entries *entries = &reader->profile->sections[reader->part];
	TRY(iprof_add_up(reader->profile, reader->part, KEEP_EVERY_VERSION, &reader->repeats));
	repetition_restart(&reader->repetition, entries->count, entries->bytes.buffer.count);
	reader->has_added_up = true;
	return NULL;
}

static struct error *add_entry(struct reader *reader)
{
	struct iprof_entries *entries = &reader->profile->sections[reader->part];
	const struct iprof_entry *entry = &reader->entry;
	size_t size = entries->bytes.buffer.count;
	TRY(iprof_add_entry(entries, reader->part, entry));
	uint64_t context =
		hash_bytes(entry->frames.items, entry->frames.count * sizeof(struct iprof_frame));
	return is_mostly_repeats(&reader->repetition, context, entries->bytes.buffer.count - size)
		       ? add_up_section(reader)
		       : NULL;
}

static struct error *add_row(struct reader *reader)
{
	struct iprof_table *table =
		reader->part == PART_TYPES ? &reader->profile->types : &reader->profile->methods;
	size_t size = table->bytes.buffer.count;
	TRY(iprof_add_row(table, reader->id, (const char *)reader->name.buffer.items,
			  reader->signature.items, reader->signature.count));
	/* Indexing refuses a repeated id, which then need not wait for the end of the file. */
	return is_mostly_repeats(&reader->repetition, reader->id, table->bytes.buffer.count - size)
		       ? iprof_index(table)
		       : NULL;
}

static struct error *end_item(struct reader *reader)
{
	reader->field_key = NULL;
	for (enum field field = 0; field < FIELD_UNKNOWN; field++) {
		const char *key = field_key(reader->part, field, layout_so_far(reader));
		if (key && !(reader->fields_seen & BIT(field)))
			return error_new(FINDING_DAMAGED, "\"%s\" is missing", key);
	}
	reader->in_item = false;
	reader->item_number++;
	return reader->part < IPROF_SECTIONS ? add_entry(reader) : add_row(reader);
}

static struct error *start_part(struct reader *reader, const struct json_token *token)
{
	reader->item_number = 0;
	reader->repetition = (struct repetition){0};
	reader->has_added_up = false;
	bool spells_instance_of = token_is(token, IPROF_INSTANCE_OF_KEY);
	reader->profile->spells_instance_of |= spells_instance_of;
	for (reader->part = 0; reader->part < PART_UNKNOWN; reader->part++) {
		const char *current = spells_instance_of && reader->part == IPROF_INSTANCEOFS
					      ? IPROF_INSTANCE_OF_KEY
					      : part_key(reader->part, IPROF_CURRENT);
		const char *legacy = part_key(reader->part, IPROF_LEGACY);
		unsigned layouts = layouts_of(token, current, legacy);
		if (layouts) {
			bool is_current = layouts & BIT(IPROF_CURRENT);
			reader->part_key = is_current ? current : legacy;
			reader->item_depth = reader->part == IPROF_MONITORS && !is_current ? 1 : 2;
			return accept_key(reader, layouts, &reader->parts_seen, reader->part);
		}
	}
	reader->part_key = NULL;
	return skip_key(reader, token);
}

static struct error *read_token(void *self, const struct json_token *token)
{
	struct reader *reader = self;
	if (token->depth == 0) {
		reader->part_key = NULL;
		return token->kind == JSON_END ? NULL : expect(token, JSON_OBJECT);
	}
	if (token->depth == 1 && token->kind == JSON_KEY)
		return start_part(reader, token);
	if (reader->part == PART_UNKNOWN)
		return NULL;
	if (reader->part == PART_VERSION)
		return read_version(token, &reader->profile->version);
	if (token->depth < reader->item_depth && token->kind == JSON_END)
		return reader->has_added_up ? add_up_section(reader) : NULL;
	if (token->depth < reader->item_depth)
		return expect(token, JSON_ARRAY);
	if (token->depth == reader->item_depth)
		return token->kind == JSON_END ? end_item(reader) : start_item(reader, token);
	if (token->depth == reader->item_depth + 1 && token->kind == JSON_KEY)
		return start_field(reader, token);
	return read_field(reader, token);
}

/* Puts where the reader stopped before the message, as in "methods[12].signature". */
static struct error *name_field(const struct reader *reader, struct error *error)
{
	if (!error || !reader->part_key || error->id == FINDING_IO)
		return error;
	if (!reader->in_item)
		return error_at(error, "%s", reader->part_key);
	return error_at(error, "%s[%zu]%s%s", reader->part_key, reader->item_number,
			reader->field_key ? "." : "", reader->field_key ? reader->field_key : "");
}

/* No file of version 0.3 is known, so its keys decide. */
static struct error *settle_layout(const struct reader *reader)
{
	struct iprof *profile = reader->profile;
	const struct iprof_version *version = &profile->version;
	if (version->major == 0 && version->minor == 3)
		profile->layout = layout_so_far(reader);
	else if (version->major == 0 && version->minor < 3)
		profile->layout = IPROF_LEGACY;
	if (reader->layouts_seen & ~BIT(profile->layout))
		return error_new(FINDING_DAMAGED, "version: the file's keys are not those of %u.%u",
				 version->major, version->minor);
	return NULL;
}

struct error *iprof_read(struct stream *in, struct iprof *profile, struct warnings *warnings)
{
	SCOPED(reader_deinit)
	struct reader reader = {.profile = profile, .file = in->name, .warnings = warnings};
	TRY(name_field(&reader, json_each_token(in, read_token, &reader)));
	for (unsigned part = 0; part < PART_UNKNOWN; part++) {
		bool present = reader.parts_seen & BIT(part);
		if (part < IPROF_SECTIONS)
			profile->sections[part].present = present;
		else if (!present)
			return error_damaged(in->offset, "the file ends without \"%s\"",
					     part_key(part, IPROF_CURRENT));
	}
	TRY(settle_layout(&reader));
	TRY(iprof_check_ids(profile));
	TRY(warn_if_saturated(&reader.repeats, FINDING_SATURATED_INPUT, in, warnings));
	if (!profile->unnamed)
		return NULL;
	struct error *warning =
		iprof_blank_tables("has only ids, which mean nothing in other files");
	return warn(warnings, error_at(warning, "%s", in->name));
}
