#include "base/lines.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define READ_SIZE (128 * KIB)

/* Sets `*end` to the index of the next newline, reading on as needed, or of the end of the file. */
static struct error *find_end(struct lines *lines, size_t *end)
{
	for (size_t searched = lines->unread;;) {
		size_t left = lines->buffer.count - searched;
		const char *newline =
			left ? memchr(lines->buffer.items + searched, '\n', left) : NULL;
		if (newline) {
			*end = (size_t)(newline - lines->buffer.items);
			return NULL;
		}
		vec_remove(&lines->buffer, 0, lines->unread);
		lines->unread = 0;
		searched = *end = lines->buffer.count;
		if (searched > MAX_LINE_LENGTH)
			return error_new(FINDING_DAMAGED,
					 "line %zu is longer than the limit of %zu MiB",
					 lines->number + 1, MAX_LINE_LENGTH / MIB);

		size_t got;
		TRY_ALLOC(vec_reserve(&lines->buffer, READ_SIZE));
		TRY(stream_read(lines->stream, lines->buffer.items + searched, READ_SIZE, &got));
		lines->buffer.count += got;
		lines->has_odd_bytes = lines->has_odd_bytes ||
				       memchr(lines->buffer.items + searched, '\0', got) ||
				       memchr(lines->buffer.items + searched, '\r', got);
		if (got == 0)
			return NULL;
	}
}

struct error *lines_next(struct lines *lines, const char **line)
{
	size_t end;
	*line = NULL;
	TRY(find_end(lines, &end));
	if (lines->unread == lines->buffer.count)
		return NULL;

	char *text = lines->buffer.items + lines->unread;
	size_t length = end - lines->unread;
	lines->is_unterminated = end == lines->buffer.count;
	lines->unread = end + !lines->is_unterminated;
	lines->number++;
	return lines_tidy(lines, text, length, line);
}

struct error *lines_next_block(struct lines *lines, char **start, char **end)
{
	size_t first_end;
	lines->has_odd_bytes = true; /* so only the lines that are tidied are searched */
	TRY(find_end(lines, &first_end));
	if (first_end == lines->buffer.count && lines->unread < first_end)
		TRY_ALLOC(vec_push(&lines->buffer, '\n'));
	*start = lines->buffer.items + lines->unread;
	char *last = memrchr(*start, '\n', lines->buffer.count - lines->unread);
	*end = last ? last + 1 : *start;
	lines->unread += (size_t)(*end - *start);
	return NULL;
}

size_t find_newlines(const char *text, size_t size, uint32_t *offsets, size_t most)
{
	size_t count = 0, at = 0;
#ifdef __SSE2__
	/* With memchr, each search would wait for the last, and mispredict its end. */
	enum { STEP = 64, VECTOR = 16 };
	for (; at + STEP <= size && count + STEP <= most; at += STEP) {
		uint64_t found = 0;
#pragma GCC unroll 4
		for (size_t i = 0; i < STEP; i += VECTOR) {
			__m128i bytes = _mm_loadu_si128((const __m128i *)(text + at + i));
			found |= (uint64_t)(unsigned)_mm_movemask_epi8(
					 _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n')))
				 << i;
		}
		/* The first is stored whether there is one or not, which needs no branch. */
		do {
			offsets[count] =
				(uint32_t)at + (uint32_t)__builtin_ctzll(found | UINT64_C(1) << 63);
			count += found != 0;
			found &= found - 1;
		} while (!LIKELY(found == 0));
	}
#endif
	for (const char *newline; count < most && (newline = memchr(text + at, '\n', size - at));) {
		offsets[count++] = (uint32_t)(newline - text);
		at = (size_t)(newline - text) + 1;
	}
	return count;
}

struct error *lines_tidy(const struct lines *lines, char *text, size_t length, const char **line)
{
	if (lines->has_odd_bytes && memchr(text, 0, length))
		return error_fix(error_new(FINDING_DAMAGED,
					   "line %zu holds a zero byte, so it is not UTF-8 text",
					   lines->number),
				 "if it is UTF-16, save it as UTF-8; or else make the file again");

	while (length > 0 && (uint8_t)text[length - 1] <= ' ' && strchr(" \t\r", text[length - 1]))
		length--;
	if (lines->has_odd_bytes && memchr(text, '\r', length))
		return error_fix(error_new(FINDING_LINE_ENDINGS,
					   "line %zu holds a lone carriage return", lines->number),
				 "end each line with LF or CR LF");
	text[length] = '\0';
	*line = text;
	scan_text(line, BYTE_ORDER_MARK);
	return NULL;
}

void lines_deinit(struct lines *lines)
{
	vec_deinit(&lines->buffer);
}

struct error *lines_error(const struct lines *lines, const char *what, const char *found)
{
	enum { MAX_SHOWN = 60 };
	return error_new(FINDING_DAMAGED, "line %zu: expected %s, found '%.*s%s'", lines->number,
			 what, MAX_SHOWN, found,
			 strnlen(found, MAX_SHOWN + 1) > MAX_SHOWN ? "..." : "");
}

bool scan_hex(const char **at, uint64_t *number)
{
	const char *first = *at;
	scan_text(&first, "0x");
	const char *next = first;
	uint64_t value = 0;
	for (int digit; (digit = hex_digit(*next)) >= 0; next++) {
		if (value >> 60)
			return false;
		value = value << 4 | (unsigned)digit;
	}
	if (next == first)
		return false;
	*at = next;
	*number = value;
	return true;
}

bool scan_decimal(const char **at, uint64_t *number)
{
	enum { DIGITS_THAT_ALWAYS_FIT = 19 };
	const char *next = *at;
	uint64_t value = 0;
	for (; next - *at < DIGITS_THAT_ALWAYS_FIT && *next >= '0' && *next <= '9'; next++)
		value = value * 10 + (uint64_t)(*next - '0');
	for (; *next >= '0' && *next <= '9'; next++)
		if (__builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, *next - '0', &value))
			return false;
	if (next == *at)
		return false;
	*at = next;
	*number = value;
	return true;
}

bool has_word(const char *text, const char *word)
{
	scan_blanks(&text);
	for (size_t length; (length = strcspn(text, " \t\r\n")); scan_blanks(&text)) {
		if (length == strlen(word) && starts_with(text, word))
			return true;
		text += length;
	}
	return false;
}
