/* The records of one .gcda file. */
#include "profile/gcda/model.h"
#include "profile/repetition.h"

/* A record of zeros has only a length, so the size of the file is no limit. */
enum { MAX_COUNTERS = 1 << 23 };

struct reader {
	struct gcda_object *object;
	struct gcov_release release;
	struct gcda_function *function; /* the one that counters belong to, or NULL */
	/* Its counters so far, less any zeros at the end. */
	number_vec counters;
	size_t next_counter, counters_in_file;
	struct repetition repetition;
};

static void reader_deinit(struct reader *reader)
{
	vec_deinit(&reader->counters);
}

static struct error *end_function(struct reader *reader)
{
	if (reader->function && reader->counters.count > 0) {
		uint64_t *counters = calloc(reader->next_counter, sizeof(*counters));
		TRY_ALLOC(counters);
		memcpy(counters, reader->counters.items,
		       reader->counters.count * sizeof(*counters));
		reader->function->counters = counters;
	}
	reader->function = NULL;
	reader->counters.count = reader->next_counter = 0;
	return NULL;
}

static struct error *sort_functions(struct gcda_object *object, uint64_t end)
{
	vec_sort(&object->functions, gcda_compare_functions);
	const struct gcda_function *functions = object->functions.items;
	for (size_t i = 1; i < object->functions.count; i++)
		if (functions[i].identity.ident == functions[i - 1].identity.ident)
			return error_damaged(end, "two functions before here have the ident %u",
					     functions[i].identity.ident);
	return NULL;
}

static struct error *read_function(struct reader *reader, struct cursor *record)
{
	TRY(end_function(reader));
	uint32_t position = reader->object->positions++;
	if (cursor_left(record) == 0)
		return NULL;
	struct gcda_function function = {gcov_read_identity(record), .position = position};
	/* Sorting refuses a repeated function, which then need not wait for the end of the file. */
	if (is_mostly_repeats(&reader->repetition, function.identity.ident, sizeof(function)))
		TRY(sort_functions(reader->object, cursor_offset(record)));
	TRY_ALLOC(vec_push(&reader->object->functions, function));
	reader->function = &vec_last(&reader->object->functions);
	return cursor_error(record, "a function's record");
}

static uint32_t summary_tag(const struct gcov_release *release)
{
	return release->major >= GCC_OF_OBJECT_SUMMARIES ? GCOV_TAG_SUMMARY
							 : GCOV_TAG_PROGRAM_SUMMARY;
}

static struct error *read_summary(const struct reader *reader, struct cursor *record)
{
	struct gcda_object *object = reader->object;
	bool is_of_program = reader->release.major < GCC_OF_OBJECT_SUMMARIES;
	if (is_of_program && !reader->release.is_clang)
		return gcda_read_program(&object->programs, record);
	if (object->has_summary)
		return error_damaged(cursor_offset(record), "there is a second summary");
	object->has_summary = true;
	/* Clang writes only the start of a program's summary: two zeros, and the runs. */
	cursor_skip(record, is_of_program ? 2 * sizeof(uint32_t) : 0);
	object->runs = cursor_u32(record);
	object->sum_max = is_of_program ? 0 : cursor_u32(record);
	return cursor_error(record, "the summary");
}

static struct error *negative_count(const struct cursor *after, enum gcda_counter_kind kind)
{
	return error_damaged(cursor_offset(after) - sizeof(uint64_t), "a counter (%s) is negative",
			     gcda_counter_info[kind].name);
}

static struct error *read_value(struct reader *reader, struct cursor *in,
				enum gcda_counter_kind kind)
{
	struct gcda_value value = {.counter = reader->counters.count};
	value.value = cursor_u64(in);
	value.count = cursor_u64(in);
	if (value.count > GCDA_MAX_COUNT)
		return negative_count(in, kind);
	bool is_empty_slot =
		reader->release.major < GCC_OF_GROWING_LISTS && !value.value && !value.count;
	if (!is_empty_slot)
		TRY_ALLOC(vec_push(&reader->function->values, value));
	return NULL;
}

/* A single value has its total after it, and a list that can grow has its length. */
static struct error *read_list(struct reader *reader, struct cursor *record,
			       enum gcda_counter_kind kind)
{
	uint64_t size = gcda_list_size(&reader->release);
	uint64_t total = size > 1 ? cursor_u64(record) : 0;
	uint64_t length = size == GCDA_LONGEST_LIST ? cursor_u64(record) : size;
	struct cursor pairs = cursor_take(record, saturating_multiply(length, 2 * sizeof(total)));
	total = size > 1 ? total : cursor_u64(record);
	TRY(cursor_error(record, "a list of values"));
	while (cursor_left(&pairs) > 0)
		TRY(read_value(reader, &pairs, kind));
	if (total > GCDA_MAX_COUNT && size == 1)
		return negative_count(record, kind);
	if (total > GCDA_MAX_COUNT)
		total = MIN(-total, GCDA_MAX_COUNT) | GCDA_OVERFLOWED;
	TRY_ALLOC(vec_push(&reader->counters, total));
	return NULL;
}

static struct error *read_stored(struct reader *reader, struct cursor *record,
				 enum gcda_counter_kind kind)
{
	number_vec *counters = &reader->counters;
	TRY_ALLOC(vec_reserve(counters, reader->next_counter - counters->count +
						cursor_left(record) / sizeof(uint64_t)));
	while (counters->count < reader->next_counter)
		counters->items[counters->count++] = 0;

	enum gcda_rule rule = gcda_counter_info[kind].rule;
	while (rule == GCDA_TOP && cursor_left(record) > 0)
		TRY(read_list(reader, record, kind));
	while (cursor_left(record) > 0) {
		uint64_t count = cursor_u64(record);
		if (count > GCDA_MAX_COUNT && rule == GCDA_SUM)
			return negative_count(record, kind);
		if (count > MAX_POSSIBLE_COUNT && kind < GCDA_PLAIN_COUNT_KINDS)
			return impossible_count(cursor_offset(record) - sizeof(count),
						kind == GCDA_ARCS ? "an arc" : "a value profile",
						count);
		counters->items[counters->count++] = count;
	}
	return NULL;
}

static struct error *read_counters(struct reader *reader, struct cursor *in,
				   enum gcda_counter_kind kind, uint32_t length)
{
	uint64_t offset = cursor_offset(in) - 2 * sizeof(uint32_t);
	const char *name = gcda_counter_info[kind].name;
	struct gcda_function *function = reader->function;
	if (!function)
		return error_damaged(offset, "counters (%s) belong to no function", name);
	if (function->shape.kinds >> kind)
		return error_damaged(offset, "counters (%s) are repeated or out of order", name);

	bool all_zero = length > INT32_MAX && reader->release.major >= GCC_OF_OMITTED_ZEROS;
	size_t size = (all_zero ? (uint32_t)(0U - length) : length) * reader->release.length_unit;
	bool has_growing_lists = gcda_counter_info[kind].rule == GCDA_TOP &&
				 reader->release.major >= GCC_OF_GROWING_LISTS;
	size_t unit = (has_growing_lists ? 2 : 1) * sizeof(uint64_t);
	if (size % unit != 0)
		return error_damaged(offset, "counters (%s) cannot have a length of %zu", name,
				     size);
	size_t count = size / unit;
	if (!all_zero && size > 0) {
		struct cursor record = cursor_take(in, size);
		TRY(cursor_error(in, "a record of counters"));
		TRY(read_stored(reader, &record, kind));
		count = reader->counters.count - reader->next_counter;
	}
	reader->next_counter += count;
	reader->counters_in_file += count;
	if (reader->counters_in_file > MAX_COUNTERS)
		return error_fix(error_new(FINDING_LIMIT,
					   "offset 0x%" PRIx64 ": there are more than %d counters",
					   offset, MAX_COUNTERS),
				 "if the file is not damaged, split its source file");
	function->shape.kinds |= 1U << kind;
	function->shape.sizes[kind] = (uint32_t)count;
	return NULL;
}

static struct error *read_record(struct reader *reader, struct cursor *in, uint32_t tag)
{
	uint64_t offset = cursor_offset(in) - sizeof(tag);
	uint32_t length = cursor_u32(in);
	TRY(cursor_error(in, "a record's length"));
	uint32_t step = tag - GCOV_TAG_FIRST_COUNTER, kind = step / GCOV_TAG_COUNTER_STEP;
	/* GCC 8 and 9 have another ninth kind, for --param indir-call-topn-profile. */
	uint32_t kinds =
		reader->release.major < GCC_OF_FOUR_VALUES ? GCDA_CONDITIONS : GCDA_COUNTER_KINDS;
	if (step % GCOV_TAG_COUNTER_STEP == 0 && kind < kinds)
		return read_counters(reader, in, kind, length);
	if (tag != GCOV_TAG_FUNCTION && tag != summary_tag(&reader->release))
		return error_damaged(offset, "the tag 0x%08x is unknown", tag);

	struct cursor record = cursor_take(in, length * reader->release.length_unit);
	TRY(cursor_error(in, tag == GCOV_TAG_FUNCTION ? "a function's record" : "the summary"));
	TRY(tag == GCOV_TAG_FUNCTION ? read_function(reader, &record)
				     : read_summary(reader, &record));
	return cursor_left(&record) > 0
		       ? error_damaged(offset, "a record with tag 0x%08x is too long", tag)
		       : NULL;
}

/* GCC starts with its summary. Clang ends with it, and then with an end mark of two words. */
static bool is_by_clang(uint64_t version, struct cursor records)
{
	unsigned major = gcov_release(version).major;
	size_t words_without_functions = major < GCC_OF_OBJECT_SUMMARIES ? 7 : 6;
	return major < GCC_OF_BYTE_LENGTHS &&
	       (cursor_left(&records) == words_without_functions * sizeof(uint32_t) ||
		cursor_u32(&records) == GCOV_TAG_FUNCTION);
}

/* A program writes over an older file without shortening it, which leaves that one's last words. */
static bool may_be_leftover(struct cursor rest)
{
	size_t size = cursor_left(&rest);
	return size % sizeof(uint32_t) == 0 &&
	       load_number(rest.at, sizeof(uint32_t)) != GCDA_MAGIC &&
	       load_number(rest.at + size - sizeof(uint32_t), sizeof(uint32_t)) == 0;
}

struct error *gcda_parse(struct gcda_object *object, const void *bytes, size_t size)
{
	SCOPED(reader_deinit) struct reader reader = {.object = object};
	struct cursor in = cursor_over(bytes, size, 0);
	TRY(gcov_read_header(&in, GCDA_MAGIC, &object->header));
	if (is_by_clang(object->header.version, in))
		object->header.version |= GCOV_BY_CLANG;
	TRY(gcov_check_version(object->header.version));
	reader.release = gcov_release(object->header.version);
	for (uint32_t tag; (tag = cursor_u32(&in)) != 0;)
		TRY(read_record(&reader, &in, tag));
	if (reader.release.is_clang)
		cursor_u32(&in);
	/* GCC always writes the closing 0, so without it functions may be missing. */
	TRY(cursor_error(&in, "the list of records"));
	object->leftover = cursor_left(&in);
	if (object->leftover > 0 && !may_be_leftover(in))
		return error_damaged(cursor_offset(&in), "there are bytes after the end mark");
	TRY(end_function(&reader));
	return sort_functions(object, size);
}
