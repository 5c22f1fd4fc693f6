/* Response files: a word "@FILE" of a command line stands for the words in that file. */
#pragma once

#include "base/error.h"
#include "base/string_pool.h"

/* Adds the words of `text`, which blanks separate, with GNU's quotes and backslashes. */
MUST_CHECK struct error *split_response_text(const char *text, size_t size,
					     struct string_pool *pool, text_vec *words);
/* `words` ends with NULL, and so will `expanded`. A word that names no file stays as it is. */
MUST_CHECK struct error *expand_response_files(const char *const *words, struct string_pool *pool,
					       text_vec *expanded);
