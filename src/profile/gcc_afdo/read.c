#include "profile/gcc_afdo/afdo.h"

#include <limits.h>

/* The fewest bytes that each takes. */
enum { WORD = 4, LINE_SIZE = 16, TARGET_SIZE = 20, FUNCTION_SIZE = 16, CUTOFF_SIZE = 20 };

struct reader {
	struct afdo_profile *profile;
	struct summing summing;
	enum afdo_version version;
	struct cursor in;
	text_vec files, names;
	struct writer name;
};

static void reader_deinit(struct reader *reader)
{
	vec_deinit(&reader->files);
	vec_deinit(&reader->names);
	writer_deinit(&reader->name);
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
static struct error *start_section(struct cursor *in, uint32_t tag, const char *what)
{
	TRY(expect_tag(in, tag, what));
	cursor_skip(in, WORD);
	return cursor_error(in, what);
}

static struct error *read_length(struct cursor *in, size_t item_size, const char *what,
				 size_t *length)
{
	uint64_t offset = cursor_offset(in);
	*length = cursor_u32(in);
	return in->failed || *length > cursor_left(in) / item_size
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

static struct error *read_string(struct reader *reader, const char **text)
{
	uint64_t length = cursor_u32(&reader->in);
	struct cursor string =
		cursor_take(&reader->in, reader->version < AFDO_2 ? length * WORD : length);
	*text = length ? cursor_string(&string) : "";
	return cursor_error(&string, "a name");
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
	return look_up(&reader->in, size, &reader->names, "the index of a name", name);
}

/* It follows from the counts. */
static struct error *skip_summary(struct cursor *in)
{
	enum { TOTALS = 5 };
	TRY(expect_tag(in, AFDO_TAG_SUMMARY, "the summary"));
	cursor_skip_array(in, TOTALS, sizeof(uint64_t));
	cursor_skip_array(in, cursor_u64(in), CUTOFF_SIZE);
	return cursor_error(in, "the summary");
}

static struct error *read_symbol(struct reader *reader)
{
	uint64_t offset = cursor_offset(&reader->in);
	const char *symbol, *file = "";
	TRY(read_string(reader, &symbol));
	if (strchr(symbol, ';'))
		return error_damaged(offset, "the name of a function has a semicolon");
	if (reader->version >= AFDO_3) {
		struct cursor after = reader->in;
		if (cursor_u32(&after) == AFDO_NO_FILE)
			reader->in = after;
		else
			TRY(look_up(&reader->in, WORD, &reader->files, "the index of a file",
				    &file));
	}
	reader->name.buffer.count = 0;
	put_format(&reader->name, "%s%s%s", file, *file ? ";" : "", symbol);
	reader->profile->samples.names_have_files |= *file != '\0';
	const char *name = intern(&reader->profile->samples.names, writer_text(&reader->name));
	TRY_ALLOC(name && vec_push(&reader->names, name));
	return writer_error(&reader->name);
}

static struct error *read_file_names(struct reader *reader)
{
	size_t count;
	TRY(read_length(&reader->in, WORD, "files", &count));
	for (; count > 0; count--) {
		uint64_t offset = cursor_offset(&reader->in);
		const char *file;
		TRY(read_string(reader, &file));
		if (strlen(file) > PATH_MAX)
			return error_damaged(offset, "a path is longer than the limit of %d bytes",
					     PATH_MAX);
		TRY_ALLOC(vec_push(&reader->files, file));
	}
	return NULL;
}

static struct error *read_names(struct reader *reader)
{
	TRY(start_section(&reader->in, AFDO_TAG_NAMES, "the table of names"));
	if (reader->version >= AFDO_3)
		TRY(read_file_names(reader));
	size_t count;
	TRY(read_length(&reader->in, WORD, "names", &count));
	for (; count > 0; count--)
		TRY(read_symbol(reader));
	return NULL;
}

static uint64_t read_location(struct cursor *in)
{
	uint32_t word = cursor_u32(in);
	return sample_location(word >> 16, word & UINT16_MAX);
}

static struct error *read_line(struct reader *reader, struct body_sample *line)
{
	struct cursor *in = &reader->in;
	size_t targets;
	line->location = read_location(in);
	TRY(read_length(in, TARGET_SIZE, "call targets", &targets));
	TRY(read_count(in, &line->count));
	TRY_ALLOC(targets == 0 || vec_reset(&line->targets, targets));
	vec_each(target, &line->targets) {
		TRY(expect_tag(in, AFDO_INDIRECT_CALL, "a call target"));
		TRY(read_name(reader, sizeof(uint64_t), &target->name));
		TRY(read_count(in, &target->count));
	}
	return NULL;
}

/* The file has no totals. */
static void add_to_total(struct function_samples *samples, uint64_t count)
{
	samples->total = MIN(samples->total + count, AFDO_MAX_COUNT);
}

static struct error *read_contents(struct reader *reader, struct function_samples *samples,
				   size_t depth)
{
	struct cursor *in = &reader->in;
	if (depth > MAX_SAMPLE_DEPTH)
		return error_at(samples_too_deep(), "offset 0x%" PRIx64, cursor_offset(in));
	size_t lines, inlinees;
	TRY(read_length(in, LINE_SIZE, "lines", &lines));
	TRY(read_length(in, FUNCTION_SIZE, "inlined functions", &inlinees));
	TRY_ALLOC(lines == 0 || vec_reset(&samples->body, lines));
	vec_each(line, &samples->body) {
		TRY(read_line(reader, line));
		add_to_total(samples, line->count);
	}
	for (; inlinees > 0; inlinees--) {
		uint64_t location = read_location(in);
		const char *name = NULL;
		TRY(read_name(reader, WORD, &name));
		struct function_samples *callee = samples_append_callee(samples, location, name);
		TRY_ALLOC(callee);
		TRY(read_contents(reader, callee, depth + 1));
		add_to_total(samples, callee->total);
	}
	return samples_put_in_order(&reader->summing, samples);
}

static struct error *read_function(struct reader *reader)
{
	uint64_t head;
	const char *name = NULL;
	TRY(read_count(&reader->in, &head));
	uint64_t time = reader->version >= AFDO_3 ? cursor_u64(&reader->in) : 0;
	TRY(read_name(reader, WORD, &name));
	TRY(afdo_note_time(reader->profile, name, time));

	struct function_samples *samples = samples_create(name);
	TRY_ALLOC(samples);
	samples->head = head;
	struct error *error = read_contents(reader, samples, 1);
	if (!error)
		return profile_absorb_function(&reader->summing, samples);
	samples_destroy(samples);
	return error;
}

static struct error *read_trailer(struct reader *reader, const char *path,
				  struct warnings *warnings)
{
	struct cursor *in = &reader->in;
	TRY(start_section(in, AFDO_TAG_MODULES, "the list of modules"));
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
	TRY(start_section(in, AFDO_TAG_WORKING_SETS, "the list of working sets"));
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
	TRY(expect_tag(&reader->in, AFDO_MAGIC, "the header"));
	uint32_t version = cursor_u32(&reader->in);
	cursor_skip(&reader->in, WORD);
	if (version > AFDO_3 && version != AFDO_704_WORD)
		return error_fix(
			error_new(FINDING_UNSUPPORTED,
				  "offset 0x4: the version is %u, and the newest known is %d",
				  version, AFDO_3),
			"update pgokit, or make the profile for an older GCC");
	reader->version = version == AFDO_704_WORD ? AFDO_704 : (enum afdo_version)version;
	reader->profile->versions = 1U << reader->version;
	return cursor_error(&reader->in, "the header");
}

struct error *afdo_read(struct afdo_profile *profile, struct stream *in, struct warnings *warnings)
{
	SCOPED(vec_deinit) byte_vec file = {0};
	TRY(read_whole(in, MAX_SAMPLE_FILE_SIZE, SAMPLE_SIZE_REMEDY, &file));
	struct merging repeats = {0};
	SCOPED(reader_deinit)
	struct reader reader = {.profile = profile,
				.summing = {&profile->samples, &repeats, AFDO_MAX_COUNT},
				.in = cursor_over(file.items, file.count, 0)};
	TRY(read_header(&reader));
	if (reader.version >= AFDO_3)
		TRY(skip_summary(&reader.in));
	TRY(read_names(&reader));

	size_t functions;
	TRY(start_section(&reader.in, AFDO_TAG_FUNCTIONS, "the list of functions"));
	TRY(read_length(&reader.in, FUNCTION_SIZE, "functions", &functions));
	for (; functions > 0; functions--)
		TRY(read_function(&reader));
	TRY(read_trailer(&reader, in->name, warnings));
	return warn_if_saturated(&repeats, FINDING_SATURATED_INPUT, in, warnings);
}
