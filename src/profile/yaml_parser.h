/*
 * Streams YAML of a known shape into structs. What the shape lacks is refused at once, so nesting
 * is bounded. Each function reads the value that starts at the present event, up to its last event.
 */
#pragma once

#include "base/stream.h"
#include "base/string_pool.h"

#include <yaml.h>

struct parser {
	struct stream *in;
	struct string_pool *texts;
	yaml_parser_t yaml;
	yaml_event_t event;
	struct error *read_error;
	size_t bytes_without_event;
	const char *key; /* whose value is being read, for messages */
};

typedef struct error *value_reader(struct parser *parser, void *value);

/* A list of fields ends with a zeroed one. */
struct field {
	const char *key;
	value_reader *read;
	size_t offset; /* of the value in the mapping's struct */
	bool is_required;
	bool is_list; /* `read` is called for each item */
};

#define OPTIONAL(key, read, type, member, ...) \
	{key, read, .offset = offsetof(struct type, member), __VA_ARGS__}
#define REQUIRED(key, read, type, member, ...) \
	OPTIONAL(key, read, type, member, .is_required = true, __VA_ARGS__)

/* Whether `key` is the first one of a file that starts with `text`. */
bool yaml_starts_with_key(const char *text, const char *key);

/* Set `in` and `texts`, and zero the rest. Call parser_deinit even after a failure. */
MUST_CHECK struct error *parser_start_document(struct parser *parser);
/* Refuses a second document. `*is_marked` tells whether the first ended with "...". */
MUST_CHECK struct error *parser_end_document(struct parser *parser, bool *is_marked);
void parser_deinit(struct parser *parser);

MUST_CHECK struct error *parse_mapping(struct parser *parser, const struct field *fields,
				       void *object);
/* Calls `read_item` with `list` for each item. */
MUST_CHECK struct error *parse_sequence(struct parser *parser, value_reader *read_item, void *list);
/* `words` has `count` of them. */
MUST_CHECK struct error *parse_choice(struct parser *parser, const char *const *words, size_t count,
				      const char *what, size_t *index);
MUST_CHECK value_reader parse_u32, parse_u64, parse_bool, parse_text;
/* Passes over a value of any shape. */
MUST_CHECK value_reader parse_ignored;

/* NULL unless the event is a scalar that C can hold. */
const char *parser_scalar(const struct parser *parser);
/* "line 7: key: expected `what`, found ...". */
RETURNS_ERROR struct error *parser_expected(const struct parser *parser, const char *what);

/* Refuses to go on with a list that is held as it is, once it has `count` of at most `limit`. */
MUST_CHECK struct error *parser_check_room(const struct parser *parser, size_t count, size_t limit,
					   const char *what);

static inline size_t parser_line(const struct parser *parser)
{
	return parser->event.start_mark.line + 1;
}
