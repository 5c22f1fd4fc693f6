#include "optimize/sources.h"

#include "base/clock.h"
#include "base/folder.h"
#include "base/map.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* Larger files are data, which a build only reads. */
#define MAX_COPIED_SIZE (64 * MIB)
enum { LONG_AGO = 1 };

static struct error *list_names(const char *folder, path_vec *names)
{
	DIR *listing = opendir(folder);
	if (!listing)
		return error_from_errno("list", folder);
	struct error *error = NULL;
	for (const struct dirent *entry; !error && (entry = readdir(listing));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			error = paths_add(names, entry->d_name);
	closedir(listing);
	return error;
}

static bool has_entry(const char *folder, const char *name)
{
	char path[PATH_MAX];
	return snprintf(path, sizeof(path), "%s/%s", folder, name) < PATH_MAX && file_exists(path);
}

/* Such a folder holds the paths of the user's tree and compilers, or objects that are up to date.
 */
static bool is_build_folder(const char *folder)
{
	return has_entry(folder, "CACHEDIR.TAG") || has_entry(folder, "meson-private") ||
	       (has_entry(folder, "CMakeCache.txt") && !has_entry(folder, "CMakeLists.txt")) ||
	       strcmp(file_name(folder), BUILD_FOLDER) == 0;
}

static bool is_our_output(const struct stat *file)
{
	struct stat output;
	return (fstat(STDOUT_FILENO, &output) == 0 && is_same_file(file, &output)) ||
	       (fstat(STDERR_FILENO, &output) == 0 && is_same_file(file, &output));
}

static struct error *list_below(struct texts *texts, struct sources *sources, const char *folder,
				bool is_in_git, size_t depth)
{
	SCOPED(paths_deinit) path_vec names = {0};
	TRY(list_names(folder, &names));
	if (depth > MAX_FOLDER_DEPTH || sources->list.count + names.count > MAX_SOURCES)
		return error_fix(
			error_new(FINDING_LIMIT,
				  "%s has more than %d files, or is more than %d folders deep",
				  sources->root, MAX_SOURCES, MAX_FOLDER_DEPTH),
			"run this in the project's own folder, and keep data elsewhere");
	vec_each(name, &names) {
		const char *path = text_of(texts, "%s/%s", folder, *name);
		struct stat file;
		if (lstat(path, &file) != 0 ||
		    (S_ISDIR(file.st_mode) && has_entry(path, OUTPUT_MARK)))
			continue;
		const char *relative = path + strlen(sources->root) + 1;
		if (S_ISDIR(file.st_mode) && is_build_folder(path)) {
			sources->build_folder = relative;
			continue;
		}
		bool is_git = is_in_git || strcmp(*name, ".git") == 0;
		bool is_plain = S_ISDIR(file.st_mode) || S_ISREG(file.st_mode);
		struct source source = {
			relative,
			file.st_mode,
			(uint64_t)file.st_size,
			(uint64_t)file.st_mtim.tv_sec * NANOSECONDS_PER_SECOND +
				(uint64_t)file.st_mtim.tv_nsec,
			.is_borrowed = !S_ISLNK(file.st_mode) &&
				       (!is_plain || access(path, R_OK) != 0 ||
					(is_git && strcmp(*name, "objects") == 0)),
			.affects_build = !is_git && !S_ISDIR(file.st_mode) && !is_our_output(&file),
		};
		TRY_ALLOC(vec_push(&sources->list, source));
		if (S_ISDIR(file.st_mode) && !source.is_borrowed)
			TRY(list_below(texts, sources, path, is_git, depth + 1));
	}
	return NULL;
}

struct error *list_sources(struct texts *texts, const char *root, struct sources *sources)
{
	sources->root = root;
	TRY(list_below(texts, sources, root, false, 0));
	vec_sort(&sources->list, compare_text_pointers);
	return NULL;
}

void sources_deinit(struct sources *sources)
{
	vec_deinit(&sources->list);
}

static bool is_compiled(const char *path)
{
	static const char *const starts[] = {"\177ELF", "!<arch>\n", "!<thin>\n", "BC\xc0\xde"};
	char head[16] = "";
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	bool is_read = read(fd, head, sizeof(head) - 1) > 0;
	close(fd);
	for (size_t i = 0; is_read && i < ARRAY_SIZE(starts); i++)
		if (starts_with(head, starts[i]))
			return true;
	return false;
}

static struct error *make_link(const char *target, const char *path)
{
	return symlink(target, path) == 0 ? NULL : error_from_errno("create", path);
}

/* One that leads into the root by its absolute path would let the build write there. */
static struct error *copy_link(struct texts *texts, const char *root, const char *from,
			       const char *to, const char *new_root)
{
	char target[PATH_MAX] = "";
	if (readlink(from, target, sizeof(target) - 1) < 0)
		return error_from_errno("read", from);
	size_t length = strlen(root);
	return make_link(starts_with(target, root) && target[length] == '/'
				 ? text_of(texts, "%s%s", new_root, target + length)
				 : target,
			 to);
}

static struct error *copy_source(struct texts *texts, const char *root, const struct source *source,
				 const char *from_root, const char *to_root)
{
	const char *original = text_of(texts, "%s/%s", root, source->path),
		   *from = text_of(texts, "%s/%s", from_root, source->path),
		   *to = text_of(texts, "%s/%s", to_root, source->path);
	if (source->is_borrowed)
		return make_link(original, to);
	if (S_ISDIR(source->mode))
		return mkdir(to, ACCESSPERMS) == 0 ? NULL : error_from_errno("create", to);
	if (S_ISLNK(source->mode))
		return copy_link(texts, root, original, to, to_root);
	bool is_output = is_compiled(from);
	if (!is_output && source->size > MAX_COPIED_SIZE)
		return make_link(original, to);
	TRY(copy_file(from, to));
	const struct timespec times[] = {{LONG_AGO, 0}, {LONG_AGO, 0}};
	return !is_output || utimensat(AT_FDCWD, to, times, 0) == 0 ? NULL
								    : error_from_errno("write", to);
}

struct error *copy_sources(struct texts *texts, const struct sources *sources, const char *from,
			   const char *to)
{
	TRY(renew_folder(to));
	vec_each(source, &sources->list) {
		struct texts paths = {0};
		struct error *error = copy_source(&paths, sources->root, source, from, to);
		texts->failed |= paths.failed;
		arena_deinit(&paths.arena);
		TRY(error);
	}
	return NULL;
}

struct error *copy_folder(struct texts *texts, const char *from, const char *to)
{
	SCOPED(paths_deinit) path_vec names = {0};
	TRY(list_names(from, &names));
	TRY(renew_folder(to));
	vec_each(name, &names) {
		const char *old = text_of(texts, "%s/%s", from, *name),
			   *new = text_of(texts, "%s/%s", to, *name);
		TRY(is_folder(old) ? copy_folder(texts, old, new) : copy_file(old, new));
	}
	return NULL;
}

bool was_only_copied(const struct stat *file)
{
	return file->st_mtim.tv_sec == LONG_AGO;
}

struct error *mirror_parents(struct texts *texts, const char *root, const char *mirror)
{
	TRY(renew_folder(text_of(texts, "%s%s", mirror, root)));
	for (const char *slash = root; slash; slash = strchr(slash + 1, '/')) {
		const char *parent = text_of(texts, "%.*s/", (int)(slash - root), root);
		SCOPED(paths_deinit) path_vec names = {0};
		/* A folder may let us through, and yet not be listed. */
		error_destroy(list_names(parent, &names));
		vec_each(name, &names) {
			const char *link = text_of(texts, "%s%s%s", mirror, parent, *name);
			if (!file_exists(link))
				TRY(make_link(link + strlen(mirror), link));
		}
	}
	return NULL;
}

static const struct source *find_source(const struct sources *sources, const char *path)
{
	return sources->list.count ? bsearch(&path, sources->list.items, sources->list.count,
					     sizeof(struct source), compare_text_pointers)
				   : NULL;
}

struct error *list_changes(const struct sources *before, const struct sources *after,
			   text_vec *changed)
{
	vec_each(old, &before->list) {
		const struct source *now = find_source(after, old->path);
		if (old->affects_build && (!now || now->modified != old->modified))
			TRY_ALLOC(texts_insert(changed, old->path));
	}
	vec_each(now, &after->list)
		if (now->affects_build && !find_source(before, now->path))
			TRY_ALLOC(texts_insert(changed, now->path));
	return NULL;
}

uint64_t hash_sources(const struct sources *sources, const text_vec *ignored)
{
	uint64_t hash = 0;
	vec_each(source, &sources->list) {
		if (!source->affects_build ||
		    (ignored->count && bsearch(&source->path, ignored->items, ignored->count,
					       sizeof(char *), compare_text_pointers)))
			continue;
		hash = hash_mix(hash, hash_bytes(source->path, strlen(source->path)));
		hash = hash_mix(hash_mix(hash, source->size), source->modified);
	}
	return hash;
}
