/* Finding the files that hold a binary's debug information. */
#pragma once

#include "binary/elf.h"

#define DEFAULT_DEBUG_FOLDER "/usr/lib/debug"

/* Each path may be NULL. */
struct debug_paths {
	const char *file;    /* a separate debug file */
	const char *folder;  /* in place of DEFAULT_DEBUG_FOLDER */
	const char *package; /* a .dwp file */
	bool is_offline;     /* no debuginfod server is asked */
};

static inline const char *debug_folder(const struct debug_paths *paths)
{
	return paths->folder ? paths->folder : DEFAULT_DEBUG_FOLDER;
}

/*
 * Opens the file that the user named, or searches by build id, by debuglink and on debuginfod
 * servers. `debug` stays closed if the search finds nothing that belongs to `binary`.
 */
MUST_CHECK struct error *open_debug_file(const struct elf *binary, const struct debug_paths *paths,
					 struct elf *debug, struct warnings *warnings);
/* Opens the file to which dwz moved what `debug` shares with others, if it names one. */
MUST_CHECK struct error *open_alternate_file(const struct elf *debug,
					     const struct debug_paths *paths, struct elf *alternate,
					     struct warnings *warnings);

/* Opens the file with the formatted path. `elf` stays closed if there is no such file. */
MUST_CHECK PRINTF_LIKE(2) struct error *elf_open_if_present(struct elf *elf, const char *format,
							    ...);
