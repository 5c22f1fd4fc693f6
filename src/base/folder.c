#include "base/folder.h"

#include "base/file_guard.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdalign.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_TEMPORARY_NAMES = 1000 };

bool stat_input(const char *path, struct stat *file)
{
	return (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, file) : stat(path, file)) == 0;
}

bool is_folder(const char *path)
{
	struct stat status;
	return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool can_be_read_again(const char *path)
{
	struct stat file;
	return strcmp(path, "-") != 0 &&
	       (stat(path, &file) != 0 || S_ISREG(file.st_mode) || S_ISDIR(file.st_mode));
}

char *real_folder(const char *path)
{
	char resolved[PATH_MAX];
	if (realpath(path, resolved))
		path = resolved;
	size_t length = (size_t)(file_name(path) - path);
	return length ? strndup(path, length - 1) : strdup(".");
}

static struct error *adopt_path(path_vec *paths, char *path)
{
	if (path && vec_push(paths, path))
		return NULL;
	free(path);
	return error_no_memory();
}

struct error *paths_add(path_vec *paths, const char *path)
{
	return adopt_path(paths, strdup(path));
}

void paths_deinit(path_vec *paths)
{
	vec_each(path, paths)
		free(*path);
	vec_deinit(paths);
}

static void close_listing(DIR **listing)
{
	if (*listing)
		closedir(*listing);
}

static struct error *list_entries(const char *folder, path_vec *entries)
{
	SCOPED(close_listing) DIR *listing = opendir(folder);
	if (!listing)
		return error_from_errno("list", folder);
	for (;;) {
		errno = 0;
		const struct dirent *entry = readdir(listing);
		if (!entry && errno)
			return error_from_errno("list", folder);
		if (!entry)
			break;
		char *path;
		if (entry->d_name[0] != '.')
			TRY(adopt_path(entries, asprintf(&path, "%s/%s", folder, entry->d_name) < 0
							? NULL
							: path));
	}
	vec_sort(entries, compare_text_pointers);
	return NULL;
}

static struct error *list_below(const char *folder, path_vec *paths, size_t depth)
{
	if (depth > MAX_FOLDER_DEPTH)
		return error_fix(error_new(FINDING_LIMIT, "%s is more than %d folders deep", folder,
					   MAX_FOLDER_DEPTH),
				 "name a folder further down");
	SCOPED(paths_deinit) path_vec entries = {0};
	TRY(list_entries(folder, &entries));
	vec_each(entry, &entries) {
		struct stat status;
		if (lstat(*entry, &status) == 0 && S_ISDIR(status.st_mode))
			TRY(list_below(*entry, paths, depth + 1));
		else if (stat(*entry, &status) != 0 || S_ISREG(status.st_mode))
			TRY(paths_add(paths, *entry));
	}
	return NULL;
}

struct error *list_files_below(const char *folder, path_vec *paths)
{
	return list_below(folder, paths, 0);
}

struct error *make_parent_folders(const char *path)
{
	SCOPED(free_pointer) char *copy = strdup(path);
	TRY_ALLOC(copy);
	for (char *slash = strchr(copy + (*copy == '/'), '/'); slash;
	     slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (mkdir(copy, ACCESSPERMS) != 0 && errno != EEXIST)
			return error_from_errno("create", copy);
		*slash = '/';
	}
	return NULL;
}

int create_temporary(const char *path, int (*create)(const char *name), char **name)
{
	int folder_length = (int)(file_name(path) - path);
	for (int attempt = 0; attempt < MAX_TEMPORARY_NAMES; attempt++) {
		char *candidate;
		if (asprintf(&candidate, "%.*s.pgokit-%d-%d", folder_length, path, getpid(),
			     attempt) < 0) {
			errno = ENOMEM;
			break;
		}
		file_guard_add_temporary(candidate);
		int result = create(candidate);
		if (result >= 0) {
			*name = candidate;
			return result;
		}
		forget_temporary(&candidate);
		if (errno != EEXIST)
			break;
	}
	return -1;
}

void forget_temporary(char **name)
{
	file_guard_drop_temporary(*name);
	free(*name);
	*name = NULL;
}

static int create_folder(const char *name)
{
	return mkdir(name, ACCESSPERMS);
}

static struct error *refuse_occupied(const char *path)
{
	return error_fix(error_new(FINDING_USAGE,
				   "this profile is a folder, and %s is not free for one", path),
			 "name a new or empty folder as the output");
}

struct error *new_folder_open(struct new_folder *folder, const char *path)
{
	size_t length = strlen(path);
	while (length > 1 && path[length - 1] == '/')
		length--;
	*folder = (struct new_folder){.path = strndup(path, length)};
	TRY_ALLOC(folder->path);
	if (strcmp(path, "-") == 0)
		return refuse_occupied("standard output");
	return create_temporary(folder->path, create_folder, &folder->temporary_path) < 0
		       ? error_from_errno("create", path)
		       : NULL;
}

struct error *new_folder_commit(struct new_folder *folder)
{
	if (rename(folder->temporary_path, folder->path) != 0)
		return errno == ENOTEMPTY || errno == EEXIST || errno == ENOTDIR
			       ? refuse_occupied(folder->path)
			       : error_from_errno("create", folder->path);
	forget_temporary(&folder->temporary_path);
	return NULL;
}

/* nftw and opendir allocate. Another thread may still be adding files, hence the tries. */
static void remove_at(int parent, const char *name)
{
	enum { TRIES = 8 };
	if (unlinkat(parent, name, 0) == 0)
		return;
	for (int i = 0;
	     i < TRIES && unlinkat(parent, name, AT_REMOVEDIR) != 0 && errno == ENOTEMPTY; i++) {
		int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		if (folder < 0)
			return;
		alignas(struct dirent64) char entries[2 * sizeof(struct dirent64)];
		for (ssize_t size; (size = getdents64(folder, entries, sizeof(entries))) > 0;)
			for (const char *at = entries; at < entries + size;
			     at += ((const struct dirent64 *)at)->d_reclen) {
				const char *entry = at + offsetof(struct dirent64, d_name);
				if (strcmp(entry, ".") != 0 && strcmp(entry, "..") != 0)
					remove_at(folder, entry);
			}
		close(folder);
	}
}

void remove_tree(const char *path)
{
	remove_at(AT_FDCWD, path);
}

void new_folder_deinit(struct new_folder *folder)
{
	if (folder->temporary_path)
		remove_tree(folder->temporary_path);
	forget_temporary(&folder->temporary_path);
	free(folder->path);
}
