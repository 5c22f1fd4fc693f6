/*
 * Lists of counts, each after its length. AutoFDO and simpleperf have three lists, by file offset:
 *
 *     1
 *     1910-191b:31            ranges
 *     1
 *     1914:4                  plain samples
 *     1
 *     191b->1910:32           taken branches
 *     // build_id: 0x0123     simpleperf names the binary, and may go on to another
 *     // /bin/program
 *
 * llvm-profgen has no plain samples, counts from the page where the code starts, and repeats the
 * two lists under each calling context, such as "[main:3 @ work]".
 */
#include "recording/aggregated.h"

enum list_kind { RANGES, POINTS, BRANCHES };

struct list_item {
	uint64_t first, second, count;
	enum list_kind kind;
};

/* One binary's or context's lists. Only their end tells whose they are, and so their base. */
struct parser {
	struct reading *reading;
	struct lines lines;
	const char *line; /* the next that holds something, or NULL */
	VEC(struct list_item) items;
	bool has_points, is_in_context, has_contexts, names_binaries;
};

static void parser_deinit(struct parser *parser)
{
	lines_deinit(&parser->lines);
	vec_deinit(&parser->items);
}

static bool scan_item(const char **at, struct list_item *item)
{
	*item = (struct list_item){.kind = POINTS};
	if (!scan_hex(at, &item->first))
		return false;
	if (scan_text(at, "-")) {
		item->kind = scan_text(at, ">") ? BRANCHES : RANGES;
		if (!scan_hex(at, &item->second))
			return false;
	}
	return scan_text(at, ":") && scan_decimal(at, &item->count);
}

static bool is_length(const char *line)
{
	uint64_t number;
	return scan_decimal(&line, &number) && strchr("\r\n", line[strspn(line, " \t")]);
}

static bool is_neutral(const char *line)
{
	return *line == '[' || starts_with(line, "//") || is_length(line);
}

bool is_counted_ranges(const struct stream *stream)
{
	const char *line = first_telling_line(stream, is_neutral);
	struct list_item item;
	return scan_item(&line, &item);
}

static struct error *expected(const struct parser *parser, const char *what)
{
	return error_fix(lines_error(&parser->lines, what,
				     parser->line ? parser->line : "the end of the file"),
			 "give the whole output of `simpleperf inject` or `llvm-profgen "
			 "--skip-symbolization`");
}

static struct error *advance(struct parser *parser)
{
	do {
		TRY(lines_next(&parser->lines, &parser->line));
		if (parser->line)
			scan_blanks(&parser->line);
	} while (parser->line && !*parser->line);
	return NULL;
}

/* `*kind` is what the list may hold; after a second list, that may turn out to be BRANCHES. */
static struct error *read_list(struct parser *parser, enum list_kind *kind)
{
	static const char *const examples[] = {[RANGES] = "a range such as 1910-191b:31",
					       [POINTS] = "an address such as 1914:4",
					       [BRANCHES] = "a branch such as 191b->1910:32"};
	const char *at = parser->line;
	uint64_t length;
	if (!at || !scan_decimal(&at, &length) || *at)
		return expected(parser, "the length of a list");
	for (uint64_t i = 0; i < length; i++) {
		struct list_item item;
		TRY(advance(parser));
		at = parser->line;
		bool is_item = at && scan_item(&at, &item) && !*at;
		if (is_item && i == 0 && *kind == POINTS && item.kind == BRANCHES)
			*kind = BRANCHES;
		if (!is_item || item.kind != *kind)
			return expected(parser, examples[*kind]);
		TRY_ALLOC(vec_push(&parser->items, item));
	}
	return advance(parser);
}

static struct error *read_lists(struct parser *parser)
{
	enum list_kind kind = RANGES;
	parser->items.count = 0;
	TRY(read_list(parser, &kind));
	size_t ranges = parser->items.count;
	kind = POINTS;
	TRY(read_list(parser, &kind));
	parser->has_points = kind == POINTS && (parser->items.count > ranges ||
						(parser->line && is_length(parser->line)));
	/* Outside a context, no range comes without a branch: this is two lists of three. */
	if (!parser->has_points && !parser->is_in_context && ranges > 0 &&
	    parser->items.count == ranges)
		return expected(parser, "a list of branches");
	kind = BRANCHES;
	return parser->has_points ? read_list(parser, &kind) : NULL;
}

/* Gives NULL for a binary that is no target. */
static struct error *read_owner(struct parser *parser, struct recording_target **target)
{
	static const struct build_id unknown = {.size = PERF_BUILD_ID_SIZE};
	struct build_id id = {0};
	const char *at = parser->line;
	if (at && scan_text(&at, "// build_id: 0x")) {
		id = build_id_from_text(at);
		TRY(advance(parser));
		at = parser->line;
	}
	if (!at || !scan_text(&at, "// "))
		return id.size || parser->names_binaries
			       ? expected(parser, "the binary's name, such as // /bin/program")
			       : unnamed_target(parser->reading, target);
	parser->names_binaries = true;

	struct mapped_file *file;
	bool has_id = id.size && !build_id_matches(&id, &unknown);
	TRY(mapped_files_get(&parser->reading->files, at, has_id ? &id : NULL, &file));
	file->is_mapped = true;
	*target = file->target;
	const struct recording_target *lone = lone_target(parser->reading->options);
	return lone && !lone->path ? unnamed_target(parser->reading, target) : advance(parser);
}

static uint32_t offset_in(const struct parser *parser, const struct recording_target *target,
			  uint64_t number)
{
	const uint64_t *base = parser->reading->options->text_base;
	if (!target || target->code.count == 0)
		return OUTSIDE;
	if (base)
		return target_offset_of(target, *base + number);
	if (!parser->has_points)
		return target_offset_of(target,
					(target->code.items[0].start & ~(4 * KIB - 1)) + number);
	return number > 0 && number <= MAX_CODE_OFFSET ? (uint32_t)number : OUTSIDE;
}

static struct error *add_items(struct parser *parser, const struct recording_target *target)
{
	vec_each(item, &parser->items) {
		uint32_t first = offset_in(parser, target, item->first),
			 second = offset_in(parser, target, item->second);
		struct trace_key key =
			item->kind == RANGES
				? (struct trace_key){NO_BRANCH, first, second, NO_CALLERS}
				: (struct trace_key){first, second, OUTSIDE, NO_CALLERS};
		TRY(item->kind == POINTS
			    ? aggregated_add_point(parser->reading, target, first, item->count)
			    : aggregated_add_trace(
				      parser->reading, target,
				      (struct trace_count){key, .count = item->count}));
	}
	return NULL;
}

static struct error *read_all(struct parser *parser)
{
	TRY(advance(parser));
	while (parser->line) {
		if (*parser->line == '[' || starts_with(parser->line, "//")) {
			parser->is_in_context |= *parser->line == '[';
			parser->has_contexts |=
				*parser->line == '[' && strcmp(parser->line, "[]") != 0;
			TRY(advance(parser));
			continue;
		}
		struct recording_target *target;
		TRY(read_lists(parser));
		TRY(read_owner(parser, &target));
		TRY(add_items(parser, target));
	}
	return check_text_is_whole(parser->reading, &parser->lines);
}

struct error *read_counted_ranges(struct reading *reading)
{
	SCOPED(parser_deinit)
	struct parser parser = {.reading = reading, .lines.stream = &reading->stream};
	reading->info->is_text = reading->info->is_aggregated = true;
	TRY(read_all(&parser));
	if (!parser.has_contexts)
		return NULL;
	return warn(
		reading->warnings,
		error_fix(
			error_new(FINDING_CONTEXTS_LEFT_OUT,
				  "%s has calling contexts, which are added up into a flat profile",
				  reading->name),
			"for a context-sensitive profile, give the recording itself"));
}
