#include "base/text.h"

/* The length of the printable UTF-8 character at `text`, or 0. */
static size_t printable_length(const uint8_t *text)
{
	/* By length. Below these lie overlong forms, and the C0 and C1 controls. */
	static const uint32_t minimum[] = {0, 0x20, 0xa0, 0x800, 0x10000};
	if (*text < 0x80)
		return *text >= minimum[1] && *text != 0x7f;
	if (*text < 0xc0 || *text >= 0xf8)
		return 0;

	size_t length = 2 + (size_t)(*text >= 0xe0) + (size_t)(*text >= 0xf0);
	uint32_t code = *text & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3fU);
	}
	bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
	return code >= minimum[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

void put_printable(struct writer *out, const char *text)
{
	for (const uint8_t *at = (const uint8_t *)text; *at;) {
		size_t length = printable_length(at);
		if (length)
			put_bytes(out, at, length);
		else
			put_format(out, "\\x%02x", *at);
		at += MAX(length, 1);
	}
}

static bool is_printable(const char *text)
{
	const uint8_t *at = (const uint8_t *)text;
	for (size_t length; (length = printable_length(at)) > 0;)
		at += length;
	return !*at;
}

static void put_quoted(struct writer *out, const char *word, bool needs_escapes)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_-+=.,:/@%";
	if (*word && *word != '=' && !word[strspn(word, plain)]) {
		put_text(out, word);
		return;
	}
	/* With no quote or lone backslash in it, $'...' is harmless even where it is unknown. */
	put_text(out, needs_escapes ? "$'" : "'");
	for (const uint8_t *at = (const uint8_t *)word; *at; at++) {
		if (needs_escapes && *at != ' ' && !strchr(plain, *at))
			put_format(out, "\\%03o", *at);
		else if (*at == '\'')
			put_text(out, "'\\''");
		else
			put_char(out, (char)*at);
	}
	put_char(out, '\'');
}

void put_shell_word(struct writer *out, const char *word)
{
	put_quoted(out, word, !is_printable(word));
}

void put_script_word(struct writer *out, const char *word)
{
	put_quoted(out, word, false);
}

struct error *error_fix_from(struct error *error, struct writer *lines)
{
	const char *text = writer_text(lines);
	if (lines->failure) {
		error_destroy(error);
		return error_no_memory();
	}
	error = error_fix(error, "%s", text);
	if (error != error_no_memory())
		error->fix_has_lines = true;
	return error;
}
