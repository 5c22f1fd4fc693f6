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
/*
 * In its place, for a reader that cuts lines itself: gives some whole lines as they are stored,
 * each with a newline, or none at the end. The caller counts them in `number`.
 */
MUST_CHECK struct error *lines_next_block(struct lines *lines, char **start, char **end);
/* Finds the first newlines of some of that, at most `most`, and gives how many. */
size_t find_newlines(const char *text, size_t size, uint32_t *offsets, size_t most);
/* Makes one of those, up to its newline, into what lines_next would give. */
MUST_CHECK struct error *lines_tidy(const struct lines *lines, char *text, size_t length,
				    const char **line);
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
