#include "convert/periods.h"

#include "counts/aging.h"
#include "counts/period_name.h"

struct search {
	struct recording_inputs *inputs;
	path_vec named, listed; /* periods that the user named, and those in folders */
	const char *first;	/* the user's word that led to the first */
	size_t words;		/* that led to any */
	struct aging aging;
	struct counts_store sum;
};

static void search_deinit(struct search *search)
{
	paths_deinit(&search->named);
	paths_deinit(&search->listed);
	store_deinit(&search->sum);
}

/* Leaves `files` empty for a file, and for any other folder, such as `perf record --threads`'s. */
static struct error *list_if_of_periods(const char *path, path_vec *files)
{
	if (!is_folder(path))
		return NULL;
	TRY(list_files_below(path, files));
	vec_each(file, files)
		if (is_period(*file))
			return NULL;
	paths_deinit(files);
	return NULL;
}

static struct error *add_file(struct search *search, const char *path, path_vec *periods)
{
	TRY(aging_note(&search->aging, path));
	return paths_add(is_period(path) ? periods : &search->inputs->paths, path);
}

static struct error *add_word(struct search *search, const char *word)
{
	SCOPED(paths_deinit) path_vec files = {0};
	TRY(list_if_of_periods(word, &files));
	if (files.count == 0)
		TRY(add_file(search, word, &search->named));
	vec_each(file, &files)
		TRY(add_file(search, *file, &search->listed));
	if ((files.count > 0 || is_period(word)) && search->words++ == 0)
		search->first = word;
	return NULL;
}

static struct error *add_period(struct search *search, const char *path)
{
	SCOPED(stream_close) struct stream in;
	SCOPED(store_deinit) struct counts_store period = {0};
	TRY(stream_open(&in, path));
	struct error *error = counts_file_read(&in, &period);
	if (!error)
		error = aging_apply(search->aging, path, &period);
	if (!error)
		error = store_absorb(&search->sum, &period);
	return error_in_file(error_fix_damage(error, "copy the file again, or remove it"), path);
}

static struct error *add_up(struct search *search, const struct convert_options *options)
{
	vec_each(path, &search->named)
		TRY(add_period(search, *path));
	for (size_t i = 0; i < search->listed.count; i++) {
		if (options->progress)
			options->progress(options->observer, "merging", i, search->listed.count);
		struct error *error = add_period(search, search->listed.items[i]);
		if (error && !period_has_expired(search->listed.items[i]))
			return error;
		error_destroy(error);
	}
	struct recording_inputs *inputs = search->inputs;
	TRY(counts_file_write(&search->sum, &inputs->periods));
	SCOPED(writer_deinit) struct writer name = {0};
	put_format(&name, search->words > 1 ? "%s and the other periods" : "%s", search->first);
	TRY(paths_add(&inputs->paths, writer_text(&name)));
	TRY_ALLOC(!name.failure && !inputs->periods.failure);
	return NULL;
}

struct error *recording_inputs_find(struct recording_inputs *inputs,
				    const struct convert_options *options)
{
	SCOPED(search_deinit)
	struct search search = {inputs, .aging.half_life = options->half_life};
	for (size_t i = 0; i < options->recording_count; i++)
		TRY(add_word(&search, options->recordings[i]));
	return search.words ? add_up(&search, options) : NULL;
}

void recording_inputs_deinit(struct recording_inputs *inputs)
{
	paths_deinit(&inputs->paths);
	writer_deinit(&inputs->periods);
}
