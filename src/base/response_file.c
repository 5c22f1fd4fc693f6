#include "base/response_file.h"

#include "base/lines.h"
#include "base/writer.h"

#include <unistd.h>

enum { MAX_NESTING = 32, MAX_FILES = 65536 };
#define MAX_TOTAL_SIZE (256 * MIB)

static bool is_blank(char character)
{
	return character == ' ' || character == '\t' || character == '\r' || character == '\n';
}

/* Gives the end of the word. As in LLVM, the end of the text closes a quote. */
static const char *scan_word(const char *at, const char *end, struct writer *word)
{
	for (char quote = 0; at < end && (quote || !is_blank(*at)); at++) {
		if (*at == '\\' && at + 1 < end)
			put_char(word, *++at);
		else if (*at == quote)
			quote = 0;
		else if (!quote && (*at == '"' || *at == '\''))
			quote = *at;
		else
			put_char(word, *at);
	}
	return at;
}

struct error *split_response_text(const char *text, size_t size, struct string_pool *pool,
				  text_vec *words)
{
	if (memchr(text, 0, size))
		return error_fix(error_new(FINDING_UNSUPPORTED, "the response file has zero bytes"),
				 "save it as UTF-8, not UTF-16");
	const char *end = text + size;
	size_t mark = strlen(BYTE_ORDER_MARK);
	if (size >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0)
		text += mark;
	while (text < end) {
		if (is_blank(*text)) {
			text++;
			continue;
		}
		SCOPED(writer_deinit) struct writer word = {0};
		text = scan_word(text, end, &word);
		const char *kept = intern(pool, writer_text(&word));
		TRY(writer_error(&word));
		TRY_ALLOC(kept && vec_push(words, kept));
	}
	return NULL;
}

struct expansion {
	struct string_pool *pool;
	text_vec *words;
	size_t files, size;
};

static struct error *read_words(struct expansion *self, const char *path, text_vec *words)
{
	SCOPED(stream_close) struct stream in;
	SCOPED(vec_deinit) byte_vec text = {0};
	TRY(stream_open(&in, path));
	TRY_ALLOC(vec_reserve(&text, 1));
	TRY(stream_append(&in, MAX_TOTAL_SIZE + 1 - self->size, &text));
	if (in.cut_short)
		return error_fix(error_new(FINDING_TRUNCATED, "it is cut short"), "make it again");
	self->size += text.count;
	if (self->size > MAX_TOTAL_SIZE || ++self->files > MAX_FILES)
		return error_fix(error_new(FINDING_LIMIT,
					   "there are over %d response files, or over %zu MiB",
					   MAX_FILES, MAX_TOTAL_SIZE / MIB),
				 "name the folders that hold the inputs");
	return split_response_text((const char *)text.items, text.count, self->pool, words);
}

static struct error *expand(struct expansion *self, const char *word, size_t depth)
{
	if (*word != '@' || access(word + 1, F_OK) != 0)
		return vec_push(self->words, word) ? NULL : error_no_memory();
	if (depth == MAX_NESTING)
		return error_fix(error_new(FINDING_LIMIT, "%s: response files nest over %d deep",
					   word + 1, MAX_NESTING),
				 "check that none of them names itself");
	SCOPED(vec_deinit) text_vec words = {0};
	TRY(error_in_file(read_words(self, word + 1, &words), word + 1));
	vec_each(inner, &words)
		TRY(expand(self, *inner, depth + 1));
	return NULL;
}

struct error *expand_response_files(const char *const *words, struct string_pool *pool,
				    text_vec *expanded)
{
	struct expansion self = {.pool = pool, .words = expanded};
	for (; *words; words++)
		TRY(expand(&self, *words, 0));
	TRY_ALLOC(vec_push(expanded, NULL));
	return NULL;
}
