#include "profile/yaml_parser.h"

#include "base/lines.h"

enum { MAX_SHOWN = 60, MAX_IGNORED_DEPTH = 16 };

static const char *skip_preamble(const char *text)
{
	scan_text(&text, BYTE_ORDER_MARK);
	for (;; text += strcspn(text, "\n")) {
		text += strspn(text, " \t\r\n");
		if (*text != '#' && !starts_with(text, "---"))
			return text;
	}
}

bool yaml_starts_with_key(const char *text, const char *key)
{
	text = skip_preamble(text);
	return scan_text(&text, key) && scan_text(&text, ":") && strchr(" \t\r\n", *text);
}

static int read_input(void *self, unsigned char *out, size_t size, size_t *got)
{
	struct parser *parser = self;
	/* libyaml holds a value whole. */
	if (parser->bytes_without_event > MAX_LINE_LENGTH) {
		parser->read_error = error_damaged(parser->in->offset,
						   "a value is longer than the limit of %zu MiB",
						   MAX_LINE_LENGTH / MIB);
		return false;
	}
	parser->bytes_without_event += size;
	parser->read_error = stream_read(parser->in, out, size, got);
	return !parser->read_error;
}

static struct error *next(struct parser *parser)
{
	yaml_parser_t *yaml = &parser->yaml;
	yaml_event_delete(&parser->event);
	parser->bytes_without_event = 0;
	if (LIKELY(yaml_parser_parse(yaml, &parser->event)))
		return NULL;
	if (parser->read_error)
		return take_error(&parser->read_error);
	if (yaml->error == YAML_READER_ERROR)
		return error_damaged(yaml->problem_offset, "not YAML: %s", yaml->problem);
	TRY_ALLOC(yaml->problem);
	return error_new(FINDING_DAMAGED, "line %zu: not YAML: %s", yaml->problem_mark.line + 1,
			 yaml->problem);
}

const char *parser_scalar(const struct parser *parser)
{
	if (parser->event.type != YAML_SCALAR_EVENT)
		return NULL;
	const char *text = (const char *)parser->event.data.scalar.value;
	return strlen(text) == parser->event.data.scalar.length ? text : NULL;
}

struct error *parser_expected(const struct parser *parser, const char *what)
{
	const char *found = parser_scalar(parser);
	return error_new(FINDING_DAMAGED, "line %zu: %s: expected %s%s%.*s%s", parser_line(parser),
			 parser->key, what, found ? ", found '" : "", MAX_SHOWN, found ? found : "",
			 found ? "'" : "");
}

struct error *parser_check_room(const struct parser *parser, size_t count, size_t limit,
				const char *what)
{
	if (count < limit)
		return NULL;
	return error_fix(error_new(FINDING_LIMIT, "line %zu: %s: more than the limit of %zu %s",
				   parser_line(parser), parser->key, limit, what),
			 "make the profile again with LLVM's tools");
}

struct error *parser_start_document(struct parser *parser)
{
	parser->key = "the profile";
	TRY_ALLOC(yaml_parser_initialize(&parser->yaml));
	yaml_parser_set_input(&parser->yaml, read_input, parser);
	TRY(next(parser)); /* the start of the stream */
	TRY(next(parser)); /* and of the document */
	TRY(next(parser));
	/* llvm-profdata starts with a document that has only comments. */
	const char *text = parser_scalar(parser);
	if (!text || *text)
		return NULL;
	TRY(next(parser));
	TRY(next(parser));
	return parser->event.type == YAML_STREAM_END_EVENT ? NULL : next(parser);
}

struct error *parser_end_document(struct parser *parser, bool *is_marked)
{
	TRY(next(parser));
	*is_marked = !parser->event.data.document_end.implicit;
	TRY(next(parser));
	if (parser->event.type == YAML_STREAM_END_EVENT)
		return NULL;
	return error_fix(parser_expected(parser, "the end of the file"),
			 "YAML profiles cannot be joined end to end: give `pgokit merge` each one");
}

void parser_deinit(struct parser *parser)
{
	yaml_event_delete(&parser->event);
	yaml_parser_delete(&parser->yaml);
	error_destroy(parser->read_error);
}

static struct error *find_field(struct parser *parser, const struct field *fields, size_t *index)
{
	const char *key = parser_scalar(parser);
	if (!key)
		return parser_expected(parser, "a key");
	for (*index = 0; fields[*index].key; ++*index)
		if (strcmp(fields[*index].key, key) == 0)
			return NULL;
	return error_fix(error_new(FINDING_DAMAGED, "line %zu: %s: unknown key '%.*s'",
				   parser_line(parser), parser->key, MAX_SHOWN, key),
			 "make the profile again with LLVM 22's tools, or update pgokit");
}

struct error *parse_mapping(struct parser *parser, const struct field *fields, void *object)
{
	if (parser->event.type != YAML_MAPPING_START_EVENT)
		return parser_expected(parser, "keys and values");
	const char *own_key = parser->key;
	size_t line = parser_line(parser);
	uint64_t seen = 0;
	for (;;) {
		TRY(next(parser));
		if (parser->event.type == YAML_MAPPING_END_EVENT)
			break;
		size_t index = 0;
		TRY(find_field(parser, fields, &index));
		if (seen >> index & 1)
			return parser_expected(parser, "each key once");
		seen |= UINT64_C(1) << index;
		const struct field *field = &fields[index];
		void *value = (char *)object + field->offset;
		parser->key = field->key;
		TRY(next(parser));
		TRY(field->is_list ? parse_sequence(parser, field->read, value)
				   : field->read(parser, value));
		parser->key = own_key;
	}
	for (size_t i = 0; fields[i].key; i++)
		if (fields[i].is_required && !(seen >> i & 1))
			return error_new(FINDING_DAMAGED, "line %zu: %s: the key '%s' is missing",
					 line, own_key, fields[i].key);
	return NULL;
}

struct error *parse_sequence(struct parser *parser, value_reader *read_item, void *list)
{
	if (parser->event.type != YAML_SEQUENCE_START_EVENT) {
		const char *text = parser_scalar(parser);
		return text && !*text ? NULL : parser_expected(parser, "a list");
	}
	for (;;) {
		TRY(next(parser));
		if (parser->event.type == YAML_SEQUENCE_END_EVENT)
			return NULL;
		TRY(read_item(parser, list));
	}
}

struct error *parse_ignored(struct parser *parser, UNUSED void *value)
{
	for (size_t depth = 0;;) {
		yaml_event_type_t type = parser->event.type;
		depth += type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT;
		depth -= type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT;
		if (depth == 0)
			return NULL;
		if (depth > MAX_IGNORED_DEPTH)
			return parser_expected(parser, "less nesting");
		TRY(next(parser));
	}
}

struct error *parse_choice(struct parser *parser, const char *const *words, size_t count,
			   const char *what, size_t *index)
{
	const char *text = parser_scalar(parser);
	for (*index = 0; text && *index < count; ++*index)
		if (strcmp(text, words[*index]) == 0)
			return NULL;
	return parser_expected(parser, what);
}

/* BOLT would read a leading zero as octal, and never writes one. */
static bool is_number(const char *text, uint64_t *number)
{
	if (text[0] == '0' && text[1])
		return text[1] == 'x' && scan_hex(&text, number) && !*text;
	return scan_decimal(&text, number) && !*text;
}

struct error *parse_u64(struct parser *parser, void *value)
{
	const char *text = parser_scalar(parser);
	return text && is_number(text, value) ? NULL : parser_expected(parser, "a 64-bit number");
}

struct error *parse_u32(struct parser *parser, void *value)
{
	const char *text = parser_scalar(parser);
	uint64_t number;
	if (!text || !is_number(text, &number) || number > UINT32_MAX)
		return parser_expected(parser, "a 32-bit number");
	*(uint32_t *)value = (uint32_t)number;
	return NULL;
}

struct error *parse_bool(struct parser *parser, void *value)
{
	static const char *const words[] = {"false", "true", "False", "True", "FALSE", "TRUE"};
	size_t index;
	TRY(parse_choice(parser, words, ARRAY_SIZE(words), "true or false", &index));
	*(bool *)value = index % 2;
	return NULL;
}

struct error *parse_text(struct parser *parser, void *value)
{
	const char *text = parser_scalar(parser);
	if (!text)
		return parser_expected(parser, "text");
	TRY_ALLOC(*(const char **)value = intern(parser->texts, text));
	return NULL;
}
