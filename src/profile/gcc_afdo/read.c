#include "profile/gcc_afdo/afdo.h"

#include "profile/lookahead.h"

#include <limits.h>

/* The fewest bytes that each takes. */
enum { WORD = 4, LINE_SIZE = 16, TARGET_SIZE = 20, FUNCTION_SIZE = 16, CUTOFF_SIZE = 20 };

/* Past so many of a line's targets, repeats among them are looked for. */
enum { FEW_TARGETS = 16 };
/* How much of a list is looked at before its length is believed. */
#define LIST_PREVIEW (64 * KIB)
#define MAX_NAME_SIZE (16 * MIB)

/* Where a line, call target or callee is in its list. */
struct known_item {
	struct item_key {
		const struct function_samples *owner;
		const char *name;  /* NULL for a line */
		uint32_t location; /* for a target: the index of its line, which may be there twice
				    */
		uint32_t is_callee;
	} key;
	size_t index;
};

struct disordered_function {
	struct function_samples *key;
};

struct reader {
	struct afdo_profile *profile;
	struct summing summing;
	enum afdo_version version;
	struct lookahead ahead;
	struct string_pool paths;
	text_vec files, names;
	size_t repeated_strings;
	struct writer name;

	/*
	 * What comes in order is no repeat, and is just appended. From the first item of a function
	 * that does not, each is looked up. So nothing is held more than twice.
	 */
	bool may_repeat;
	MAP(struct known_item) items;
	MAP(struct disordered_function) disordered;
};

static void reader_deinit(struct reader *reader)
{
	lookahead_deinit(&reader->ahead);
	string_pool_deinit(&reader->paths);
	vec_deinit(&reader->files);
	vec_deinit(&reader->names);
	writer_deinit(&reader->name);
	map_deinit(&reader->items);
	map_deinit(&reader->disordered);
}

/* A .gcda file has the same magic number, but its version is four letters. */
bool is_afdo(const uint8_t *head, size_t size)
{
	struct cursor in = cursor_over(head, size, 0);
	uint32_t magic = cursor_u32(&in);
	uint32_t version = cursor_u32(&in);
	cursor_skip(&in, WORD);
	return magic == AFDO_MAGIC &&
	       ((version > 0 && version <= UINT8_MAX) ||
		(version == AFDO_704_WORD && cursor_u32(&in) == AFDO_TAG_NAMES));
}

static struct error *expect_tag(struct cursor *in, uint32_t expected, const char *what)
{
	uint32_t tag = cursor_u32(in);
	TRY(cursor_error(in, what));
	return tag == expected
		       ? NULL
		       : error_damaged(cursor_offset(in) - WORD,
				       "%s has the tag 0x%08x, not 0x%08x", what, tag, expected);
}

/* Writers disagree on the length, and GCC does not read it. */
static struct error *start_section(struct reader *reader, uint32_t tag, const char *what)
{
	struct cursor *in = &reader->ahead.in;
	TRY(look_ahead(&reader->ahead, 2 * WORD));
	TRY(expect_tag(in, tag, what));
	cursor_skip(in, WORD);
	return cursor_error(in, what);
}

static struct error *read_length(struct reader *reader, size_t item_size, const char *what,
				 size_t *length)
{
	struct cursor *in = &reader->ahead.in;
	uint64_t offset = cursor_offset(in);
	TRY(look_ahead(&reader->ahead, WORD));
	*length = cursor_u32(in);
	size_t size = MIN(*length * item_size, LIST_PREVIEW);
	TRY(look_ahead(&reader->ahead, size));
	return in->failed || size > cursor_left(in)
		       ? error_damaged(offset, "the list of %s is cut short", what)
		       : NULL;
}

static struct error *read_count(struct cursor *in, uint64_t *count)
{
	*count = cursor_u64(in);
	return *count > AFDO_MAX_COUNT
		       ? error_damaged(cursor_offset(in) - sizeof(*count), "a count is negative")
		       : cursor_error(in, "a count");
}

/* The word after it is at hand too. */
static struct error *read_string(struct reader *reader, const char **text)
{
	struct cursor *in = &reader->ahead.in;
	TRY(look_ahead(&reader->ahead, WORD));
	uint64_t size = cursor_u32(in) * (uint64_t)(reader->version < AFDO_2 ? WORD : 1);
	TRY(look_ahead(&reader->ahead, MIN(size, MAX_NAME_SIZE) + WORD));
	if (size > MAX_NAME_SIZE && cursor_left(in) > MAX_NAME_SIZE)
		return past_limit(cursor_offset(in), MAX_NAME_SIZE / MIB, "MiB in a name");
	struct cursor string = cursor_take(in, size);
	*text = size ? cursor_string(&string) : "";
	return cursor_error(&string, "a name");
}

static struct error *add_string(struct reader *reader, struct string_pool *pool, const char *text,
				text_vec *table)
{
	size_t known = pool->strings.count;
	const char *copy = intern(pool, text);
	TRY_ALLOC(copy && vec_push(table, copy));
	reader->repeated_strings += pool->strings.count == known;
	return reader->repeated_strings > MAX_REPEATED_STRINGS
		       ? past_limit(cursor_offset(&reader->ahead.in), MAX_REPEATED_STRINGS,
				    "repeated strings")
		       : NULL;
}

/* Reads an index of `size` bytes. */
static struct error *look_up(struct cursor *in, size_t size, const text_vec *table,
			     const char *what, const char **name)
{
	uint64_t index = cursor_number(in, size);
	TRY(cursor_error(in, what));
	if (index >= table->count)
		return error_damaged(cursor_offset(in) - size,
				     "%s is %" PRIu64 ", in a table of %zu", what, index,
				     table->count);
	*name = table->items[index];
	return NULL;
}

static struct error *read_name(struct reader *reader, size_t size, const char **name)
{
	return look_up(&reader->ahead.in, size, &reader->names, "the index of a name", name);
}

/* It follows from the counts. */
static struct error *skip_summary(struct lookahead *ahead)
{
	enum { TOTALS = 5 };
	struct cursor *in = &ahead->in;
	TRY(look_ahead(ahead, WORD + (TOTALS + 1) * sizeof(uint64_t)));
	TRY(expect_tag(in, AFDO_TAG_SUMMARY, "the summary"));
	cursor_skip_array(in, TOTALS, sizeof(uint64_t));
	for (uint64_t cutoffs = cursor_u64(in); cutoffs > 0 && !in->failed; cutoffs--) {
		TRY(look_ahead(ahead, CUTOFF_SIZE));
		cursor_skip(in, CUTOFF_SIZE);
	}
	return cursor_error(in, "the summary");
}

static struct error *read_symbol(struct reader *reader)
{
	uint64_t offset = cursor_offset(&reader->ahead.in);
	const char *symbol, *file = "";
	TRY(read_string(reader, &symbol));
	if (strchr(symbol, ';'))
		return error_damaged(offset, "the name of a function has a semicolon");
	if (reader->version >= AFDO_3) {
		struct cursor after = reader->ahead.in;
		if (cursor_u32(&after) == AFDO_NO_FILE)
			reader->ahead.in = after;
		else
			TRY(look_up(&reader->ahead.in, WORD, &reader->files, "the index of a file",
				    &file));
	}
	reader->name.buffer.count = 0;
	put_text(&reader->name, file);
	put_text(&reader->name, *file ? ";" : "");
	put_text(&reader->name, symbol);
	reader->profile->samples.names_have_files |= *file != '\0';
	TRY(add_string(reader, &reader->profile->samples.names, writer_text(&reader->name),
		       &reader->names));
	return writer_error(&reader->name);
}

static struct error *read_file_names(struct reader *reader)
{
	size_t count;
	TRY(read_length(reader, WORD, "files", &count));
	for (; count > 0; count--) {
		uint64_t offset = cursor_offset(&reader->ahead.in);
		const char *file;
		TRY(read_string(reader, &file));
		if (strlen(file) > PATH_MAX)
			return error_damaged(offset, "a path is longer than the limit of %d bytes",
					     PATH_MAX);
		TRY(add_string(reader, &reader->paths, file, &reader->files));
	}
	return NULL;
}

static struct error *read_names(struct reader *reader)
{
	TRY(start_section(reader, AFDO_TAG_NAMES, "the table of names"));
	if (reader->version >= AFDO_3)
		TRY(read_file_names(reader));
	size_t count;
	TRY(read_length(reader, WORD, "names", &count));
	for (; count > 0; count--)
		TRY(read_symbol(reader));
	return NULL;
}

static uint64_t unpack_location(uint32_t word)
{
	return sample_location(word >> 16, word & UINT16_MAX);
}

/* `*index` starts as the end of the list, and stays so if the item is new. */
static struct error *find_item(struct reader *reader, struct item_key key, size_t *index)
{
	size_t known = reader->items.count;
	struct known_item *item = map_insert(&reader->items, &key);
	TRY_ALLOC(item);
	if (reader->items.count > known)
		item->index = *index;
	*index = item->index;
	return NULL;
}

static struct error *add_count(struct reader *reader, uint64_t *sum)
{
	uint64_t count;
	TRY(look_ahead(&reader->ahead, sizeof(count)));
	TRY(read_count(&reader->ahead.in, &count));
	*sum = add_counts_up_to(reader->summing.merging, *sum, count, AFDO_MAX_COUNT);
	return NULL;
}

static struct error *read_target(struct reader *reader, struct item_key key,
				 struct body_sample *line)
{
	TRY(look_ahead(&reader->ahead, TARGET_SIZE));
	TRY(expect_tag(&reader->ahead.in, AFDO_INDIRECT_CALL, "a call target"));
	TRY(read_name(reader, sizeof(uint64_t), &key.name));
	size_t index = line->targets.count;
	if (reader->may_repeat || index >= FEW_TARGETS)
		TRY(find_item(reader, key, &index));
	if (index == line->targets.count)
		TRY_ALLOC(vec_push(&line->targets, (struct call_target){key.name, 0}));
	return add_count(reader, &line->targets.items[index].count);
}

static struct error *read_line(struct reader *reader, struct function_samples *samples)
{
	TRY(look_ahead(&reader->ahead, LINE_SIZE));
	struct item_key key = {samples, .location = cursor_u32(&reader->ahead.in)};
	uint64_t location = unpack_location(key.location);
	size_t index = samples->body.count, targets;
	reader->may_repeat |= index > 0 && vec_last(&samples->body).location >= location;
	if (reader->may_repeat)
		TRY(find_item(reader, key, &index));
	if (index == samples->body.count)
		TRY_ALLOC(vec_push(&samples->body, (struct body_sample){.location = location}));

	struct body_sample *line = &samples->body.items[index];
	TRY(read_length(reader, TARGET_SIZE, "call targets", &targets));
	TRY(add_count(reader, &line->count));
	if (targets > 0 && line->targets.count == 0)
		TRY_ALLOC(vec_reserve(&line->targets, MIN(targets, FEW_TARGETS)));
	for (; targets > 0; targets--)
		TRY(read_target(reader, (struct item_key){samples, .location = (uint32_t)index},
				line));
	return NULL;
}

static struct error *read_callee(struct reader *reader, struct function_samples *samples,
				 struct function_samples **callee)
{
	TRY(look_ahead(&reader->ahead, FUNCTION_SIZE));
	struct item_key key = {samples, .location = cursor_u32(&reader->ahead.in), true};
	uint64_t location = unpack_location(key.location);
	TRY(read_name(reader, WORD, &key.name));
	size_t index = samples->callees.count;
	if (index > 0 && !reader->may_repeat) {
		const struct callee *last = &vec_last(&samples->callees);
		reader->may_repeat = (COMPARE(last->location, location)
					      ?: strcmp(last->samples->name, key.name)) >= 0;
	}
	if (reader->may_repeat)
		TRY(find_item(reader, key, &index));
	if (index == samples->callees.count)
		TRY_ALLOC(samples_append_callee(samples, location, key.name));
	*callee = samples->callees.items[index].samples;
	return NULL;
}

static struct error *read_contents(struct reader *reader, struct function_samples *samples,
				   size_t depth)
{
	enum { MOST_LINES_BELIEVED = 256 };
	if (depth > MAX_SAMPLE_DEPTH)
		return error_at(samples_too_deep(), "offset 0x%" PRIx64,
				cursor_offset(&reader->ahead.in));
	size_t lines, inlinees;
	TRY(read_length(reader, LINE_SIZE, "lines", &lines));
	TRY(read_length(reader, FUNCTION_SIZE, "inlined functions", &inlinees));
	if (lines > 0 && samples->body.count == 0)
		TRY_ALLOC(vec_reserve(&samples->body, MIN(lines, MOST_LINES_BELIEVED)));
	for (; lines > 0; lines--)
		TRY(read_line(reader, samples));
	for (; inlinees > 0; inlinees--) {
		struct function_samples *callee = NULL;
		TRY(read_callee(reader, samples, &callee));
		TRY(read_contents(reader, callee, depth + 1));
	}
	return NULL;
}

/* Also adds up the totals, which the file lacks. */
static struct error *put_in_order(const struct summing *summing, struct function_samples *samples)
{
	samples->total = 0;
	vec_each(line, &samples->body)
		samples->total = MIN(samples->total + line->count, AFDO_MAX_COUNT);
	vec_each(callee, &samples->callees) {
		TRY(put_in_order(summing, callee->samples));
		samples->total = MIN(samples->total + callee->samples->total, AFDO_MAX_COUNT);
	}
	return samples_put_in_order(summing, samples);
}

static struct error *read_function(struct reader *reader)
{
	struct cursor *in = &reader->ahead.in;
	struct sample_profile *profile = &reader->profile->samples;
	uint64_t head;
	const char *name = NULL;
	TRY(look_ahead(&reader->ahead, 2 * sizeof(uint64_t) + WORD));
	TRY(read_count(in, &head));
	uint64_t time = reader->version >= AFDO_3 ? cursor_u64(in) : 0;
	TRY(read_name(reader, WORD, &name));
	TRY(afdo_note_time(reader->profile, name, time));

	size_t known = profile->functions.count, known_items = reader->items.count;
	struct function_samples *samples = profile_function(profile, name);
	TRY_ALLOC(samples);
	samples->head =
		add_counts_up_to(reader->summing.merging, samples->head, head, AFDO_MAX_COUNT);
	reader->may_repeat = profile->functions.count == known;
	TRY(read_contents(reader, samples, 1));
	/* Sorting would move the items whose places are remembered. */
	if (!reader->may_repeat && reader->items.count == known_items)
		return put_in_order(&reader->summing, samples);
	TRY_ALLOC(map_insert(&reader->disordered, &samples));
	return NULL;
}

static struct error *read_trailer(struct reader *reader, const char *path,
				  struct warnings *warnings)
{
	struct cursor *in = &reader->ahead.in;
	TRY(look_ahead(&reader->ahead, LIST_PREVIEW)); /* more than all that may follow */
	TRY(start_section(reader, AFDO_TAG_MODULES, "the list of modules"));
	uint32_t modules = cursor_u32(in);
	TRY(cursor_error(in, "the list of modules"));
	if (modules > 0)
		return warn(
			warnings,
			error_fix(error_new(FINDING_MODULES_DROPPED,
					    "%s: its module groups and working sets are left out",
					    path),
				  "keep the original for Google's GCC 4; no later GCC takes module "
				  "groups"));

	/* GCC no longer reads working sets, and some writers give none, or one word. */
	if (cursor_left(in) == 0)
		return NULL;
	TRY(start_section(reader, AFDO_TAG_WORKING_SETS, "the list of working sets"));
	if (cursor_left(in) == 0 || cursor_left(in) == WORD)
		return NULL;
	for (size_t i = 0; i < AFDO_WORKING_SETS; i++) {
		reader->profile->working_sets[i].counters = cursor_u32(in);
		TRY(cursor_error(in, "the list of working sets"));
		TRY(read_count(in, &reader->profile->working_sets[i].min_count));
	}
	return cursor_left(in) > WORD ? error_damaged(cursor_offset(in),
						      "bytes are left over after the working sets")
				      : NULL;
}

static struct error *read_header(struct reader *reader)
{
	TRY(look_ahead(&reader->ahead, 3 * WORD));
	TRY(expect_tag(&reader->ahead.in, AFDO_MAGIC, "the header"));
	uint32_t version = cursor_u32(&reader->ahead.in);
	cursor_skip(&reader->ahead.in, WORD);
	if (version > AFDO_3 && version != AFDO_704_WORD)
		return error_fix(
			error_new(FINDING_UNSUPPORTED,
				  "offset 0x4: the version is %u, and the newest known is %d",
				  version, AFDO_3),
			"update pgokit, or make the profile for an older GCC");
	reader->version = version == AFDO_704_WORD ? AFDO_704 : (enum afdo_version)version;
	reader->profile->versions = 1U << reader->version;
	return cursor_error(&reader->ahead.in, "the header");
}

static struct error *read_profile(struct reader *reader, struct warnings *warnings)
{
	TRY(read_header(reader));
	if (reader->version >= AFDO_3)
		TRY(skip_summary(&reader->ahead));
	TRY(read_names(reader));

	size_t functions;
	TRY(start_section(reader, AFDO_TAG_FUNCTIONS, "the list of functions"));
	TRY(read_length(reader, FUNCTION_SIZE, "functions", &functions));
	for (; functions > 0; functions--)
		TRY(read_function(reader));
	map_deinit(&reader->items);
	vec_each(function, &reader->disordered)
		TRY(put_in_order(&reader->summing, function->key));
	return read_trailer(reader, reader->ahead.stream->name, warnings);
}

struct error *afdo_read(struct afdo_profile *profile, struct stream *in, struct warnings *warnings)
{
	struct merging repeats = {0};
	SCOPED(reader_deinit)
	struct reader reader = {.profile = profile,
				.summing = {&profile->samples, &repeats, AFDO_MAX_COUNT},
				.ahead = {in, MAX_SAMPLE_FILE_SIZE, .remedy = SAMPLE_SIZE_REMEDY}};
	TRY(lookahead_finish(&reader.ahead, read_profile(&reader, warnings)));
	return warn_if_saturated(&repeats, FINDING_SATURATED_INPUT, in, warnings);
}
