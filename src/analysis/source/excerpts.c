#include "analysis/source/excerpts.h"

#include "analysis/coverage/cover.h"
#include "analysis/source/files.h"
#include "base/symbol_names.h"
#include "fit/kinds.h"
#include "profile/bolt/symbol.h"

enum { TAB_WIDTH = 4 };

/* A covered function, under the address of an interned name that it is looked up by. */
struct indexed_function {
	uint64_t key;
	const struct covered_function *function;
};

struct maker {
	struct excerpts *excerpts;
	const struct profile_kind *kind;
	struct warnings *warnings;
	struct coverage coverage;
	struct source_folder sources;
	VEC(struct indexed_function) by_name, by_plain_name;
	number_vec starts; /* a set: see start_key */
	size_t size;	   /* of the text that was taken */
	struct writer scratch;
};

static void maker_deinit(struct maker *maker)
{
	source_folder_deinit(&maker->sources);
	coverage_deinit(&maker->coverage);
	vec_deinit(&maker->by_name);
	vec_deinit(&maker->by_plain_name);
	vec_deinit(&maker->starts);
	writer_deinit(&maker->scratch);
}

struct error *check_source_options(const struct source_options *options)
{
	if (options->folder && !is_folder(options->folder))
		return error_fix(
			error_new(FINDING_USAGE, "--source %s is no folder", options->folder),
			"name the folder that holds the program's sources");
	if (options->folder || !(options->coverage.classpath || options->coverage.notes_folder))
		return NULL;
	return error_fix(error_new(FINDING_USAGE,
				   "%s is for source lines, and --source is not given",
				   options->coverage.classpath ? "--classpath" : "--gcno-dir"),
			 "name the sources with --source, or leave it out");
}

static struct error *find_counts(struct maker *maker, struct excerpt_request request)
{
	struct cover_options options = {request.path, .sources = request.options->coverage};
	if (fit_kind_of(maker->kind).cover) {
		options.binary = request.binary->path;
		options.debug = request.binary->debug;
	}
	SCOPED(warnings_deinit) struct warnings warnings = {0};
	TRY(cover_profile(&options, request.profile, &maker->coverage, &warnings));
	if (maker->coverage.lines.count == 0)
		return error_fix(error_new(FINDING_NO_SOURCE_LINES,
					   "%s: this profile (%s) gives no counts by line",
					   request.path, maker->kind->title),
				 maker->kind == &iprof_kind
					 ? "give the program's folders and jars with --classpath"
					 : "leave out --source");
	/* No share of the lines is shown, so it does no harm that some are not listed. */
	vec_each(warning, &warnings.list) {
		struct error *taken = *warning;
		if (taken->id == FINDING_HITS_ONLY)
			continue;
		*warning = NULL;
		TRY(warn(maker->warnings, taken));
	}
	return NULL;
}

static const char *meaning_of_lines(const struct profile *profile)
{
	if (profile->kind == &pprof_kind)
		return "the samples whose stacks hold the line";
	if (profile->kind == &gcda_kind)
		return "how often the line ran, in all instances of the function";
	return "how often the line was seen to run, in all inlined copies and instances of the "
	       "function. In a sampled profile, 0 means only that it was not seen";
}

/* What a profile's name and coverage's have in common where they differ. NULL without memory. */
static const char *plain_name(struct maker *maker, const char *name)
{
	/* The two spell a method's signature differently. */
	if (maker->kind == &iprof_kind)
		return intern_bytes(&maker->coverage.names, name, strcspn(name, "("));
	SCOPED(free_pointer) char *plain = strndup(name, length_without(name, ANY_SUFFIX));
	if (plain)
		use_base_variant(plain, "145");
	return plain ? intern(&maker->coverage.names, plain) : NULL;
}

/* In order of these, the functions of a file come together, from its top down. */
static uint64_t start_key(const struct maker *maker, const struct source_text *file, uint32_t line)
{
	return (uint64_t)(file - maker->sources.files.items) << 32 | line;
}

static struct error *index_functions(struct maker *maker)
{
	vec_each(function, &maker->coverage.functions) {
		const struct source_text *file =
			map_find(&maker->sources.files, &function->key.file);
		if (!file || file->state == SOURCE_ABSENT || function->line == 0)
			continue;
		const char *plain = plain_name(maker, function->key.name);
		TRY_ALLOC(plain &&
			  vec_push(&maker->by_plain_name,
				   (struct indexed_function){(uintptr_t)plain, function}) &&
			  vec_push(&maker->by_name,
				   (struct indexed_function){(uintptr_t)function->key.name,
							     function}) &&
			  vec_push(&maker->starts, start_key(maker, file, function->line)));
	}
	TRY_ALLOC(vec_sort_by(&maker->by_name, key) && vec_sort_by(&maker->by_plain_name, key) &&
		  numbers_sort_unique(&maker->starts));
	return NULL;
}

static const struct covered_line *line_at(const struct maker *maker, const char *file,
					  uint64_t line)
{
	struct covered_line_key key = {file, line};
	return map_find(&maker->coverage.lines, &key);
}

/* Where its end is not known, a function has the code up to the next one. */
static uint64_t last_line_of(const struct maker *maker, const struct covered_function *function,
			     const struct source_text *file)
{
	struct covered_line_key start = {file->key, function->line};
	const struct covered_extent *extent = map_find(&maker->coverage.extents, &start);
	uint64_t last = file->lines.count;
	if (extent && extent->last_line >= start.line)
		return MIN(extent->last_line, last);
	size_t next = numbers_below(&maker->starts, start_key(maker, file, function->line)) + 1;
	if (next < maker->starts.count &&
	    maker->starts.items[next] <= start_key(maker, file, UINT32_MAX))
		last = MIN(last, (uint32_t)maker->starts.items[next] - 1);
	while (last >= start.line && !line_at(maker, file->key, last))
		last--;
	return last;
}

/* NULL without memory. */
static const char *displayed(struct maker *maker, const char *text)
{
	struct writer *out = &maker->scratch;
	out->buffer.count = 0;
	for (size_t column = 0; *text; text++) {
		bool starts_character = (*text & 0xc0) != 0x80;
		/* A character has up to three more bytes. */
		if (out->buffer.count >= MAX_EXCERPT_LINE_LENGTH + (starts_character ? 0 : 3)) {
			put_text(out, "…");
			break;
		}
		do {
			put_char(out, (char)(*text == '\t' ? ' ' : *text));
			column += starts_character;
		} while (*text == '\t' && column % TAB_WIDTH);
	}
	const char *line = writer_text(out);
	maker->size += out->buffer.count + 1;
	return out->failure ? NULL : intern(&maker->excerpts->texts, line);
}

static struct error *fill(struct maker *maker, struct excerpt *excerpt,
			  const struct source_text *file, uint64_t last)
{
	for (uint64_t number = excerpt->key.line; number <= last; number++) {
		if (excerpt->lines.count == MAX_EXCERPT_LINES || maker->size >= MAX_EXCERPTS_SIZE) {
			excerpt->lines_left_out = last - number + 1;
			break;
		}
		const struct covered_line *covered = line_at(maker, file->key, number);
		struct excerpt_line line = {displayed(maker, file->lines.items[number - 1]),
					    covered, covered ? covered->count : 0};
		TRY_ALLOC(line.text && vec_push(&excerpt->lines, line));
	}
	return NULL;
}

/* Warns the first time that a file turns out to be of no use. */
static struct error *read_file(struct maker *maker, struct source_text *file)
{
	TRY(source_text_read(&maker->sources, file));
	enum source_state state = file->state;
	if (state != SOURCE_CHANGED && state != SOURCE_TOO_LARGE)
		return NULL;
	file->state = SOURCE_ABSENT;
	if (state == SOURCE_TOO_LARGE)
		return warn(maker->warnings,
			    error_fix(error_new(FINDING_SOURCE_LEFT_OUT,
						"left out %s, which has more than %d MiB",
						file->path, (int)(MAX_SOURCE_FILE_SIZE / MIB)),
				      "see its lines with `pgokit coverage` and genhtml"));
	return warn(maker->warnings,
		    error_fix(error_new(FINDING_SOURCE_CHANGED,
					"left out %s: the profiled code lies on lines that it "
					"lacks, or that are blank",
					file->path),
			      "give --source the revision that was built"));
}

static bool any_line_ran(const struct maker *maker, const char *file, uint64_t first, uint64_t last)
{
	for (uint64_t number = first; number <= last; number++) {
		const struct covered_line *line = line_at(maker, file, number);
		if (line && line->count > 0)
			return true;
	}
	return false;
}

static struct error *add_function(struct maker *maker, size_t label,
				  const struct covered_function *function)
{
	struct excerpts *excerpts = maker->excerpts;
	struct source_text *file = map_find(&maker->sources.files, &function->key.file);
	TRY(read_file(maker, file));
	if (file->state != SOURCE_READ)
		return NULL;
	struct covered_line_key key = {intern(&excerpts->texts, file->path), function->line};
	TRY_ALLOC(key.file);
	struct excerpt *excerpt = map_find(&excerpts->list, &key);
	if (!excerpt) {
		uint64_t last = last_line_of(maker, function, file);
		if (!any_line_ran(maker, file->key, key.line, last))
			return NULL;
		TRY_ALLOC(excerpt = map_insert(&excerpts->list, &key));
		TRY(fill(maker, excerpt, file, last));
	}
	if (excerpt->last_label == label + 1)
		return NULL;
	excerpt->last_label = label + 1;
	struct excerpt_use use = {label, (uint64_t)(excerpt - excerpts->list.items)};
	TRY_ALLOC(vec_push(&excerpts->uses, use));
	return NULL;
}

static struct error *add_label(struct maker *maker, size_t label)
{
	const char *name = maker->excerpts->labels.items[label];
	if (maker->kind == &bolt_fdata_kind || maker->kind == &bolt_yaml_kind)
		name = bolt_symbol(name, &maker->scratch);
	name = intern(&maker->coverage.names, name);
	TRY_ALLOC(name && !maker->scratch.failure);
	bool is_found = false;
	vec_each_with(entry, &maker->by_name, key, (uintptr_t)name) {
		TRY(add_function(maker, label, entry->function));
		is_found = true;
	}
	if (is_found)
		return NULL;
	TRY_ALLOC(name = plain_name(maker, name));
	vec_each_with(entry, &maker->by_plain_name, key, (uintptr_t)name)
		TRY(add_function(maker, label, entry->function));
	return NULL;
}

static struct error *warn_of_cuts(const struct excerpts *excerpts, struct warnings *warnings)
{
	size_t cut = 0;
	vec_each(excerpt, &excerpts->list)
		cut += excerpt->lines_left_out > 0;
	if (cut == 0)
		return NULL;
	return warn(warnings,
		    error_fix(error_new(FINDING_SOURCE_LEFT_OUT,
					"left out lines of %zu function%s: one may have %d lines, "
					"and all together %d MiB",
					cut, plural(cut), MAX_EXCERPT_LINES,
					(int)(MAX_EXCERPTS_SIZE / MIB)),
			      "see every line with `pgokit coverage` and genhtml"));
}

struct error *excerpts_make(struct excerpts *excerpts, struct excerpt_request request,
			    struct warnings *warnings)
{
	SCOPED(maker_deinit)
	struct maker maker = {excerpts, request.profile->kind, .warnings = warnings};
	excerpts->meaning = meaning_of_lines(request.profile);
	TRY(find_counts(&maker, request));
	TRY(source_folder_find(&maker.sources, request.options->folder, &maker.coverage));
	TRY(index_functions(&maker));
	if (maker.by_name.count == 0)
		return error_fix(error_new(FINDING_NO_SOURCE_LINES,
					   "%s: none of its functions starts in a file below %s; "
					   "it names files such as %s",
					   request.path, request.options->folder,
					   maker.coverage.lines.items[0].key.file),
				 "give --source the folder that holds the program's sources");
	for (size_t label = 0; label < excerpts->labels.count; label++)
		TRY(add_label(&maker, label));
	return warn_of_cuts(excerpts, warnings);
}

void excerpts_deinit(struct excerpts *excerpts)
{
	vec_each(excerpt, &excerpts->list)
		vec_deinit(&excerpt->lines);
	map_deinit(&excerpts->list);
	vec_deinit(&excerpts->uses);
	vec_deinit(&excerpts->labels);
	string_pool_deinit(&excerpts->texts);
}
