/* Text that came from a file, and so may hold anything. */
#pragma once

#include "base/writer.h"

/* A list that ends with NULL, such as a command's words. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Writes `text` as valid UTF-8 without control characters: other bytes become \xNN. */
void put_printable(struct writer *out, const char *text);
/* Writes `word` so that a shell reads it as one word and runs nothing in it. It is printable. */
void put_shell_word(struct writer *out, const char *word);
/* The same for any POSIX shell to run, and not for people to read: it keeps every byte. */
void put_script_word(struct writer *out, const char *word);

/*
 * Sets a remedy of several lines, so that a command can stand on one of its own. Any text from a
 * file in it must be printable already.
 */
RETURNS_ERROR struct error *error_fix_from(struct error *error, struct writer *lines);
