/* Reading text line by line, and the words within a line. */
#pragma once

#include "base/stream.h"

#define MAX_LINE_LENGTH (64 * MIB)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Set `stream`, and zero the rest. */
struct lines {
	struct stream *stream;
	size_t number;	      /* of the line given last, from 1 */
	bool is_unterminated; /* that line ends the file without a newline */
	VEC(char) buffer;
	size_t unread;
	bool has_odd_bytes; /* a zero or a carriage return was read, so lines are searched */
};

/*
 * Gives the next line, or NULL at the end. It is valid until the next call, and is without a
 * byte-order mark, its line ending and trailing blanks.
 */
MUST_CHECK struct error *lines_next(struct lines *lines, const char **line);
void lines_deinit(struct lines *lines);

/* "line 7: expected `what`, found '`found`'". */
RETURNS_ERROR struct error *lines_error(const struct lines *lines, const char *what,
					const char *found);

/* Each scan_ function moves `*at` past what it names, or gives false and leaves it alone. */

static inline bool scan_text(const char **at, const char *text)
{
	size_t length = 0;
	for (; text[length]; length++)
		if ((*at)[length] != text[length])
			return false;
	*at += length;
	return true;
}

static inline void scan_blanks(const char **at)
{
	while (**at == ' ' || **at == '\t')
		++*at;
}

/* From 0 to 15, or -1. */
static inline int hex_digit(char character)
{
	unsigned digit = (unsigned)character - '0', letter = ((unsigned)character | 0x20) - 'a';
	return digit < 10 ? (int)digit : letter < 6 ? (int)letter + 10 : -1;
}

/* These refuse a number that does not fit 64 bits. "0x" is optional. */
MUST_CHECK bool scan_hex(const char **at, uint64_t *number);
MUST_CHECK bool scan_decimal(const char **at, uint64_t *number);

/* Whether the first line of `text` has `word` whole, between blanks. */
bool has_word(const char *text, const char *word);
