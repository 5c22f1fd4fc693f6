/* A folder that holds the .gcda trees of several runs. */
#pragma once

#include "base/folder.h"

struct gcda_profile;

/*
 * `files` are a folder's .gcda files, in the order of a walk; each starts with the folder. Fills
 * `runs` with the folder of each run, or leaves it empty if they are all of one.
 */
MUST_CHECK struct error *gcda_find_runs(const path_vec *files, size_t folder_length, path_vec *runs,
					struct warnings *warnings);
/* The same from a folder, which is itself the only run if it does not divide. In tree.c. */
MUST_CHECK struct error *gcda_list_runs(const char *path, path_vec *runs);
/* For a tree that was taken for one run's. */
MUST_CHECK struct error *gcda_warn_of_copies(const struct gcda_profile *profile, const char *folder,
					     struct warnings *warnings);
