#include "analysis/source/files.h"

#include "base/folder.h"
#include "base/stream.h"

#include <limits.h>
#include <stdio.h>

/* Compilers misplace a line now and then. */
static const double misplaced_share_of_another_file = 2;

/* Sets `*found` to where `path` leads within the folder; or to NULL if it is outside, or hidden. */
static struct error *resolve(struct source_folder *sources, const char *path, const char **found)
{
	char joined[PATH_MAX], real[PATH_MAX];
	struct stat file;
	*found = NULL;
	int length = snprintf(joined, sizeof(joined), "%s/%s", *path == '/' ? "" : sources->folder,
			      path);
	if (length >= PATH_MAX || !realpath(joined, real) || !starts_with(real, sources->folder))
		return NULL;
	const char *rest = real + (sources->folder[1] ? strlen(sources->folder) : 0);
	if (*rest == '/' && !strstr(rest, "/.") && stat(real, &file) == 0 && S_ISREG(file.st_mode))
		TRY_ALLOC(*found = intern(&sources->paths, rest + 1));
	return NULL;
}

/* As compilers do, it ends a line at LF, CRLF or CR. */
static struct error *split_lines(struct source_text *file)
{
	TRY_ALLOC(vec_push(&file->text, 0));
	char *at = (char *)file->text.items;
	at += starts_with(at, "\xef\xbb\xbf") ? 3 : 0;
	while (*at) {
		TRY_ALLOC(vec_push(&file->lines, at));
		char *end = at + strcspn(at, "\r\n");
		at = end + (starts_with(end, "\r\n") ? 2 : *end != '\0');
		*end = '\0';
	}
	return NULL;
}

/* No code is on a blank line or past the end, but an edit that moves lines puts some there. */
static bool fits_coverage(const struct coverage *coverage, const struct source_text *file)
{
	size_t misplaced = file->covered_lines;
	for (size_t i = 0; i < file->lines.count; i++) {
		const char *text = file->lines.items[i];
		struct covered_line_key key = {file->key, i + 1};
		misplaced -= text[strspn(text, " \t")] && map_find(&coverage->lines, &key);
	}
	return percent(misplaced, file->covered_lines) < misplaced_share_of_another_file;
}

static void source_text_deinit(struct source_text *file)
{
	vec_deinit(&file->text);
	vec_deinit(&file->lines);
}

struct error *source_text_read(const struct source_folder *sources, struct source_text *file)
{
	if (file->state != SOURCE_FOUND)
		return NULL;
	char path[2 * PATH_MAX];
	(void)snprintf(path, sizeof(path), "%s/%s", sources->folder, file->path);
	SCOPED(stream_close) struct stream in = {0};
	TRY(stream_open(&in, path));
	TRY(stream_append(&in, MAX_SOURCE_FILE_SIZE + 1, &file->text));
	if (file->text.count > MAX_SOURCE_FILE_SIZE) {
		file->state = SOURCE_TOO_LARGE;
	} else {
		TRY(split_lines(file));
		file->state = fits_coverage(sources->coverage, file) ? SOURCE_READ : SOURCE_CHANGED;
	}
	if (file->state != SOURCE_READ)
		source_text_deinit(file);
	return NULL;
}

/* A folder of the build that may be the user's, and how many covered lines speak for that. */
struct root {
	const char *key;
	size_t lines;
};

typedef MAP(struct root) root_map;

static struct error *suggest_roots(struct source_folder *sources, const struct source_text *file,
				   root_map *roots)
{
	for (const char *at = file->key; (at = strchr(at, '/'));) {
		at += strspn(at, "/");
		SCOPED(source_text_deinit)
		struct source_text trial = {file->key, .state = SOURCE_FOUND,
					    .covered_lines = file->covered_lines};
		TRY(resolve(sources, at, &trial.path));
		if (!trial.path)
			continue;
		TRY(source_text_read(sources, &trial));
		const char *key =
			intern_bytes(&sources->paths, file->key, (size_t)(at - file->key));
		struct root *root = key ? map_insert(roots, &key) : NULL;
		TRY_ALLOC(root);
		root->lines += trial.state == SOURCE_READ ? file->covered_lines : 0;
	}
	return NULL;
}

static struct error *find_below(struct source_folder *sources, const char *root, bool *found_any)
{
	vec_each(file, &sources->files) {
		if (starts_with(file->key, root))
			TRY(resolve(sources, file->key + strlen(root), &file->path));
		file->state = file->path ? SOURCE_FOUND : SOURCE_ABSENT;
		*found_any |= file->path != NULL;
	}
	return NULL;
}

/*
 * Sources that were built elsewhere have moved together, so one root serves them all. File by file,
 * a library's src/lib.rs or util.h would be taken for the user's.
 */
static struct error *find_moved(struct source_folder *sources)
{
	SCOPED(map_deinit) root_map roots = {0};
	vec_each(file, &sources->files)
		TRY(suggest_roots(sources, file, &roots));
	const struct root *best = NULL;
	vec_each(root, &roots)
		if (!best || root->lines > best->lines)
			best = root;
	bool found_any = false;
	return best ? find_below(sources, best->key, &found_any) : NULL;
}

struct error *source_folder_find(struct source_folder *sources, const char *folder,
				 const struct coverage *coverage)
{
	sources->coverage = coverage;
	TRY_ALLOC(sources->folder = realpath(folder, NULL));
	vec_each(line, &coverage->lines) {
		if (line->key.line == 0)
			continue;
		struct source_text *file = map_insert(&sources->files, &line->key.file);
		TRY_ALLOC(file);
		file->covered_lines++;
	}
	bool found_any = false;
	TRY(find_below(sources, "", &found_any));
	return found_any ? NULL : find_moved(sources);
}

void source_folder_deinit(struct source_folder *sources)
{
	vec_each(file, &sources->files)
		source_text_deinit(file);
	map_deinit(&sources->files);
	string_pool_deinit(&sources->paths);
	free(sources->folder);
}
