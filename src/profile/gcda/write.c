#include "base/folder.h"
#include "profile/gcda/model.h"

/* `out`, and the release whose layout it gets. */
struct encoder {
	struct writer *out;
	struct gcov_release release;
};

/* A negative size stands for so many bytes of zeros. */
static void put_record_head(const struct encoder *encoder, uint32_t tag, size_t size)
{
	put_u32(encoder->out, tag);
	put_u32(encoder->out, (uint32_t)(size / encoder->release.length_unit));
}

static void put_plain(const struct encoder *encoder, uint32_t tag,
		      const struct gcda_function *function, size_t first, size_t end)
{
	size_t size = (end - first) * sizeof(uint64_t), zeros = function->counters ? first : end;
	while (zeros < end && function->counters[zeros] == 0)
		zeros++;
	bool is_omitted = zeros == end && encoder->release.major >= GCC_OF_OMITTED_ZEROS &&
			  !encoder->release.is_clang;
	put_record_head(encoder, tag, is_omitted ? -size : size);
	if (zeros < end)
		put_bytes(encoder->out, function->counters + first, size);
	else if (!is_omitted)
		for (size_t i = first; i < end; i++)
			put_u64(encoder->out, 0);
}

/* The index of the first value from `start` on whose list is not before `counter`. */
static size_t skip_values(const struct gcda_function *function, size_t start, size_t counter)
{
	while (start < function->values.count && function->values.items[start].counter < counter)
		start++;
	return start;
}

static void put_lists(const struct encoder *encoder, uint32_t tag,
		      const struct gcda_function *function, size_t first, size_t end)
{
	struct writer *out = encoder->out;
	size_t size = gcda_list_size(&encoder->release), next = skip_values(function, 0, first);
	bool can_grow = size == GCDA_LONGEST_LIST;
	size_t numbers = can_grow ? 2 * (end - first + skip_values(function, next, end) - next)
				  : (end - first) * (1 + 2 * size);
	put_record_head(encoder, tag, numbers * sizeof(uint64_t));
	for (size_t counter = first; counter < end; counter++) {
		uint64_t total = gcda_counter(function, counter);
		size_t length = skip_values(function, next, counter + 1) - next;
		if (size > 1)
			put_u64(out, total & GCDA_OVERFLOWED ? -(total & GCDA_MAX_COUNT) : total);
		if (can_grow)
			put_u64(out, length);
		for (size_t i = 0; i < (can_grow ? length : size); i++) {
			put_u64(out, i < length ? function->values.items[next + i].value : 0);
			put_u64(out, i < length ? function->values.items[next + i].count : 0);
		}
		if (size == 1)
			put_u64(out, total);
		next += length;
	}
}

static void put_function(const struct encoder *encoder, const struct gcda_function *function)
{
	put_record_head(encoder, GCOV_TAG_FUNCTION, sizeof(function->identity));
	put_bytes(encoder->out, &function->identity, sizeof(function->identity));
	size_t first = 0;
	for (uint32_t kind = 0; kind < GCDA_COUNTER_KINDS; kind++) {
		if (!(function->shape.kinds >> kind & 1))
			continue;
		uint32_t tag = GCOV_TAG_FIRST_COUNTER + kind * GCOV_TAG_COUNTER_STEP;
		size_t end = first + function->shape.sizes[kind];
		if (gcda_counter_info[kind].rule == GCDA_TOP)
			put_lists(encoder, tag, function, first, end);
		else
			put_plain(encoder, tag, function, first, end);
		first = end;
	}
}

static void put_summary(const struct encoder *encoder, const struct gcda_object *object)
{
	vec_each(program, &object->programs)
		gcda_put_program(encoder->out, program);
	if (!object->has_summary)
		return;
	bool is_of_program = encoder->release.major < GCC_OF_OBJECT_SUMMARIES;
	const uint32_t words[] = {0, 0, (uint32_t)MIN(object->runs, UINT32_MAX),
				  (uint32_t)MIN(object->sum_max, UINT32_MAX)};
	size_t size = (is_of_program ? 3 : 2) * sizeof(*words);
	put_record_head(encoder, is_of_program ? GCOV_TAG_PROGRAM_SUMMARY : GCOV_TAG_SUMMARY, size);
	put_bytes(encoder->out, is_of_program ? words : words + 2, size);
}

struct placed_function {
	uint64_t position;
	const struct gcda_function *function;
};

static struct error *put_object(const struct gcda_object *object, struct writer *out)
{
	SCOPED(vec_deinit) VEC(struct placed_function) order = {0};
	vec_each(function, &object->functions)
		TRY_ALLOC(vec_push(&order, (struct placed_function){function->position, function}));
	TRY_ALLOC(vec_sort_by(&order, position));

	const struct encoder encoder = {out, gcov_release(object->header.version)};
	put_u32(out, GCDA_MAGIC);
	put_u32(out, (uint32_t)object->header.version);
	put_u32(out, object->header.stamp);
	if (encoder.release.major >= GCC_OF_FILE_CHECKSUMS)
		put_u32(out, object->header.checksum);
	if (!encoder.release.is_clang)
		put_summary(&encoder, object);
	for (size_t position = 0, next = 0; position < object->positions || next < order.count;
	     position++) {
		if (next < order.count && order.items[next].position <= position)
			put_function(&encoder, order.items[next++].function);
		else
			put_record_head(&encoder, GCOV_TAG_FUNCTION, 0);
	}
	if (encoder.release.is_clang) {
		put_summary(&encoder, object);
		put_u32(out, 0);
	}
	put_u32(out, 0);
	return NULL;
}

/* Stopping at the largest count, as other kinds do, would give arcs that contradict each other. */
static struct error *check_arcs(const struct gcda_profile *profile)
{
	uint64_t largest = 0;
	vec_each(object, &profile->objects) {
		vec_each(function, &object->functions) {
			size_t end = gcda_first_counter(function, GCDA_PLAIN_COUNT_KINDS);
			for (size_t i = 0; function->counters && i < end; i++)
				largest = MAX(largest, function->counters[i]);
		}
	}
	if (largest <= MAX_POSSIBLE_COUNT)
		return NULL;
	return error_fix(error_new(FINDING_LIMIT, "the sum has a count above the limit of 2^56"),
			 "give smaller weights");
}

static struct error *check_summaries(const struct gcda_profile *profile, struct warnings *warnings)
{
	uint64_t largest = 0;
	vec_each(object, &profile->objects)
		largest = MAX(largest, MAX(object->runs, object->sum_max));
	if (largest <= UINT32_MAX)
		return NULL;
	return warn(
		warnings,
		error_fix(error_new(FINDING_SUMMARY_SATURATED,
				    "the summary has 32 bits for a count of %" PRIu64
				    ", so GCC will take more of the code for hot",
				    largest),
			  "to make up for it, divide GCC's --param hot-bb-count-fraction by %.1f",
			  (double)largest / UINT32_MAX));
}

static struct error *check_output(const struct gcda_profile *profile,
				  const struct write_options *options, struct warnings *warnings)
{
	struct gcov_release release = gcov_release(profile->version);
	if (options->gcc_version && (options->gcc_version != release.major || release.is_clang))
		return error_fix(error_new(FINDING_USAGE,
					   "a .gcda profile from %s cannot serve GCC %" PRIu64
					   ", which places its counters differently",
					   release.text, options->gcc_version),
				 "make the profile again with that release");
	TRY(check_arcs(profile));
	TRY(check_summaries(profile, warnings));
	if (profile->denominator == 1)
		return NULL;
	return warn(warnings,
		    error_fix(error_new(FINDING_WEIGHTS_MULTIPLIED,
					"every weight was multiplied by %" PRIu64
					", since GCC takes rounded counts for a corrupted profile",
					profile->denominator),
			      "nothing is needed, as the proportions are kept; whole weights "
			      "are used as they are"));
}

struct error *gcda_write(void *model, const struct write_options *options, struct writer *out,
			 struct warnings *warnings)
{
	const struct gcda_profile *profile = model;
	TRY(check_output(profile, options, warnings));
	return put_object(&profile->objects.items[0], out);
}

static struct error *write_file(const struct gcda_object *object, const char *folder)
{
	SCOPED(writer_deinit) struct writer name = {0};
	put_format(&name, "%s/%s", folder, object->key);
	const char *path = writer_text(&name);
	TRY(writer_error(&name));
	if (strchr(object->key, '/'))
		TRY(make_parent_folders(path));

	SCOPED(writer_deinit) struct writer out = {0};
	TRY(writer_open(&out, path));
	TRY(put_object(object, &out));
	return writer_commit(&out);
}

struct error *gcda_write_folder(void *model, const struct write_options *options,
				const char *folder, struct warnings *warnings)
{
	const struct gcda_profile *profile = model;
	TRY(check_output(profile, options, warnings));
	vec_each(object, &profile->objects)
		TRY(write_file(object, folder));
	return NULL;
}
