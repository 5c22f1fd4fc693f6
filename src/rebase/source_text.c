#include "rebase/source_text.h"

#include "base/lines.h"
#include "rebase/align.h"

#include <ctype.h>

static bool is_in_word(char character)
{
	return isalnum((unsigned char)character) || character == '_' || character & 0x80;
}

/* A string ends with its line at the latest, so a raw one can mislead only that far. */
static size_t token_length(const char *at)
{
	size_t length = 1;
	if (is_in_word(*at)) {
		while (is_in_word(at[length]))
			length++;
	} else if (*at == '"' || *at == '`') {
		while (at[length] && at[length] != *at)
			length += at[length] == '\\' && at[length + 1] ? 2 : 1;
		length += at[length] != '\0';
	} else if (*at == '\'' && at[1]) {
		/* Rust's lifetimes have no closing quote. */
		size_t close = at[1] == '\\' && at[2] ? 3 : 2;
		length = at[close] == '\'' ? close + 1 : 1;
	}
	return length;
}

/* Gives whether the line has any code. */
static bool scan_line(const char *at, bool *is_in_comment, struct text_line *line)
{
	bool has_code = false;
	while (*at) {
		if (*is_in_comment) {
			*is_in_comment = !scan_text(&at, "*/");
			at += *is_in_comment;
		} else if (scan_text(&at, "/*")) {
			*is_in_comment = true;
		} else if (scan_text(&at, "//")) {
			break;
		} else if (isspace((unsigned char)*at)) {
			at++;
		} else {
			size_t length = token_length(at);
			uint64_t token = hash_bytes(at, length);
			line->hash = hash_mix(line->hash, token);
			/* Nearly every line has these. */
			line->traits |= strchr("(),;", *at) ? 0 : trait_bit(token);
			line->depth += (*at == '{') - (*at == '}');
			line->opens |= *at == '{';
			has_code = true;
			at += length;
		}
	}
	return has_code;
}

struct error *read_source_text(struct stream *in, text_line_vec *lines)
{
	SCOPED(lines_deinit) struct lines reader = {.stream = in};
	bool is_in_comment = false;
	for (const char *text;;) {
		TRY(lines_next(&reader, &text));
		if (!text)
			return NULL;
		if (in->offset > MAX_SOURCE_SIZE)
			return error_fix(error_new(FINDING_LIMIT, "it has over %d MiB",
						   (int)(MAX_SOURCE_SIZE / MIB)),
					 "split the file");
		struct text_line line = {reader.number,
					 .depth = lines->count ? vec_last(lines).depth : 0};
		if (scan_line(text, &is_in_comment, &line))
			TRY_ALLOC(vec_push(lines, line));
	}
}
