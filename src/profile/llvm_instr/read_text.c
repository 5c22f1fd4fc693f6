/* Text profiles: flags, then one number or name on each line. */
#include "base/lines.h"
#include "profile/llvm_instr/read.h"
#include "profile/llvm_instr/text.h"
#include "profile/llvm_names.h"

#include <strings.h>

struct parser {
	struct instr_reader *reader;
	struct lines lines;
	const char *line; /* the next one to parse; NULL at the end */
	VEC(char) name;
};

static void parser_deinit(struct parser *parser)
{
	lines_deinit(&parser->lines);
	vec_deinit(&parser->name);
}

/* From the start of a line to that of the next one that is neither blank nor a comment. */
static const char *skip_comments(const char *at)
{
	for (;;) {
		at += strspn(at, " \t\r\n");
		if (*at != '#')
			return at;
		at = strchrnul(at, '\n');
	}
}

bool instr_is_text(const char *head)
{
	scan_text(&head, BYTE_ORDER_MARK);
	const char *at = skip_comments(head);
	if (*at == ':') {
		size_t length = strspn(at + 1, "abcdefghijklmnopqrstuvwxyz_CEFIRS");
		return length > 0 && strchr(" \t\r\n", at[1 + length]);
	}
	/* A name, its hash, and the number of its counters. */
	for (int i = 0; i < 2; i++) {
		uint64_t number;
		at = skip_comments(strchrnul(at, '\n'));
		bool is_number =
			starts_with(at, "0x") ? scan_hex(&at, &number) : scan_decimal(&at, &number);
		at += strspn(at, " \t\r");
		if (!is_number || (*at && *at != '\n'))
			return false;
	}
	return true;
}

static struct error *advance(struct parser *parser)
{
	do
		TRY(lines_next(&parser->lines, &parser->line));
	while (parser->line && (parser->line[0] == '\0' || parser->line[0] == '#'));
	return NULL;
}

static struct error *expected(const struct parser *parser, const char *what)
{
	if (parser->line)
		return lines_error(&parser->lines, what, parser->line);
	return error_new(FINDING_DAMAGED, "line %zu: expected %s, found the end of the file",
			 parser->lines.number + 1, what);
}

static struct error *too_large(const struct parser *parser)
{
	return error_at(instr_record_too_large(), "line %zu", parser->lines.number);
}

static struct error *read_between(struct parser *parser, const char *what, uint64_t least,
				  uint64_t most, uint64_t *number)
{
	const char *at = parser->line ? parser->line : "";
	*number = 0;
	scan_blanks(&at);
	bool is_number = starts_with(at, "0x") ? scan_hex(&at, number) : scan_decimal(&at, number);
	if (!is_number || *at || *number < least || *number > most)
		return expected(parser, what);
	return advance(parser);
}

static struct error *read_number(struct parser *parser, const char *what, uint64_t *number)
{
	return read_between(parser, what, 0, UINT64_MAX, number);
}

/* NULL without memory. */
static struct instr_name *add_name(struct parser *parser, const char *text, size_t length)
{
	parser->name.count = 0;
	if (!vec_append(&parser->name, text, length) || !vec_push(&parser->name, '\0'))
		return NULL;
	return instr_add_name(parser->reader->profile, llvm_name_hash(parser->name.items), text,
			      length);
}

static struct error *read_trace(struct parser *parser)
{
	SCOPED(vec_deinit) number_vec names = {0};
	uint64_t weight;
	TRY(read_number(parser, "the weight of a trace", &weight));
	if (!parser->line)
		return expected(parser, "the functions of a trace");
	for (const char *at = parser->line; *(at += strspn(at, ", \t"));) {
		size_t length = strcspn(at, ",");
		while (at[length - 1] == ' ')
			length--;
		const struct instr_name *name = add_name(parser, at, length);
		TRY_ALLOC(name && vec_push(&names, name->key));
		at += length;
	}
	TRY(instr_add_trace(parser->reader->profile, weight, names.items, names.count));
	return advance(parser);
}

static struct error *read_flag(struct parser *parser)
{
	struct instr_profile *profile = parser->reader->profile;
	const struct text_flag *flag = text_flags;
	while (strcasecmp(flag->line, parser->line) != 0)
		if (++flag == text_flags + ARRAY_SIZE(text_flags))
			return expected(parser, "a known flag, such as :ir");
	profile->flags = (profile->flags & ~flag->cleared) | flag->set;
	TRY(advance(parser));
	if (flag->set != INSTR_TEMPORAL)
		return NULL;

	uint64_t count;
	TRY(read_number(parser, "the number of traces", &count));
	TRY(read_number(parser, "the size of the stream of traces", &profile->traces_seen));
	for (; count > 0; count--)
		TRY(read_trace(parser));
	return NULL;
}

static struct error *read_value(struct parser *parser, enum instr_value_kind kind, uint32_t site)
{
	const char *what = kind == MEMOP_SIZE ? "SIZE:COUNT" : "NAME:COUNT", *line = parser->line;
	const char *colon = line ? strrchr(line, ':') : NULL;
	if (!colon || colon == line)
		return expected(parser, what);
	struct instr_value value = {.site = site};
	const char *at = colon + 1;
	if (!scan_decimal(&at, &value.count) || *at)
		return expected(parser, what);

	at = line;
	if (kind == MEMOP_SIZE) {
		if (!scan_decimal(&at, &value.value) || at != colon)
			return expected(parser, what);
	} else if (!scan_text(&at, EXTERNAL_SYMBOL) || at != colon) {
		struct instr_name *name = add_name(parser, line, (size_t)(colon - line));
		TRY_ALLOC(name);
		name->is_vtable |= kind == VTABLE_TARGET;
		value.value = name->key;
	}
	TRY_ALLOC(vec_push(&parser->reader->values, value));
	return advance(parser);
}

static struct error *read_values(struct parser *parser, struct instr_shape *shape)
{
	uint64_t kinds, kind, least_kind = 0, sites, values;
	TRY(read_between(parser, "the number of value kinds, from 1 to 3", 1, VALUE_KINDS, &kinds));
	for (; kinds > 0; kinds--, least_kind = kind + 1) {
		TRY(read_between(parser, "a value kind from 0 to 2, in rising order", least_kind,
				 VALUE_KINDS - 1, &kind));
		TRY(read_between(parser, "the number of value sites", 0, UINT32_MAX / VALUE_KINDS,
				 &sites));
		for (; sites > 0; sites--, shape->site_counts[kind]++) {
			TRY(read_number(parser, "the number of values at a site", &values));
			if (values > MAX_VALUES - parser->reader->values.count)
				return too_large(parser);
			for (; values > 0; values--)
				TRY(read_value(parser, (enum instr_value_kind)kind,
					       (uint32_t)instr_site_count(shape)));
		}
	}
	return NULL;
}

static struct error *read_bitmap(struct parser *parser)
{
	uint64_t size, byte;
	parser->line++; /* the dollar sign */
	TRY(read_number(parser, "the number of bitmap bytes", &size));
	if (size > MAX_BITMAP_SIZE)
		return too_large(parser);
	for (; size > 0; size--) {
		TRY(read_between(parser, "a bitmap byte", 0, UINT8_MAX, &byte));
		TRY_ALLOC(vec_push(&parser->reader->bitmap, (uint8_t)byte));
		parser->reader->profile->bitmaps = BITMAPS_OF_LLVM_19;
	}
	return NULL;
}

static struct error *read_function(struct parser *parser)
{
	struct instr_reader *reader = parser->reader;
	if (parser->line[0] == ':')
		return expected(parser, "a function's name (flags come only at the top)");
	const struct instr_name *entry = add_name(parser, parser->line, strlen(parser->line));
	TRY_ALLOC(entry);
	struct instr_shape shape = {.name_md5 = entry->key};
	TRY(advance(parser));
	TRY(read_number(parser, "the function's hash", &shape.hash));

	reader->counters.count = reader->bitmap.count = reader->values.count = 0;
	uint64_t left, count;
	TRY(read_between(parser, "the number of counters, 1 or more", 1, UINT32_MAX, &left));
	if (left > MAX_COUNTERS)
		return too_large(parser);
	for (; left > 0; left--) {
		TRY(read_number(parser, "a counter", &count));
		TRY_ALLOC(vec_push(&reader->counters, count));
	}
	if (parser->line && parser->line[0] == '$' && is_number_line(parser->line))
		TRY(read_bitmap(parser));
	if (parser->line && is_number_line(parser->line))
		TRY(read_values(parser, &shape));
	TRY(instr_end_record(reader, &shape));
	return instr_add_record(reader, map_find(&reader->profile->names, &shape.name_md5), &shape);
}

struct error *instr_read_text(struct instr_reader *reader)
{
	SCOPED(parser_deinit) struct parser parser = {reader, .lines.stream = reader->stream};
	reader->profile->storage = STORED_AS_TEXT;
	TRY(advance(&parser));
	while (parser.line && parser.line[0] == ':')
		TRY(read_flag(&parser));
	while (parser.line)
		TRY(read_function(&parser));
	return NULL;
}
