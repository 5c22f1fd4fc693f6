/* Paths, small files and copies. */
#pragma once

#include "base/arena.h"
#include "base/writer.h"

/* Strings that last for the whole run. Once memory is out, each is "", which names no file. */
struct texts {
	struct arena arena;
	bool failed;
};

PRINTF_LIKE(2)
__attribute__((returns_nonnull)) const char *text_of(struct texts *texts, const char *format, ...);
/* As one word for the shell. */
const char *quoted(struct texts *texts, const char *word);
/* What a writer in memory holds. */
const char *keep_text(struct texts *texts, struct writer *in_memory);

bool file_exists(const char *path);
/* The program's path, or NULL. A name with a slash is taken as a path. */
const char *find_on_path(struct texts *texts, const char *name);

/* A zero follows the content. A missing file is empty. */
MUST_CHECK struct error *load_file(const char *path, byte_vec *content);
MUST_CHECK struct error *save_file(const char *path, const void *content, size_t size);
/* The same for strings, each of which a zero ends. */
MUST_CHECK struct error *load_list(struct texts *texts, const char *path, text_vec *list);
MUST_CHECK struct error *save_list(const char *path, const text_vec *list);

/* Follows links, and keeps the mode and the time of modification. */
MUST_CHECK struct error *copy_file(const char *from, const char *to);
/* Makes `path` an empty folder. */
MUST_CHECK struct error *renew_folder(const char *path);
