/*
 * Telling a folder of several runs from the tree of one. A name proves nothing: a build may have
 * a/util.gcda and b/util.gcda, and may even compile one source twice.
 */
#include "profile/gcda/runs.h"

#include "profile/gcda/model.h"

#include <unistd.h>

struct file {
	const char *path;
	const char *rest; /* the end of the path, by which files are being paired */
};

struct pairing {
	VEC(struct file) files;
	byte_vec bytes;
};

/* Files that are of the same source as an earlier one with the same end of its path. */
struct repeats {
	size_t of_one_compilation;
	/* Those with no object file beside them, which are thus not two objects of one build. */
	struct {
		size_t of_one_compilation, undated, recompiled;
	} moved;
};

static void pairing_deinit(struct pairing *pairing)
{
	vec_deinit(&pairing->files);
	vec_deinit(&pairing->bytes);
}

static int compare_files(const void *left, const void *right)
{
	const struct file *a = left, *b = right;
	return strcmp(a->rest, b->rest) ?: strcmp(a->path, b->path);
}

/* Leaves a file that cannot be read without functions: reading its run reports the cause. */
static struct error *peek(struct pairing *pairing, const char *path, struct gcda_object *object)
{
	struct error *error = gcov_load_file(path, &pairing->bytes);
	if (!error)
		error = gcda_parse(object, pairing->bytes.items, pairing->bytes.count);
	if (!error || error == error_no_memory())
		return error;
	error_destroy(error);
	gcda_object_deinit(object);
	return NULL;
}

/* Each may lack the functions that its linker took from another object. */
static bool is_of_same_source(const struct gcda_object *a, const struct gcda_object *b)
{
	size_t shared = 0;
	vec_each(function, &a->functions) {
		const struct gcda_function *other = gcda_find_function(b, function->identity.ident);
		if (other && gcda_compare_functions(function, other) != 0)
			return false;
		shared += other != NULL;
	}
	return shared > 0 && a->positions == b->positions &&
	       a->functions.count + b->functions.count - shared <= a->positions;
}

/* GCC's stamp is the time of the compilation, but for -frandom-seed. Clang's is a checksum. */
static bool is_dated(const struct gcov_header *header)
{
	return header->stamp != UINT32_MAX && !(header->version & GCOV_BY_CLANG);
}

static struct error *has_object_file(const char *path, bool *found)
{
	SCOPED(free_pointer) char *object = strdup(path);
	TRY_ALLOC(object);
	memcpy(strrchr(object, '.'), ".o", sizeof(".o"));
	*found = access(object, F_OK) == 0;
	return NULL;
}

static struct error *add_repeat(struct repeats *repeats, const char *path,
				const struct gcov_header *header, uint32_t earlier_stamp)
{
	bool is_in_build, is_same = is_dated(header) && header->stamp == earlier_stamp;
	TRY(has_object_file(path, &is_in_build));
	repeats->of_one_compilation += is_same;
	if (is_in_build)
		return NULL;
	if (is_same)
		repeats->moved.of_one_compilation++;
	else if (is_dated(header))
		repeats->moved.recompiled++;
	else
		repeats->moved.undated++;
	return NULL;
}

static struct error *count_among(struct pairing *pairing, const struct file *files, size_t count,
				 struct repeats *repeats)
{
	SCOPED(gcda_object_deinit) struct gcda_object previous = {0};
	for (size_t i = 0; i < count; i++) {
		SCOPED(gcda_object_deinit) struct gcda_object object = {0};
		TRY(peek(pairing, files[i].path, &object));
		if (is_of_same_source(&previous, &object))
			TRY(add_repeat(repeats, files[i].path, &object.header,
				       previous.header.stamp));
		if (object.functions.count > 0) {
			struct gcda_object older = previous;
			previous = object;
			object = older;
		}
	}
	return NULL;
}

/* Sets `*distinct` to the number of different ends. Reads no file unless that is below `known`. */
static struct error *count_repeats(struct pairing *pairing, size_t known, size_t *distinct,
				   struct repeats *repeats)
{
	vec_sort(&pairing->files, compare_files);
	const struct file *files = pairing->files.items;
	size_t count = pairing->files.count;
	*distinct = 0;
	for (size_t i = 0; i < count; i++)
		*distinct += i == 0 || strcmp(files[i - 1].rest, files[i].rest) != 0;
	if (*distinct == known)
		return NULL;

	*repeats = (struct repeats){0};
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && strcmp(files[end].rest, files[first].rest) == 0)
			end++;
		if (end - first > 1)
			TRY(count_among(pairing, files + first, end - first, repeats));
	}
	return NULL;
}

/* False if some file lies in no folder below. */
static bool descend(struct pairing *pairing)
{
	vec_each(file, &pairing->files) {
		const char *slash = strchr(file->rest, '/');
		if (!slash)
			return false;
		file->rest = slash + 1;
	}
	return true;
}

static struct error *runs_not_added(struct error *finding, struct warnings *warnings)
{
	return warn(
		warnings,
		error_fix(
			finding,
			"if they are runs of one program, give `pgokit merge` the folder of each"));
}

/*
 * How far down the runs' folders are, as 2 for HOST/RUN; 0 for one run. In one tree, two targets
 * may be compiled from one source in the same millisecond, so mostly one repeat is not enough.
 */
static struct error *find_depth(struct pairing *pairing, size_t *found, bool *is_in_doubt)
{
	struct repeats repeats = {0};
	size_t distinct = pairing->files.count;
	for (size_t depth = 1; descend(pairing); depth++) {
		size_t before = repeats.of_one_compilation;
		TRY(count_repeats(pairing, distinct, &distinct, &repeats));
		if (2 * repeats.of_one_compilation > 2 * before + distinct)
			*found = depth;
		if (depth > 1)
			continue;
		if (repeats.moved.of_one_compilation > 0 || 2 * repeats.moved.undated > distinct)
			*found = depth;
		/* Runs of separate builds look just like a static and a shared library. */
		*is_in_doubt = 2 * repeats.moved.recompiled > distinct;
	}
	return NULL;
}

struct error *gcda_find_runs(const path_vec *files, size_t folder_length, path_vec *runs,
			     struct warnings *warnings)
{
	SCOPED(pairing_deinit) struct pairing pairing = {0};
	vec_each(path, files) {
		const char *rest = *path + folder_length;
		TRY_ALLOC(vec_push(&pairing.files, (struct file){*path, rest + strspn(rest, "/")}));
	}
	size_t depth = 0;
	bool is_in_doubt = false;
	TRY(find_depth(&pairing, &depth, &is_in_doubt));
	if (depth == 0 && is_in_doubt)
		return runs_not_added(
			error_new(FINDING_RUNS_NOT_ADDED,
				  "the folders in %.*s are of the same sources, but were "
				  "compiled apart, and so are not added up",
				  (int)folder_length, files->items[0]),
			warnings);
	for (size_t i = 0; i < files->count && depth > 0; i++) {
		const char *path = files->items[i], *end = path + folder_length;
		for (size_t level = 0; level < depth; level++)
			end = strchrnul(end + strspn(end, "/"), '/');
		SCOPED(free_pointer) char *run = strndup(path, (size_t)(end - path));
		TRY_ALLOC(run);
		if (runs->count == 0 || strcmp(vec_last(runs), run) != 0)
			TRY(paths_add(runs, run));
	}
	return NULL;
}

static int compare_names(const void *left, const void *right)
{
	const struct gcda_object *a = *(const struct gcda_object *const *)left;
	const struct gcda_object *b = *(const struct gcda_object *const *)right;
	int order = strcmp(file_name(a->key), file_name(b->key));
	return order ?: COMPARE(a->header.stamp, b->header.stamp) ?: strcmp(a->key, b->key);
}

struct error *gcda_warn_of_copies(const struct gcda_profile *profile, const char *folder,
				  struct warnings *warnings)
{
	SCOPED(vec_deinit) VEC(const struct gcda_object *) objects = {0};
	vec_each(object, &profile->objects)
		TRY_ALLOC(vec_push(&objects, object));
	vec_sort(&objects, compare_names);
	for (size_t i = 1; i < objects.count; i++) {
		const struct gcda_object *a = objects.items[i - 1], *b = objects.items[i];
		if (strcmp(file_name(a->key), file_name(b->key)) != 0 ||
		    a->header.stamp != b->header.stamp || !is_of_same_source(a, b))
			continue;
		SCOPED(writer_deinit) struct writer path = {0};
		put_format(&path, "%s/%s", folder, b->key);
		const char *text = writer_text(&path);
		TRY(writer_error(&path));
		bool is_in_build;
		TRY(has_object_file(text, &is_in_build));
		if (!is_in_build)
			return runs_not_added(
				error_new(FINDING_RUNS_NOT_ADDED,
					  "%s: %s and %s seem to be of one object file, "
					  "but are kept apart, as the folder does not "
					  "divide into runs",
					  folder, a->key, b->key),
				warnings);
	}
	return NULL;
}
