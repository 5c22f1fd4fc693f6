/* Finding the files of a profile. */
#include "profile/gcda/model.h"
#include "profile/gcda/runs.h"

#include <errno.h>
#include <fts.h>
#include <unistd.h>

static const char suffix[] = ".gcda";

static bool has_suffix(const char *path)
{
	const char *dot = strrchr(path, '.');
	return dot && strcmp(dot, suffix) == 0;
}

/* Notes are only read when names or lines are wanted, which a merge seldom does. */
static struct error *find_notes(struct gcda_profile *profile, struct gcda_object *object,
				const char *path)
{
	if (!has_suffix(path))
		return NULL;
	SCOPED(free_pointer) char *notes = strdup(path);
	TRY_ALLOC(notes);
	memcpy(strrchr(notes, '.'), ".gcno", sizeof(suffix));
	if (access(notes, F_OK) == 0) {
		object->notes_path = intern(&profile->paths, notes);
		TRY_ALLOC(object->notes_path);
	}
	return NULL;
}

static struct error *warn_of_leftover(const struct gcda_object *object, const char *path,
				      struct warnings *warnings)
{
	/* GCC 8's histograms shrink in the ordinary course of adding up runs. */
	if (object->leftover == 0 || object->programs.count > 0)
		return NULL;
	return warn(warnings,
		    error_fix(error_new(FINDING_LEFTOVER_BYTES,
					"%s has %zu bytes after its end mark, which are "
					"left out, as by the compiler",
					input_name(path), object->leftover),
			      "nothing is needed if the program wrote over the file of an "
			      "older build; if not, the file is damaged: run again"));
}

static struct error *add_object(struct gcda_profile *profile, const char *name, const char *path,
				const byte_vec *bytes, struct warnings *warnings)
{
	const char *key = intern(&profile->paths, name);
	struct gcda_object *object = key ? map_insert(&profile->objects, &key) : NULL;
	TRY_ALLOC(object);
	TRY(gcda_parse(object, bytes->items, bytes->count));
	if (profile->version && profile->version != object->header.version)
		return error_fix(error_new(FINDING_UNLIKE_PROFILES,
					   "it is from %s, but %s is from %s",
					   gcov_release(object->header.version).text,
					   profile->objects.items[0].key,
					   gcov_release(profile->version).text),
				 "remove the files that another compiler left in the folder");
	profile->version = object->header.version;
	TRY(warn_of_leftover(object, path, warnings));
	return find_notes(profile, object, path);
}

struct error *gcda_read(struct stream *in, void *model, struct warnings *warnings)
{
	const char *path = in->path;
	((struct gcda_profile *)model)->denominator = 1;
	SCOPED(vec_deinit) byte_vec bytes = {0};
	TRY(gcov_load_stream(in, &bytes));

	/* "work.gcda.gz" and "work" both stand for "work.gcda". */
	const char *stem = strcmp(path, "-") == 0 ? "stdin" : file_name(path);
	size_t length = strlen(stem);
	for (const char *at = stem; (at = strstr(at, suffix)); at++)
		length = (size_t)(at - stem);
	SCOPED(writer_deinit) struct writer name = {0};
	put_bytes(&name, stem, length);
	put_text(&name, suffix);
	const char *text = writer_text(&name);
	TRY(writer_error(&name));
	return add_object(model, text, path, &bytes, warnings);
}

static void close_walk(FTS **walk)
{
	if (*walk)
		fts_close(*walk);
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Not list_files_below, which passes over hidden folders: libtool's objects are in .libs. */
static struct error *list_data_files(char *folder, path_vec *paths)
{
	SCOPED(close_walk)
	FTS *walk = fts_open((char *[]){folder, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR,
			     compare_entries);
	if (!walk)
		return error_from_errno("list", folder);
	for (const FTSENT *entry; (errno = 0, entry = fts_read(walk));) {
		int type = entry->fts_info;
		if (type == FTS_DNR || type == FTS_ERR || type == FTS_NS) {
			errno = entry->fts_errno;
			return error_from_errno("list", entry->fts_path);
		}
		if ((type == FTS_F || type == FTS_SL) && has_suffix(entry->fts_name))
			TRY(paths_add(paths, entry->fts_path));
	}
	return errno ? error_from_errno("list", folder) : NULL;
}

static struct error *left_empty(enum finding_id id, const char *what)
{
	return error_fix(error_new(id, "%s is empty", what),
			 "check that the profiled program ended normally");
}

/* Gives the length of the folder's name at the start of each path. */
static struct error *list_folder(const char *path, path_vec *paths, size_t *length)
{
	for (*length = strlen(path); *length > 1 && path[*length - 1] == '/';)
		--*length;
	SCOPED(free_pointer) char *folder = strndup(path, *length);
	TRY_ALLOC(folder);
	return list_data_files(folder, paths);
}

struct error *gcda_list_runs(const char *path, path_vec *runs)
{
	SCOPED(paths_deinit) path_vec paths = {0};
	size_t length;
	TRY(list_folder(path, &paths, &length));
	/* Reading the folder gives them again. */
	SCOPED(warnings_deinit) struct warnings unheard = {0};
	TRY(gcda_find_runs(&paths, length, runs, &unheard));
	return runs->count > 0 ? NULL : paths_add(runs, path);
}

/* Reads the files from `*next` on that lie in the run's folder, which is `length` long. */
static struct error *read_run(struct gcda_profile *profile, const path_vec *paths, size_t *next,
			      size_t length, struct warnings *warnings)
{
	profile->is_tree = true;
	SCOPED(vec_deinit) byte_vec bytes = {0};
	SCOPED(free_pointer) char *folder = strndup(paths->items[*next], length);
	TRY_ALLOC(folder);
	for (; *next < paths->count; ++*next) {
		const char *file = paths->items[*next];
		if (!starts_with(file, folder) || (file[length] != '/' && file[length - 1] != '/'))
			break;
		const char *name = file + length + strspn(file + length, "/");
		TRY(error_in_file(gcov_load_file(file, &bytes), name));
		TRY(bytes.count > 0
			    ? error_in_file(add_object(profile, name, file, &bytes, warnings), name)
			    : warn(warnings, left_empty(FINDING_EMPTY_FILE, file)));
	}
	return gcda_warn_of_copies(profile, folder, warnings);
}

static struct error *add_runs(struct gcda_profile *sum, const path_vec *paths, const path_vec *runs,
			      struct warnings *warnings)
{
	SCOPED(merging_deinit) struct merging merging = {0};
	size_t next = 0;
	vec_each(folder, runs) {
		SCOPED(gcda_deinit) struct gcda_profile run = {.denominator = 1};
		TRY(error_at(read_run(&run, paths, &next, strlen(*folder), warnings), "%s",
			     *folder));
		sum->version = sum->version ? sum->version : run.version;
		if (run.objects.count > 0)
			TRY(error_at(gcda_merge(sum, &run, &merging), "cannot merge %s and %s",
				     runs->items[0], *folder));
	}
	TRY(gcda_finish(sum, &merging));
	if (merging.conflicts.count == 0)
		return NULL;
	return warn(
		warnings,
		error_fix(error_new(FINDING_CONFLICTS,
				    "the runs differ in the shape of %s, and perhaps of others: "
				    "only the heaviest version counts",
				    merging.conflicts.items[0].function),
			  "`pgokit merge` of the folder lists them all"));
}

struct error *gcda_read_folder(const char *path, void **model, struct warnings *warnings)
{
	SCOPED(paths_deinit) path_vec paths = {0};
	SCOPED(paths_deinit) path_vec runs = {0};
	size_t length, next = 0;
	TRY(list_folder(path, &paths, &length));
	if (paths.count == 0)
		return NULL;
	TRY(gcda_find_runs(&paths, length, &runs, warnings));

	struct gcda_profile *profile = *model = calloc(1, sizeof(*profile));
	TRY_ALLOC(profile);
	profile->denominator = 1;
	TRY(runs.count > 0 ? add_runs(profile, &paths, &runs, warnings)
			   : read_run(profile, &paths, &next, length, warnings));
	return profile->objects.count > 0 ? NULL
					  : left_empty(FINDING_EMPTY_PROFILE, "every .gcda file");
}
