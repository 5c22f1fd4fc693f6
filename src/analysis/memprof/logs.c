#include "analysis/memprof/logs.h"

#include "analysis/memprof/log_lines.h"
#include "base/folder.h"
#include "base/workers.h"
#include "profile/llvm_names.h"

#define BLOCK_SIZE (256 * KIB)
/* Longer lines are cut. None is MemProf's, whose deepest stack takes a tenth of this. */
#define MAX_LINE_SIZE MIB

/* More threads would wait for the one that reads. */
enum { MAX_LOG_WORKERS = 4, LOOK_AHEAD = 12 };

typedef VEC(char) char_vec;

/* Threads take turns to read a piece and to add up its lines, and parse at the same time. */
struct log_reader {
	struct match_logs *logs;
	pthread_mutex_t input_lock, result_lock;
	struct stream in;
	char_vec unfinished_line;
	bool at_end;
};

static void log_reader_deinit(struct log_reader *reader)
{
	stream_close(&reader->in);
	vec_deinit(&reader->unfinished_line);
}

static struct error *read_piece(struct log_reader *reader, char_vec *text)
{
	char_vec *rest = &reader->unfinished_line;
	size_t got;
	TRY_ALLOC(vec_append(text, rest->items, rest->count) && vec_reserve(text, BLOCK_SIZE + 1));
	TRY(stream_read(&reader->in, text->items + text->count, BLOCK_SIZE, &got));
	text->count += got;
	reader->at_end = got < BLOCK_SIZE;
	const char *newline = memrchr(text->items, '\n', text->count);
	size_t whole = newline ? (size_t)(newline - text->items) + 1 : 0;
	if (reader->at_end || text->count - whole > MAX_LINE_SIZE)
		whole = text->count;
	rest->count = 0;
	TRY_ALLOC(vec_append(rest, text->items + whole, text->count - whole));
	text->items[whole] = '\0';
	text->count = whole;
	return NULL;
}

/* The maps outgrow the cache, and `keys` are random. Each item of `keys` starts with one. */
static ALWAYS_INLINE void look_ahead(const struct map *map, size_t entry_size,
				     const struct vec *keys, size_t key_stride, size_t at)
{
	const char *items = keys->items;
	if (at + 2 * (size_t)LOOK_AHEAD >= keys->count)
		return;
	map_prefetch_slot(map, hash_bytes(items + (at + 2 * (size_t)LOOK_AHEAD) * key_stride,
					  sizeof(uint64_t)));
	map_prefetch_entry(map,
			   hash_bytes(items + (at + LOOK_AHEAD) * key_stride, sizeof(uint64_t)),
			   entry_size);
}

#define LOOK_AHEAD_IN(m, keys, at) \
	look_ahead(&(m)->map, vec_item_size(m), &(keys)->raw, vec_item_size(keys), at)

/* Gives the index of each line's context, or UINT64_MAX. */
static struct error *find_contexts(const struct memprof *profile, const struct log_lines *lines,
				   number_vec *indexes)
{
	TRY_ALLOC(vec_reset(indexes, lines->contexts.count));
	for (size_t i = 0; i < lines->contexts.count; i++) {
		LOOK_AHEAD_IN(&profile->contexts, &lines->contexts, i);
		const struct heap_context *context =
			map_find(&profile->contexts, &lines->contexts.items[i].id);
		indexes->items[i] =
			context ? (uint64_t)(context - profile->contexts.items) : UINT64_MAX;
	}
	return NULL;
}

static void add_context(struct logged_context *known, struct logged_context said)
{
	/* A line that says how many frames matched knows better than one that does not. */
	if (known->frames == 0 || known->frames == ALL_INLINED_FRAMES ||
	    (said.frames != ALL_INLINED_FRAMES && said.frames > known->frames))
		known->frames = said.frames;
	known->has_type |= said.has_type;
	known->is_cold |= said.is_cold;
}

static struct error *add_function(struct match_logs *logs, const struct function_line *line)
{
	logs->is_compiled.items[line->function - logs->profile->functions.items] = true;
	if (line->function->name)
		return NULL;
	size_t length = strcspn(line->name, "\r\n^");
	while (length > 0 && strchr(" \t", line->name[length - 1]))
		length--;
	SCOPED(free_pointer) char *name = strndup(line->name, length);
	TRY_ALLOC(name);
	bool is_garbled = llvm_name_hash(name) != line->function->key;
	return is_garbled ? NULL : memprof_set_name(logs->profile, line->function->key, name);
}

static struct error *add_lines(struct match_logs *logs, const struct log_lines *lines,
			       const number_vec *indexes)
{
	for (size_t i = 0; i < lines->contexts.count; i++) {
		if (indexes->items[i] == UINT64_MAX)
			TRY_ALLOC(
				map_insert(&logs->unknown_contexts, &lines->contexts.items[i].id));
		else
			add_context(&logs->contexts.items[indexes->items[i]],
				    lines->contexts.items[i].said);
	}
	for (size_t i = 0; i < lines->slices.count; i++) {
		LOOK_AHEAD_IN(&logs->slices, &lines->slices, i);
		struct logged_slice *slice = map_insert(&logs->slices, &lines->slices.items[i].key);
		TRY_ALLOC(slice);
		slice->is_whole |= lines->slices.items[i].is_whole;
	}
	vec_each(line, &lines->functions)
		TRY(add_function(logs, line));

	struct line_counts *sum = &logs->lines, more = lines->counts;
	*sum = (struct line_counts){
		sum->context + more.context,	 sum->with_frame_count + more.with_frame_count,
		sum->call_site + more.call_site, sum->function + more.function,
		sum->hint + more.hint,		 sum->garbled + more.garbled};
	return NULL;
}

static struct error *read_pieces(void *shared, UNUSED size_t worker)
{
	struct log_reader *reader = shared;
	SCOPED(vec_deinit) char_vec text = {0};
	SCOPED(vec_deinit) number_vec indexes = {0};
	SCOPED(log_lines_deinit) struct log_lines lines = {.profile = reader->logs->profile};
	for (;; text.count = 0) {
		pthread_mutex_lock(&reader->input_lock);
		bool is_done = reader->at_end;
		struct error *error = is_done ? NULL : read_piece(reader, &text);
		reader->at_end |= error != NULL;
		pthread_mutex_unlock(&reader->input_lock);
		if (is_done || error)
			return error;

		TRY(log_lines_parse(&lines, text.items, text.count));
		TRY(find_contexts(lines.profile, &lines, &indexes));
		pthread_mutex_lock(&reader->result_lock);
		error = add_lines(reader->logs, &lines, &indexes);
		pthread_mutex_unlock(&reader->result_lock);
		TRY(error);
	}
}

static struct error *read_file(struct match_logs *logs, const char *path, struct warnings *warnings)
{
	SCOPED(log_reader_deinit) struct log_reader reader = {.logs = logs};
	struct stream *in = &reader.in;
	struct error *error = stream_open(in, path);
	if (!error && (starts_with((const char *)in->head, "\xff\xfe") ||
		       starts_with((const char *)in->head, "\xfe\xff")))
		error = error_fix(error_new(FINDING_NOT_A_LOG, "this is UTF-16 text"),
				  "convert it with `iconv -f UTF-16 -t UTF-8`");
	if (!error)
		error = workers_run(in->head_size < STREAM_PEEK_SIZE
					    ? 1
					    : MIN(workers_available(), MAX_LOG_WORKERS),
				    read_pieces, &reader);
	if (error_is_damage(error))
		error = error_fix(error, "copy the log again");
	if (error)
		return error_in_file(error, in->name);
	logs->files++;
	logs->is_cut_short |= in->cut_short;
	if (!in->cut_short)
		return NULL;
	return warn(warnings,
		    error_fix(error_new(FINDING_TRUNCATED,
					"%s is cut short, so matches may be missing", in->name),
			      "copy the log again"));
}

struct error *logs_read(struct match_logs *logs, const char *path, struct warnings *warnings)
{
	if (!logs->contexts.items)
		TRY_ALLOC(vec_reset(&logs->contexts, logs->profile->contexts.count + 1) &&
			  vec_reset(&logs->is_compiled, logs->profile->functions.count));
	if (!is_folder(path))
		return read_file(logs, path, warnings);
	SCOPED(paths_deinit) path_vec files = {0};
	TRY(list_files_below(path, &files));
	vec_each(file, &files)
		TRY(read_file(logs, *file, warnings));
	return NULL;
}

void logs_deinit(struct match_logs *logs)
{
	vec_deinit(&logs->contexts);
	vec_deinit(&logs->is_compiled);
	map_deinit(&logs->slices);
	map_deinit(&logs->unknown_contexts);
}
