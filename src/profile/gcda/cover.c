#include "profile/gcda/cover.h"

#include "profile/gcda/flow.h"

#include <sys/stat.h>

struct source {
	const char *key;  /* as in the notes */
	const char *path; /* absolute */
};

struct line {
	struct line_key {
		const char *file;
		uint32_t number;
		/* Functions that start on one line, as templates do, are counted apart. */
		uint32_t instance;
	} key;
	/* A block ends on one line of each file. Any other line has the sum of its blocks. */
	bool has_code, ends_blocks;
	uint64_t block_sum, flow_count;
	uint32_t functions_starting, decisions; /* of instance 0 */
};

struct block_end {
	uint64_t line; /* an index of `lines` */
	uint32_t block;
	bool has_branches; /* this is the line that they are listed on */
};

struct covering {
	const struct gcno_notes *notes;
	struct coverage *coverage;
	struct string_pool names;
	MAP(struct source) sources;
	MAP(struct line) lines;

	/* Of the present function. */
	struct flow flow;
	VEC(struct block_end) ends;
	number_vec blocks;
};

static void covering_deinit(struct covering *covering)
{
	string_pool_deinit(&covering->names);
	map_deinit(&covering->sources);
	map_deinit(&covering->lines);
	flow_deinit(&covering->flow);
	vec_deinit(&covering->ends);
	vec_deinit(&covering->blocks);
}

/* Removes "." and, unless it follows a link, "..", so that a header has one name. */
static void tidy_path(char *path)
{
	char *start = path + (*path == '/'), *end = start;
	for (const char *part = start; *part; part += strspn(part, "/")) {
		size_t length = strcspn(part, "/");
		bool is_needed = length > 1 || (length == 1 && *part != '.');
		if (length == 2 && starts_with(part, "..") && end > start) {
			struct stat status;
			*end = '\0';
			char *last = path + (file_name(path) - path);
			is_needed = strcmp(last, "..") == 0 ||
				    (lstat(path, &status) == 0 && S_ISLNK(status.st_mode));
			if (!is_needed)
				end = last > start ? last - 1 : start;
		}
		if (is_needed) {
			if (end > start)
				*end++ = '/';
			memmove(end, part, length);
			end += length;
		}
		part += length;
	}
	*end = '\0';
}

static struct error *find_source(struct covering *covering, const char *name, const char **path)
{
	const char *key = intern(&covering->names, name), *folder = covering->notes->folder;
	struct source *source = key ? map_insert(&covering->sources, &key) : NULL;
	TRY_ALLOC(source);
	if (!source->path) {
		SCOPED(writer_deinit) struct writer whole = {0};
		if (*name != '/' && *folder)
			put_format(&whole, "%s/", folder);
		put_bytes(&whole, name, strlen(name) + 1);
		TRY(writer_error(&whole));
		tidy_path((char *)whole.buffer.items);
		source->path = intern(&covering->names, (char *)whole.buffer.items);
		TRY_ALLOC(source->path);
	}
	*path = source->path;
	return NULL;
}

static struct error *find_first_line(struct covering *covering,
				     const struct gcno_function *function, struct line **line)
{
	struct line_key key = {.number = function->first_line};
	TRY(find_source(covering, function->file, &key.file));
	*line = map_insert(&covering->lines, &key);
	TRY_ALLOC(*line);
	return NULL;
}

/* The lines that a function does not share with others that start where it does. */
struct own_lines {
	const char *file;
	uint32_t first, last, instance;
};

/* Sets `*last` to the index of the span's highest line, if it has any. */
static struct error *add_span(struct covering *covering, const struct gcno_span *span,
			      const struct own_lines *own, size_t *last)
{
	struct line_key key;
	TRY(find_source(covering, span->file, &key.file));
	struct cursor numbers = cursor_over(span->lines, span->line_count * sizeof(uint32_t), 0);
	for (uint32_t highest = 0; cursor_left(&numbers) > 0;) {
		key.number = cursor_u32(&numbers);
		bool is_own = key.file == own->file && key.number >= own->first &&
			      key.number <= own->last;
		key.instance = is_own ? own->instance : 0;
		struct line *line = map_insert(&covering->lines, &key);
		TRY_ALLOC(line);
		line->has_code = true;
		line->block_sum += covering->flow.blocks.items[span->block].count;
		if (key.number > highest) {
			highest = key.number;
			*last = (size_t)(line - covering->lines.items);
		}
	}
	return NULL;
}

static struct error *add_spans(struct covering *covering, const struct gcno_function *function,
			       const struct own_lines *own)
{
	covering->ends.count = 0;
	size_t last = SIZE_MAX;
	vec_each(span, &function->spans) {
		if (span > function->spans.items && span[-1].block != span->block)
			last = SIZE_MAX;
		TRY(add_span(covering, span, own, &last));
		/* gcov takes the last block for the exit, which it once was. */
		if (last != SIZE_MAX && span->block != GCNO_ENTRY_BLOCK &&
		    span->block != function->block_count - 1)
			TRY_ALLOC(vec_push(&covering->ends,
					   (struct block_end){last, span->block, true}));
	}
	return NULL;
}

/*
 * As LLVM's collectSourceLine: a block counts towards each of its lines, and its branches are on
 * the one that it lists last.
 */
static struct error *add_spans_of_clang(struct covering *covering,
					const struct gcno_function *function)
{
	covering->ends.count = 0;
	vec_each(span, &function->spans) {
		struct line_key key = {0};
		TRY(find_source(covering, span->file, &key.file));
		bool ends_block =
			span == &vec_last(&function->spans) || span[1].block != span->block;
		for (size_t i = 0; i < span->line_count; i++) {
			memcpy(&key.number, span->lines + i * sizeof(key.number),
			       sizeof(key.number));
			struct line *line = map_insert(&covering->lines, &key);
			TRY_ALLOC(line);
			line->has_code = true;
			struct block_end end = {(size_t)(line - covering->lines.items), span->block,
						ends_block && i + 1 == span->line_count};
			TRY_ALLOC(vec_push(&covering->ends, end));
		}
	}
	return NULL;
}

static struct error *add_branches(struct covering *covering, struct line_key key,
				  const struct flow_block *block)
{
	const struct flow_arc *arcs = covering->flow.arcs.items;
	uint32_t arms = 0;
	for (uint32_t i = block->first_arc; i < block->end_arc; i++)
		arms += !arcs[i].is_fake;
	if (arms < 2)
		return NULL;

	key.instance = 0;
	struct line *line = map_insert(&covering->lines, &key);
	TRY_ALLOC(line);
	uint32_t decision = line->decisions++;
	for (uint32_t i = block->first_arc, arm = 0; i < block->end_arc; i++)
		if (!arcs[i].is_fake)
			TRY(cover_branch(covering->coverage, key.file, key.number, decision, arm++,
					 flow_at_least_zero(arcs[i].count)));
	return NULL;
}

static struct error *count_block_ends(struct covering *covering, bool is_by_clang)
{
	TRY_ALLOC(vec_sort_by(&covering->ends, line));
	const struct block_end *ends = covering->ends.items;
	for (size_t i = 0; i < covering->ends.count;) {
		size_t index = ends[i].line;
		covering->blocks.count = 0;
		for (; i < covering->ends.count && ends[i].line == index; i++) {
			/* llvm-cov counts a block again each time that it comes back to a line. */
			bool repeats = is_by_clang && covering->blocks.count > 0 &&
				       vec_last(&covering->blocks) == ends[i].block;
			if (!repeats)
				TRY_ALLOC(vec_push(&covering->blocks, ends[i].block));
			if (ends[i].has_branches)
				TRY(add_branches(covering, covering->lines.items[index].key,
						 &covering->flow.blocks.items[ends[i].block]));
		}
		uint64_t count;
		TRY(flow_count_line(&covering->flow, &covering->blocks, &count));
		covering->lines.items[index].ends_blocks = true;
		covering->lines.items[index].flow_count += count;
	}
	return NULL;
}

static struct error *add_function(struct covering *covering, const struct gcno_function *function,
				  const uint64_t *counters)
{
	struct line *first;
	TRY(find_first_line(covering, function, &first));
	struct own_lines own = {first->key.file, function->first_line, function->last_line, 0};
	if (first->functions_starting > 1)
		own.instance = (uint32_t)(function - covering->notes->functions.items) + 1;

	TRY(flow_solve(&covering->flow, function, counters));
	TRY(cover_function(
		covering->coverage, own.file, own.first, function->name,
		flow_at_least_zero(covering->flow.blocks.items[GCNO_ENTRY_BLOCK].count)));
	TRY(cover_extent(covering->coverage, own.file, own.first, function->last_line));
	TRY(function->is_by_clang ? add_spans_of_clang(covering, function)
				  : add_spans(covering, function, &own));
	return count_block_ends(covering, function->is_by_clang);
}

bool gcda_fits_notes(const struct gcda_function *counted, const struct gcno_function *function)
{
	return function && gcov_hash(&counted->identity) == gcov_hash(&function->identity) &&
	       counted->shape.sizes[GCDA_ARCS] == function->counter_count;
}

struct error *gcda_try_to_solve(struct flow *flow, const struct gcda_function *function,
				const struct gcno_notes *notes, bool *is_solved)
{
	const struct gcno_function *noted = map_find(&notes->functions, &function->identity.ident);
	*is_solved = gcda_fits_notes(function, noted);
	struct error *error = *is_solved ? flow_solve(flow, noted, function->counters) : NULL;
	if (!error_is_damage(error))
		return error;
	error_destroy(error);
	*is_solved = false;
	return NULL;
}

struct error *gcda_cover_object(const struct gcda_object *object, const struct gcno_notes *notes,
				struct coverage *coverage, size_t *stale, struct gcda_races *races)
{
	SCOPED(covering_deinit) struct covering covering = {.notes = notes, .coverage = coverage};
	vec_each(counted, &object->functions)
		*stale += !gcda_fits_notes(counted,
					   map_find(&notes->functions, &counted->identity.ident));
	vec_each(function, &notes->functions) {
		struct line *first;
		TRY(find_first_line(&covering, function, &first));
		first->functions_starting += !function->is_artificial;
	}
	vec_each(function, &notes->functions) {
		/* It has no counters if the linker took another object's copy. */
		const struct gcda_function *counted = gcda_find_function(object, function->key);
		if (function->is_artificial || (counted && !gcda_fits_notes(counted, function)))
			continue;
		TRY(add_function(&covering, function, counted ? counted->counters : NULL));
		if (counted)
			TRY(gcda_check_flow(races, object, counted, function->name,
					    &covering.flow));
	}
	vec_each(line, &covering.lines) {
		uint64_t count = line->ends_blocks ? line->flow_count : line->block_sum;
		if (line->has_code)
			TRY(cover_line(coverage, line->key.file, line->key.number,
				       flow_at_least_zero(count)));
	}
	return NULL;
}
