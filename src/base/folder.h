/* Folders, as inputs and as outputs. */
#pragma once

#include "base/error.h"

#include <sys/stat.h>

enum { MAX_FOLDER_DEPTH = 128 };

typedef VEC(char *) path_vec;

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Like stat, where "-" is standard input. */
bool stat_input(const char *path, struct stat *file);
bool is_folder(const char *path);
/* False for "-", a pipe or a device. */
bool can_be_read_again(const char *path);
/* The folder of `path`, with links followed, from malloc. NULL without memory. */
char *real_folder(const char *path);
/*
 * Appends the paths of the files in and below `folder`, each starting with `folder` and a slash, in
 * order of name. Hidden names, and links to folders, are passed over.
 */
MUST_CHECK struct error *list_files_below(const char *folder, path_vec *paths);
MUST_CHECK struct error *paths_add(path_vec *paths, const char *path);
void paths_deinit(path_vec *paths);
/* Makes the folders that lead to the file `path`. */
MUST_CHECK struct error *make_parent_folders(const char *path);

/*
 * Calls `create`, which is like mkdir or open with O_EXCL, with hidden names beside `path` until
 * one is free: rename cannot cross file systems. Gives its result, and sets `*name`, from malloc,
 * unless that is negative; then errno tells why. A signal that ends the command removes it.
 */
MUST_CHECK int create_temporary(const char *path, int (*create)(const char *name), char **name);
/* For one that was renamed or removed. Takes NULL too, and sets `*name` to that. */
void forget_temporary(char **name);
/* A file, or a folder with all that it holds. A signal handler may call it. */
void remove_tree(const char *path);

/* An output folder, which appears whole or not at all. */
struct new_folder {
	char *path, *temporary_path;
};

/* By the commit, `path` must be new or an empty folder. Always call new_folder_deinit. */
MUST_CHECK struct error *new_folder_open(struct new_folder *folder, const char *path);
MUST_CHECK struct error *new_folder_commit(struct new_folder *folder);
void new_folder_deinit(struct new_folder *folder);
