/* Finds the files that coverage names, and reads nothing that lies outside the user's folder. */
#pragma once

#include "profile/coverage.h"

#define MAX_SOURCE_FILE_SIZE (16 * MIB)

enum source_state { SOURCE_ABSENT, SOURCE_FOUND, SOURCE_READ, SOURCE_CHANGED, SOURCE_TOO_LARGE };

struct source_text {
	const char *key;  /* its path in the coverage */
	const char *path; /* within the folder, once it is found */
	enum source_state state;
	size_t covered_lines;
	/* Once it is read. The lines lie in the text, and lack their ends. */
	byte_vec text;
	text_vec lines;
};

/* A zeroed one is ready for use. */
struct source_folder {
	char *folder; /* with links followed */
	const struct coverage *coverage;
	MAP(struct source_text) files;
	struct string_pool paths;
};

MUST_CHECK struct error *source_folder_find(struct source_folder *sources, const char *folder,
					    const struct coverage *coverage);
/* Reads a file that is only found so far. Its state then tells whether it can be shown. */
MUST_CHECK struct error *source_text_read(const struct source_folder *sources,
					  struct source_text *file);
void source_folder_deinit(struct source_folder *sources);
