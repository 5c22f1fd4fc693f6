/* Finding each .gcda file's notes, for coverage. */
#include "base/folder.h"
#include "profile/gcda/cover.h"

#include <unistd.h>

/*
 * -fprofile-generate=DIR writes an object's whole path with # for /, and GCOV_PREFIX puts it below
 * another folder, so this tries ever shorter ends of the path. Leaves `path` empty if none is
 * there.
 */
static struct error *search_folder(const char *folder, const char *name, struct writer *path)
{
	SCOPED(free_pointer) char *plain = strdup(name);
	TRY_ALLOC(plain);
	*strrchr(plain, '.') = '\0';
	for (char *mark = plain; (mark = strchr(mark, '#'));)
		*mark = '/';
	for (const char *end = plain; end; end = strchr(end, '/')) {
		end += strspn(end, "/");
		put_format(path, "%s/%s.gcno", folder, end);
		if (access(writer_text(path), F_OK) == 0)
			break;
		path->buffer.count = 0;
	}
	return writer_error(path);
}

static struct error *use_this_build(struct error *error)
{
	return error_fix(error, "give --gcno-dir the .gcno files of the build that ran, which "
				"-ftest-coverage or --coverage makes");
}

/*
 * GCC 8 and clang do not say where they ran, and a source's name may be relative to that. It is
 * mostly the folder of the notes, or one above. Leaves `folder` empty if no source is found so.
 */
static struct error *find_compiler_folder(const struct gcno_notes *notes, const char *path,
					  struct writer *folder)
{
	const char *source = NULL;
	vec_each(function, &notes->functions)
		source = source || *function->file == '/' ? source : function->file;
	SCOPED(free_pointer) char *candidate = real_folder(path);
	TRY_ALLOC(candidate);
	for (char *end = strchr(candidate, '\0'); source && end; end = strrchr(candidate, '/')) {
		*end = '\0';
		put_format(folder, "%s/%s", candidate, source);
		bool is_there = access(writer_text(folder), F_OK) == 0;
		folder->buffer.count = is_there ? strlen(candidate) : 0;
		if (is_there)
			break;
	}
	return writer_error(folder);
}

static struct error *cover_with(const struct gcda_object *object, const char *path,
				struct coverage *coverage, struct gcda_races *races,
				struct warnings *warnings)
{
	SCOPED(gcno_deinit) struct gcno_notes notes = {0};
	TRY(gcno_load(&notes, path));
	if (notes.header.version != object->header.version)
		return error_new(FINDING_UNLIKE_PROFILES, "it is from %s, but %s is from %s",
				 gcov_release(notes.header.version).text, object->key,
				 gcov_release(object->header.version).text);
	SCOPED(writer_deinit) struct writer folder = {0};
	if (*notes.folder != '/') {
		TRY(find_compiler_folder(&notes, path, &folder));
		notes.folder = writer_text(&folder);
	}
	size_t stale = 0;
	TRY(gcda_cover_object(object, &notes, coverage, &stale, races));
	if (stale > 0)
		return warn(warnings,
			    use_this_build(error_new(FINDING_STALE_NOTES,
						     "%s does not fit %zu function%s of %s, whose "
						     "counts are left out",
						     path, stale, plural(stale), object->key)));
	if (notes.header.stamp != object->header.stamp)
		return warn(warnings,
			    use_this_build(error_new(FINDING_REBUILT_NOTES,
						     "%s is from another compilation than %s: its "
						     "functions fit, but lines may have moved",
						     path, object->key)));
	return NULL;
}

struct error *gcda_cover(const void *model, const struct coverage_sources *sources,
			 struct coverage *coverage, struct warnings *warnings)
{
	const struct gcda_profile *profile = model;
	SCOPED(gcda_races_deinit) struct gcda_races races = {0};
	bool found_any = false;
	vec_each(object, &profile->objects) {
		SCOPED(writer_deinit) struct writer found = {0};
		if (sources->notes_folder)
			TRY(search_folder(sources->notes_folder, object->key, &found));
		const char *path = found.buffer.count ? writer_text(&found) : object->notes_path;
		if (!path) {
			TRY(warn(warnings,
				 use_this_build(error_new(FINDING_NO_NOTES,
							  "%s has no .gcno file, and is left out",
							  object->key))));
			continue;
		}
		found_any = true;
		struct error *error =
			error_in_file(cover_with(object, path, coverage, &races, warnings), path);
		TRY(error && !error->fix ? use_this_build(error) : error);
	}
	struct error *raced = gcda_race_finding(&races);
	if (raced)
		TRY(warn(warnings, raced));
	return found_any ? NULL
			 : use_this_build(error_new(FINDING_NO_NOTES,
						    "the profile has no .gcno files, "
						    "which hold its source lines"));
}
