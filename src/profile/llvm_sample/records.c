#include "profile/llvm_sample/records.h"

#include "profile/llvm_names.h"
#include "profile/llvm_sample/entries.h"
#include "profile/llvm_sample/extbinary.h"

/* The fewest bytes that each takes. */
enum {
	LINE_SIZE = 4,
	TARGET_SIZE = 2,
	INLINEE_SIZE = 6,
	FRAME_SIZE = 3,
	CUTOFF_SIZE = 3,
	SITE_SIZE = 3
};

/* Each level of nesting could claim the rest of the file for its entries. */
enum { TRUSTED_LENGTH = 64 };

/* No tool writes a name or context twice, and each one takes a place in its table. */
enum { MAX_REPEATS_IN_TABLE = 1 << 20 };

/* What the records of one function need. */
struct function_reader {
	struct section_reader *section;
	text_vec names;
	bool has_full_contexts, has_vtables;
	uint64_t weight;
	bool saturated;
};

void record_reader_deinit(struct record_reader *reader)
{
	vec_deinit(&reader->names);
	vec_deinit(&reader->contexts);
}

static struct error *at_offset(const struct cursor *in, struct error *error)
{
	return error_at(error, "offset 0x%" PRIx64, cursor_offset(in));
}

/* Where `at` lies in the file. The cursor has passed it. */
static uint64_t offset_of(const struct cursor *in, const uint8_t *at)
{
	return cursor_offset(in) - (uint64_t)(in->at - at);
}

/* The number of items that follow, each of `item_size` bytes or more. */
static ALWAYS_INLINE struct error *read_length(struct section_reader *section, size_t item_size,
					       const char *what, size_t *length)
{
	struct cursor *in = &section->in;
	const uint8_t *start = in->at;
	*length = cursor_uleb(in);
	if (LIKELY(!in->failed &&
		   (*length == 0 ||
		    *length <= saturating_add(cursor_left(in), section->to_come) / item_size)))
		return NULL;
	return error_damaged(offset_of(in, start), "the list of %s is cut short", what);
}

static ALWAYS_INLINE struct error *read_index(struct cursor *in, size_t count, const char *what,
					      size_t *index)
{
	const uint8_t *start = in->at;
	*index = cursor_uleb(in);
	TRY(cursor_error(in, what));
	return LIKELY(*index < count)
		       ? NULL
		       : error_damaged(offset_of(in, start), "%s is %zu, in a table of %zu", what,
				       *index, count);
}

static ALWAYS_INLINE struct error *read_name(const text_vec *names, struct cursor *in,
					     const char **name)
{
	size_t index;
	TRY(read_index(in, names->count, "the index of a name", &index));
	*name = names->items[index];
	return NULL;
}

static struct error *read_context(const struct record_reader *reader, struct cursor *in,
				  struct function_samples **context)
{
	size_t index;
	TRY(read_index(in, reader->contexts.count, "the index of a context", &index));
	*context = reader->contexts.items[index];
	return NULL;
}

static ALWAYS_INLINE struct error *read_location(struct cursor *in, uint64_t *location)
{
	const uint8_t *start = in->at;
	uint64_t line = cursor_uleb(in);
	uint64_t discriminator = cursor_uleb(in);
	*location = sample_location((uint32_t)line, (uint32_t)discriminator);
	return LIKELY((line | discriminator) <= UINT32_MAX)
		       ? NULL
		       : error_damaged(offset_of(in, start),
				       "a line or discriminator is past 32 bits");
}

/* It follows from the counts, but for the number of functions. */
struct error *read_summary_record(struct section_reader *section, uint64_t *functions)
{
	enum { TOTALS = 5 };
	struct cursor *in = section_next(section);
	for (size_t i = 0; i < TOTALS; i++)
		*functions = cursor_uleb(in);
	size_t cutoffs;
	TRY(read_length(section, CUTOFF_SIZE, "the summary's cutoffs", &cutoffs));
	for (size_t i = 0; i < cutoffs * CUTOFF_SIZE && !in->failed; i++)
		cursor_uleb(section_next(section));
	return cursor_error(in, "the summary");
}

/* Looks at a table of pointers whenever it has doubled. */
static struct error *check_repeats(const struct vec *table, const struct cursor *in,
				   const char *what)
{
	if (table->count <= MAX_REPEATS_IN_TABLE || (table->count & (table->count - 1)))
		return NULL;
	SCOPED(vec_deinit) number_vec distinct = {0};
	TRY_ALLOC(vec_append(&distinct, table->items, table->count) &&
		  numbers_sort_unique(&distinct));
	if (table->count - distinct.count <= MAX_REPEATS_IN_TABLE)
		return NULL;
	return error_damaged(cursor_offset(in),
			     "the table of %s has more repeats than the limit of %d", what,
			     MAX_REPEATS_IN_TABLE);
}

static const char *read_table_name(struct section_reader *section, struct string_pool *pool,
				   uint64_t flags)
{
	if (flags & (NAMES_FIXED_LENGTH | NAMES_MD5)) {
		struct cursor *in = section_next(section);
		return llvm_hashed_name(pool, flags & NAMES_FIXED_LENGTH ? cursor_u64(in)
									 : cursor_uleb(in));
	}
	size_t length;
	const char *name = section_string(section, &length);
	return intern_bytes(pool, name, length);
}

struct error *read_name_records(struct record_reader *reader, struct section_reader *section,
				uint64_t flags)
{
	struct string_pool *pool = sample_names(reader->reading);
	const struct cursor *in = section_next(section);
	size_t count;
	TRY(read_length(section, 1, "names", &count));
	reader->names.count = 0;
	for (size_t i = 0; i < count && !in->failed; i++) {
		const char *name = read_table_name(section, pool, flags);
		TRY_ALLOC(name && vec_push(&reader->names, name));
		TRY(check_repeats(&reader->names.raw, in, "names"));
	}
	return cursor_error(in, "the table of names");
}

static struct error *read_frames(struct record_reader *reader, struct section_reader *section)
{
	struct cursor *in = section_next(section);
	size_t frames;
	TRY(read_length(section, FRAME_SIZE, "a context's frames", &frames));
	if (frames == 0)
		return error_damaged(cursor_offset(in), "a context has no frames");
	if (frames > MAX_SAMPLE_DEPTH)
		return at_offset(in, samples_too_deep());

	struct function_samples *context = NULL;
	for (uint64_t call = 0; frames > 0; frames--) {
		const char *name;
		TRY(read_name(&reader->names, section_next(section), &name));
		TRY_ALLOC(context = profile_context(reader->reading->own.profile, context, call,
						    name));
		TRY(read_location(in, &call));
	}
	TRY_ALLOC(vec_push(&reader->contexts, context));
	TRY(check_repeats(&reader->contexts.raw, in, "contexts"));
	return cursor_error(in, "a context");
}

struct error *read_context_records(struct record_reader *reader, struct section_reader *section)
{
	const struct cursor *in = section_next(section);
	size_t count;
	TRY(read_length(section, FRAME_SIZE, "contexts", &count));
	if (count > 0 && !reader->reading->own.profile->has_full_contexts)
		return error_damaged(cursor_offset(in), "the summary's flags deny these contexts");
	for (size_t i = 0; i < count; i++)
		TRY(read_frames(reader, section));
	return NULL;
}

static ALWAYS_INLINE void add(struct function_reader *reader, uint64_t *sum, uint64_t count)
{
	uint64_t total;
	if (!LIKELY(!__builtin_mul_overflow(count, reader->weight, &total) &&
		    !__builtin_add_overflow(total, *sum, &total))) {
		reader->saturated = true;
		total = UINT64_MAX;
	}
	*sum = total;
}

static ALWAYS_INLINE struct error *read_lines(struct function_reader *reader,
					      struct function_samples *samples)
{
	struct section_reader *section = reader->section;
	size_t lines, targets, next = 0;
	TRY(read_length(section, LINE_SIZE, "lines", &lines));
	TRY_ALLOC(lines == 0 || samples->body.items ||
		  vec_reserve(&samples->body, MIN(lines, TRUSTED_LENGTH)));
	for (; lines > 0; lines--) {
		struct cursor *in = section_next(section);
		uint64_t location;
		TRY(read_location(in, &location));
		struct body_sample *line = samples_line(samples, location, &next);
		TRY_ALLOC(line);
		add(reader, &line->count, cursor_uleb(in));
		TRY(read_length(section, TARGET_SIZE, "call targets", &targets));
		for (; targets > 0; targets--) {
			const char *name;
			TRY(read_name(&reader->names, section_next(section), &name));
			struct call_target *target = samples_target(samples, line, name);
			TRY_ALLOC(target);
			add(reader, &target->count, cursor_uleb(in));
		}
	}
	return NULL;
}

static struct error *read_vtables(struct function_reader *reader, struct function_samples *samples)
{
	struct section_reader *section = reader->section;
	struct cursor *in = section_next(section);
	size_t sites, vtables;
	TRY(read_length(section, SITE_SIZE, "virtual calls", &sites));
	for (; sites > 0; sites--) {
		uint64_t location;
		TRY(read_location(section_next(section), &location));
		TRY(read_length(section, TARGET_SIZE, "vtables", &vtables));
		for (; vtables > 0; vtables--) {
			const char *name;
			TRY(read_name(&reader->names, section_next(section), &name));
			struct vtable_count *vtable = samples_vtable(samples, location, name);
			TRY_ALLOC(vtable);
			add(reader, &vtable->count, cursor_uleb(in));
		}
	}
	return cursor_error(in, "the count of a vtable");
}

/* Adds to what `samples` has. */
static struct error *read_contents(struct function_reader *reader, struct function_samples *samples,
				   size_t depth)
{
	struct section_reader *section = reader->section;
	struct cursor *in = &section->in;
	if (depth > MAX_SAMPLE_DEPTH)
		return at_offset(in, samples_too_deep());
	add(reader, &samples->total, cursor_uleb(in));
	/* A large sum is not in the cache, and the lines give its callees time to arrive. */
	__builtin_prefetch(samples->callees.items);
	TRY(read_lines(reader, samples));

	size_t inlinees;
	TRY(read_length(section, INLINEE_SIZE, "inlined functions", &inlinees));
	if (inlinees > 0 && reader->has_full_contexts)
		return at_offset(in, inlinee_in_context());
	TRY_ALLOC(inlinees == 0 || samples->callees.items ||
		  vec_reserve(&samples->callees, MIN(inlinees, TRUSTED_LENGTH)));
	for (size_t at = 0; inlinees > 0; inlinees--, at++) {
		uint64_t location;
		const char *name;
		TRY(read_location(section_next(section), &location));
		TRY(read_name(&reader->names, in, &name));
		struct function_samples *callee;
		if (samples_seek_callee(samples, location, name, &at))
			callee = samples->callees.items[at].samples;
		else
			TRY_ALLOC(samples_insert_callee(samples, at, location,
							callee = samples_create(name)));
		if (at + 1 < samples->callees.count)
			__builtin_prefetch(samples->callees.items[at + 1].samples);
		TRY(read_contents(reader, callee, depth + 1));
	}
	return reader->has_vtables ? read_vtables(reader, samples) : NULL;
}

static struct error *add_function(struct function_reader *reader, struct function_samples *samples,
				  uint64_t head)
{
	TRY_ALLOC(samples);
	samples->is_placeholder = false;
	add(reader, &samples->head, head);
	return read_contents(reader, samples, 1);
}

static struct error *read_function(const struct record_reader *records,
				   struct function_reader *reader, struct sample_tally *tally)
{
	struct cursor *in = section_next(reader->section);
	uint64_t head = cursor_uleb(in);
	if (reader->has_full_contexts) {
		struct function_samples *context;
		TRY(read_context(records, in, &context));
		return add_function(reader, context, head);
	}
	const char *name;
	TRY(read_name(&reader->names, in, &name));
	if (!tally)
		return add_function(reader, profile_function(records->reading->own.profile, name),
				    head);
	pthread_mutex_t *lock = sample_tally_lock(tally, name);
	pthread_mutex_lock(lock);
	struct error *error = add_function(reader, sample_tally_function(name), head);
	pthread_mutex_unlock(lock);
	return error;
}

struct error *read_function_records(struct record_reader *reader, struct section_reader *section)
{
	struct sample_reading *reading = reader->reading;
	const struct sample_profile *profile = reading->own.profile;
	bool tallies = reader->may_tally && can_tally_each_function(reading);
	struct function_reader function = {
		section, reader->names, profile->has_full_contexts, profile->has_vtables,
		.weight = tallies ? reading->addition->weight.numerator : 1};
	for (; section_has_more(section); reading->functions_read++)
		TRY(read_function(reader, &function, tallies ? reading->tally : NULL));
	(tallies ? reading->addition->merging : reading->own.merging)->saturated |=
		function.saturated;
	return NULL;
}

/* `samples` is NULL for a function that the profile lacks. */
static struct error *read_metadata(const struct record_reader *reader,
				   struct section_reader *section, uint64_t flags,
				   struct function_samples *samples, size_t depth)
{
	struct sample_profile *profile = reader->reading->own.profile;
	struct cursor *in = section_next(section);
	if (depth > MAX_SAMPLE_DEPTH)
		return at_offset(in, samples_too_deep());
	uint64_t checksum = flags & METADATA_CHECKSUMS ? cursor_uleb(in) : 0;
	uint64_t attributes = flags & METADATA_ATTRIBUTES ? cursor_uleb(in) : 0;
	if (attributes > UINT32_MAX)
		return error_damaged(cursor_offset(in), "a function's attributes are past 32 bits");
	if (samples && !samples->is_placeholder) {
		samples->checksum = checksum;
		samples->attributes = (uint32_t)attributes;
		profile->has_attributes |= attributes != 0;
	}
	if (profile->has_full_contexts)
		return cursor_error(in, "a context's metadata");

	size_t inlinees;
	TRY(read_length(section, FRAME_SIZE, "inlined functions", &inlinees));
	for (; inlinees > 0; inlinees--) {
		uint64_t location;
		const char *name;
		TRY(read_location(section_next(section), &location));
		TRY(read_name(&reader->names, in, &name));
		TRY(read_metadata(reader, section, flags,
				  samples ? samples_find_callee(samples, location, name) : NULL,
				  depth + 1));
	}
	return NULL;
}

struct error *read_metadata_records(struct record_reader *reader, struct section_reader *section,
				    uint64_t flags)
{
	const struct sample_profile *profile = reader->reading->own.profile;
	while (section_has_more(section)) {
		struct function_samples *samples = NULL;
		if (profile->has_full_contexts) {
			TRY(read_context(reader, &section->in, &samples));
		} else {
			const char *name;
			TRY(read_name(&reader->names, &section->in, &name));
			const struct named_function *function =
				map_find(&profile->functions, &name);
			samples = function ? function->samples : NULL;
		}
		TRY(read_metadata(reader, section, flags, samples, 1));
	}
	return NULL;
}

struct error *read_symbol_records(struct record_reader *reader, struct section_reader *section)
{
	const struct sample_reading *reading = reader->reading;
	while (section_has_more(section)) {
		size_t length;
		const char *name = section_string(section, &length);
		if (reading->tally)
			TRY_ALLOC(intern_bytes(&reading->tally->symbols, name, length));
		else
			TRY(profile_list_symbol(reading->own.profile, name, length));
	}
	return cursor_error(&section->in, "a symbol");
}
