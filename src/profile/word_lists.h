/* What linkers' and Propeller's lists share: lines of names, with blank ones and # comments
 * between. */
#pragma once

#include "base/lines.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.$"

/* Gives the first word of `text` that is in no comment. */
static inline const char *skip_comments(const char *text)
{
	scan_text(&text, BYTE_ORDER_MARK);
	for (text += strspn(text, " \t\r\n"); *text == '#'; text += strspn(text, " \t\r\n"))
		text += strcspn(text, "\n");
	return text;
}

/* A name as compilers of C, C++ and Rust write it. */
static inline bool scan_symbol(const char **at)
{
	size_t length = **at >= '0' && **at <= '9' ? 0 : strspn(*at, NAME_CHARACTERS);
	*at += length;
	return length > 0;
}

/* As lines_next, without blank lines, comments and indentation. */
MUST_CHECK static inline struct error *next_listed_line(struct lines *lines, const char **line)
{
	do {
		TRY(lines_next(lines, line));
		if (*line)
			scan_blanks(line);
	} while (*line && (!**line || **line == '#'));
	return NULL;
}

/* For a name that such a list cannot hold. */
MUST_CHECK static inline struct error *check_listed_name(const char *name, const char *forbidden)
{
	if (*name != '#' && !strpbrk(name, forbidden))
		return NULL;
	return error_fix(
		error_new(FINDING_UNWRITABLE_NAME,
			  "the linker's file cannot hold the function name '%s'", name),
		"rename the function, or use -f symbol-order with lld, which takes any line");
}
