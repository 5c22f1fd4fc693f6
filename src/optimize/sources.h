/* The project's files, and the copy of them that is built, so that the user's stay as they are. */
#pragma once

#include "optimize/files.h"

#include <sys/stat.h>

/* The file that marks a folder as one of `optimize`'s. */
#define OUTPUT_MARK ".pgokit-optimize"
/* Where the builds that pgokit knows put their files. */
#define BUILD_FOLDER "pgokit-build"

enum { MAX_SOURCES = 2000000 };

struct source {
	const char *path; /* from the root */
	mode_t mode;
	uint64_t size, modified;
	bool is_borrowed; /* the copy has a link to it */
	bool affects_build;
};

/* A zeroed one is empty. */
struct sources {
	const char *root;
	VEC(struct source) list;  /* in order of path */
	const char *build_folder; /* one of those that were left out, or NULL */
};

/* Leaves out the folders that other builds, or `optimize`, have made. */
MUST_CHECK struct error *list_sources(struct texts *texts, const char *root,
				      struct sources *sources);
void sources_deinit(struct sources *sources);

/*
 * Copies the listed files from `from`, which is the root or a copy of it. Objects, libraries and
 * programs get a time long past, so that a build makes them again if it knows how.
 */
MUST_CHECK struct error *copy_sources(struct texts *texts, const struct sources *sources,
				      const char *from, const char *to);
/* Copies all of a folder that is no project. */
MUST_CHECK struct error *copy_folder(struct texts *texts, const char *from, const char *to);
bool was_only_copied(const struct stat *file);
/* Gives `mirror` the folders above `root`, with links to all else in them, so that ../x is found.
 */
MUST_CHECK struct error *mirror_parents(struct texts *texts, const char *root, const char *mirror);

/* Adds to a sorted list the files that differ between the two. */
MUST_CHECK struct error *list_changes(const struct sources *before, const struct sources *after,
				      text_vec *changed);
/* Changes with any file but those in the sorted list. */
uint64_t hash_sources(const struct sources *sources, const text_vec *ignored);
