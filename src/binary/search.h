/* Finding the file of a binary that a recording names. */
#pragma once

#include "base/folder.h"
#include "binary/debug_file.h"

struct listed_binary {
	const char *path;
	struct build_id build_id;
};

/* The binaries in and below a folder. It is listed when first needed. */
struct binary_listing {
	bool is_made;
	path_vec paths;
	VEC(struct listed_binary) binaries;
};

/* Set the first two fields, and zero the rest. */
struct binary_search {
	const char *symfs; /* NULL for this machine's own files */
	const struct debug_paths *debug;
	struct binary_listing below_symfs, kernels;
	/* What debuginfod servers were asked for. The path is NULL if they lack it. */
	VEC(struct listed_binary) fetched;
	path_vec fetched_paths;
	struct warnings warnings;
};

/* A module is installed as .ko.xz or the like, and its debug package has it plain. */
int length_without_compression(const char *path);
/* `found` stays closed unless there is a file that has code and, if `id` has a size, that id. */
MUST_CHECK struct error *search_for_binary(struct binary_search *search, const char *path,
					   const struct build_id *id, struct elf *found);
/* The same on debuginfod servers, which are asked once for each build. */
MUST_CHECK struct error *fetch_binary(struct binary_search *search, const char *path,
				      const struct build_id *id, struct elf *found);
/* Of two copies of one build: whether the one at `path` has what was stripped from `other`. */
MUST_CHECK struct error *is_fuller_copy(const struct binary_search *search, const char *path,
					const char *other, bool *is_fuller);
void binary_search_deinit(struct binary_search *search);
