/* Raw profiles: a dump of the program's sections. Each of its libraries appends one to the file. */
#include "profile/llvm_instr/correlation.h"
#include "profile/llvm_instr/merge.h"
#include "profile/llvm_instr/read.h"
#include "profile/reading.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Records may share counters, as weak functions do, but not without bound. */
enum { MAX_COUNTER_SHARING = 64 };

/* The version that gave each record a pointer to a second set of counters, for GPUs. */
enum { RAW_UNIFORM_COUNTERS = 11 };

enum header_field {
	END_OF_HEADER,
	BINARY_IDS_SIZE,
	RECORD_COUNT,
	PADDING_BEFORE_COUNTERS,
	COUNTER_COUNT,
	PADDING_AFTER_COUNTERS,
	BITMAPS_SIZE,
	PADDING_AFTER_BITMAPS,
	UNIFORM_COUNTER_COUNT,
	PADDING_AFTER_UNIFORM_COUNTERS,
	UNIFORM_COUNTERS_DELTA,
	NAMES_SIZE,
	COUNTERS_DELTA,
	BITMAPS_DELTA,
	NAMES_DELTA,
	VTABLE_COUNT,
	VTABLE_NAMES_SIZE,
	LAST_VALUE_KIND,
	HEADER_FIELDS,
};

static const struct layout {
	uint32_t version;
	enum instr_bitmaps bitmaps;
	uint32_t value_kinds;
	enum header_field header[HEADER_FIELDS]; /* after the magic number and the version */
} layouts[] = {
	{8,
	 NO_BITMAPS,
	 2,
	 {BINARY_IDS_SIZE, RECORD_COUNT, PADDING_BEFORE_COUNTERS, COUNTER_COUNT,
	  PADDING_AFTER_COUNTERS, NAMES_SIZE, COUNTERS_DELTA, NAMES_DELTA, LAST_VALUE_KIND}},
	{9,
	 BITMAPS_OF_LLVM_18,
	 2,
	 {BINARY_IDS_SIZE, RECORD_COUNT, PADDING_BEFORE_COUNTERS, COUNTER_COUNT,
	  PADDING_AFTER_COUNTERS, BITMAPS_SIZE, PADDING_AFTER_BITMAPS, NAMES_SIZE, COUNTERS_DELTA,
	  BITMAPS_DELTA, NAMES_DELTA, LAST_VALUE_KIND}},
	{10,
	 BITMAPS_OF_LLVM_19,
	 3,
	 {BINARY_IDS_SIZE, RECORD_COUNT, PADDING_BEFORE_COUNTERS, COUNTER_COUNT,
	  PADDING_AFTER_COUNTERS, BITMAPS_SIZE, PADDING_AFTER_BITMAPS, NAMES_SIZE, COUNTERS_DELTA,
	  BITMAPS_DELTA, NAMES_DELTA, VTABLE_COUNT, VTABLE_NAMES_SIZE, LAST_VALUE_KIND}},
	{RAW_UNIFORM_COUNTERS,
	 BITMAPS_OF_LLVM_19,
	 3,
	 {BINARY_IDS_SIZE, RECORD_COUNT, PADDING_BEFORE_COUNTERS, COUNTER_COUNT,
	  PADDING_AFTER_COUNTERS, BITMAPS_SIZE, PADDING_AFTER_BITMAPS, UNIFORM_COUNTER_COUNT,
	  PADDING_AFTER_UNIFORM_COUNTERS, UNIFORM_COUNTERS_DELTA, NAMES_SIZE, COUNTERS_DELTA,
	  BITMAPS_DELTA, NAMES_DELTA, VTABLE_COUNT, VTABLE_NAMES_SIZE, LAST_VALUE_KIND}},
};

/* A function or a vtable, at its address in the process. */
struct symbol {
	uint64_t address, size, name_md5;
};

typedef VEC(struct symbol) symbol_vec;

struct first_call {
	struct first_call_key {
		uint64_t time, name_md5;
	} key;
};

typedef MAP(struct first_call) first_call_set;

struct record {
	struct instr_shape shape;
	uint64_t offset; /* in the file */
	/* As pointers at first, and then as offsets in their sections. */
	uint64_t counters_at, bitmap_at;
	uint64_t counter_count, bitmap_size, function_address;
};

struct awaited_values {
	struct instr_shape shape;
	size_t function;		  /* its index, if records are kept as stored */
	struct tallied_function *tallied; /* or NULL */
};

struct dump {
	struct instr_reader *reader;
	const struct layout *layout;
	size_t pointer_size, counter_size;
	bool has_times; /* before each function's counters */
	bool has_counters_alone;
	uint64_t header[HEADER_FIELDS];

	bool has_known_names; /* the tally has them, so they are not read */
	size_t next_name;
	struct cursor counters, bitmaps;
	uint64_t bytes_claimed; /* of those two, by all records */

	symbol_vec functions, vtables;
	VEC(struct awaited_values) with_values;
	first_call_set *first_calls; /* of the whole file */
};

static void dump_deinit(struct dump *dump)
{
	vec_deinit(&dump->functions);
	vec_deinit(&dump->vtables);
	vec_deinit(&dump->with_values);
}

static struct error *unsupported(struct error *error)
{
	return error_fix(error, "index it first, with `llvm-profdata merge` of the same release "
				"as the compiler");
}

static struct error *expect_counters_alone(struct dump *dump, const char *source)
{
	dump->has_counters_alone = true;
	if (dump->reader->correlation)
		return NULL;
	return error_fix(error_new(FINDING_NEEDS_CORRELATION,
				   "the profile has counters alone: it was built for correlation "
				   "with %s",
				   source),
			 "index it first, with `pgokit merge --correlate BINARY`");
}

static struct error *read_version(struct dump *dump)
{
	struct instr_profile *profile = dump->reader->profile;
	uint64_t offset = instr_offset(dump->reader);
	struct cursor in;
	TRY(instr_take(dump->reader, 16, "the header", &in));
	uint64_t magic = cursor_u64(&in), word = cursor_u64(&in);
	if (magic == __builtin_bswap64(RAW_MAGIC_64) || magic == __builtin_bswap64(RAW_MAGIC_32))
		return unsupported(error_new(FINDING_UNSUPPORTED, "the raw profile is big-endian"));
	if (magic != RAW_MAGIC_64 && magic != RAW_MAGIC_32)
		return error_damaged(offset, "what follows a profile lacks the magic number");
	dump->pointer_size = magic == RAW_MAGIC_64 ? 8 : 4;

	uint32_t version = (uint32_t)word;
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (layouts[i].version == version)
			dump->layout = &layouts[i];
	if (!dump->layout)
		return unsupported(error_new(FINDING_UNSUPPORTED,
					     "offset 0x%" PRIx64 ": raw version %" PRIu32
					     " is not among %" PRIu32 " to %" PRIu32,
					     offset + 8, version, layouts[0].version,
					     layouts[ARRAY_SIZE(layouts) - 1].version));

	uint64_t flags = (word - version) & ~INSTR_MEMPROF;
	TRY(instr_check_flags(flags));
	if (flags & INSTR_CORRELATED)
		TRY(expect_counters_alone(dump, "debug information"));
	flags &= ~INSTR_CORRELATED;
	dump->counter_size = flags & INSTR_BYTE_COVERAGE ? 1 : 8;
	dump->has_times = flags & INSTR_TEMPORAL;
	profile->raw_version = MAX(profile->raw_version, version);
	if (profile->functions.count == 0 && !profile->is_tallied)
		profile->flags = flags;
	TRY(error_at(instr_check_alike(profile->flags, flags),
		     "offset 0x%" PRIx64 ": the file holds two profiles", offset));
	profile->flags |= flags;
	return NULL;
}

static struct error *read_header(struct dump *dump)
{
	TRY(read_version(dump));
	struct cursor in = {0};
	for (const enum header_field *field = dump->layout->header; *field; field++) {
		TRY(instr_take(dump->reader, 8, "the header", &in));
		dump->header[*field] = cursor_u64(&in);
	}
	/* The size of a record depends on it. */
	if (dump->header[LAST_VALUE_KIND] != dump->layout->value_kinds - 1)
		return error_damaged(cursor_offset(&in) - 8,
				     "the last value kind is %" PRIu64 ", not %" PRIu32,
				     dump->header[LAST_VALUE_KIND], dump->layout->value_kinds - 1);
	if (dump->header[UNIFORM_COUNTER_COUNT] > 0)
		return error_fix(
			error_new(FINDING_UNSUPPORTED, "the profile has a GPU's uniform counters"),
			"merge it with llvm-profdata");
	if (dump->header[RECORD_COUNT] == 0 && dump->header[COUNTER_COUNT] > 0)
		return expect_counters_alone(dump, "its binary");
	return NULL;
}

static size_t record_size(const struct dump *dump)
{
	size_t size = 16 + 3 * dump->pointer_size + 4 + (dump->layout->value_kinds + 1) / 2 * 4UL;
	if (dump->layout->bitmaps)
		size += dump->pointer_size + 4;
	if (dump->layout->version >= RAW_UNIFORM_COUNTERS)
		size += dump->pointer_size;
	return size + padding_after(size);
}

static size_t vtable_size(const struct dump *dump)
{
	return 8 + 2 * dump->pointer_size;
}

static ALWAYS_INLINE struct error *locate(struct dump *dump, uint64_t record_offset,
					  const struct cursor *section, uint64_t start,
					  uint64_t size, const char *what, const uint8_t **bytes)
{
	start = dump->pointer_size == 4 ? (uint32_t)start : start;
	if (!fits(start, size, cursor_left(section)))
		return error_damaged(record_offset, "a function's %s lie outside their section",
				     what);
	*bytes = section->at + start;
	dump->bytes_claimed += size;
	if (dump->bytes_claimed / MAX_COUNTER_SHARING >
	    cursor_left(&dump->counters) + cursor_left(&dump->bitmaps))
		return error_damaged(record_offset, "functions share their %s over %d times", what,
				     MAX_COUNTER_SHARING);
	return NULL;
}

/* NULL if the file has no such name. */
static const char *name_of(const struct dump *dump, uint64_t md5)
{
	return dump->has_known_names ? instr_tally_name_of(dump->reader->adder.tally, md5)
				     : instr_name_of(dump->reader->profile, md5);
}

static struct error *check_counts(const struct dump *dump, const uint8_t *stored, uint64_t name_md5)
{
	uint64_t offset = cursor_offset(&dump->counters) + (uint64_t)(stored - dump->counters.at);
	const number_vec *counters = &dump->reader->counters;
	for (size_t i = 0; i < counters->count; i++)
		if (counters->items[i] > MAX_POSSIBLE_COUNT)
			return impossible_count(offset + i * sizeof(uint64_t),
						name_of(dump, name_md5) ?: "a function",
						counters->items[i]);
	return NULL;
}

/* A byte of coverage starts as 0xff, and is cleared when its code runs. */
static struct error *read_coverage(struct instr_reader *reader, const uint8_t *stored, size_t count,
				   uint64_t *bits)
{
	TRY(instr_start_record(reader, stored, 0, bits));
	TRY_ALLOC(vec_reset(&reader->counters, count));
	for (size_t i = 0; i < count; i++)
		*bits |= reader->counters.items[i] = stored[i] == 0;
	return NULL;
}

static struct error *note_first_call(struct dump *dump, uint64_t time, uint64_t name_md5)
{
	struct first_call_key call = {time, name_md5};
	TRY_ALLOC(time == 0 || time == UINT64_MAX || map_insert(dump->first_calls, &call));
	return NULL;
}

/* Starts the reader's record, and gives the bits that are set in any counter. */
static ALWAYS_INLINE struct error *read_counters(struct dump *dump, const struct record *record,
						 uint64_t *bits)
{
	uint64_t size = saturating_multiply(record->counter_count, dump->counter_size);
	size_t time_size = dump->has_times ? sizeof(uint64_t) : 0;
	const uint8_t *stored = NULL;
	TRY(locate(dump, record->offset, &dump->counters, record->counters_at, size, "counters",
		   &stored));
	if (size <= time_size)
		return error_damaged(cursor_offset(&dump->counters) +
					     (uint64_t)(stored - dump->counters.at) + size,
				     "a function has no counters");
	if (dump->has_times)
		TRY(note_first_call(dump, load_number(stored, sizeof(uint64_t)),
				    record->shape.name_md5));
	stored += time_size;
	size -= time_size;
	if (dump->counter_size == 1)
		return read_coverage(dump->reader, stored, size, bits);
	TRY(instr_start_record(dump->reader, stored, size / sizeof(uint64_t), bits));
	return LIKELY(*bits <= MAX_POSSIBLE_COUNT)
		       ? NULL
		       : check_counts(dump, stored, record->shape.name_md5);
}

static ALWAYS_INLINE uint64_t next_field(const uint8_t **at, size_t size)
{
	*at += size;
	return load_number(*at - size, size);
}

static ALWAYS_INLINE void parse_fields(const struct layout *layout, const uint8_t *at,
				       size_t pointer_size, struct record *record)
{
	record->shape.name_md5 = next_field(&at, 8);
	record->shape.hash = next_field(&at, 8);
	record->counters_at = next_field(&at, pointer_size);
	at += layout->version >= RAW_UNIFORM_COUNTERS ? pointer_size : 0;
	record->bitmap_at = layout->bitmaps ? next_field(&at, pointer_size) : 0;
	record->function_address = next_field(&at, pointer_size);
	at += pointer_size; /* the runtime's list of values */
	record->counter_count = next_field(&at, 4);
	uint32_t *sites = record->shape.site_counts;
	sites[CALL_TARGET] = (uint32_t)next_field(&at, 2);
	sites[MEMOP_SIZE] = (uint32_t)next_field(&at, 2);
	/* Two bytes of padding follow it. */
	sites[VTABLE_TARGET] =
		layout->value_kinds > VTABLE_TARGET ? (uint16_t)next_field(&at, 4) : 0;
	record->bitmap_size = layout->bitmaps ? next_field(&at, 4) : 0;
}

/* `at` has a whole record. With a constant size, each field is a single load. */
static ALWAYS_INLINE void parse_record(const struct dump *dump, const uint8_t *at,
				       struct record *record)
{
	if (dump->pointer_size == 8)
		parse_fields(dump->layout, at, 8, record);
	else
		parse_fields(dump->layout, at, 4, record);
}

static struct error *nameless(const struct record *record)
{
	return error_damaged(record->offset, "a function's name is not among the names");
}

static ALWAYS_INLINE struct error *
add_under_known_name(struct dump *dump, const struct record *record, bool has_counts)
{
	struct instr_reader *reader = dump->reader;
	if (!instr_tally_find(&reader->adder, &record->shape)) {
		const char *name = name_of(dump, record->shape.name_md5);
		if (!name)
			return nameless(record);
		TRY(instr_tally_insert(&reader->adder, &record->shape, name));
	}
	return instr_add_to_last(reader, has_counts);
}

static struct error *add_record(struct dump *dump, struct record *record)
{
	struct instr_reader *reader = dump->reader;
	struct instr_shape *shape = &record->shape;
	struct instr_name *name = NULL;
	if (!dump->has_known_names) {
		name = instr_find_name(reader->profile, shape->name_md5, &dump->next_name);
		if (!name)
			return nameless(record);
	}
	uint64_t bits = 0;
	TRY(read_counters(dump, record, &bits));
	if (record->bitmap_size > 0) {
		const uint8_t *bytes = NULL;
		TRY(locate(dump, record->offset, &dump->bitmaps, record->bitmap_at,
			   record->bitmap_size, "bitmap bytes", &bytes));
		TRY_ALLOC(vec_append(&reader->bitmap, bytes, record->bitmap_size));
		reader->profile->bitmaps = dump->layout->bitmaps;
	}
	TRY(instr_end_record(reader, shape));
	TRY(name ? instr_add_record(reader, name, shape)
		 : add_under_known_name(dump, record, bits != 0));

	if (record->function_address)
		TRY_ALLOC(vec_push(&dump->functions,
				   (struct symbol){record->function_address, 1, shape->name_md5}));
	if (instr_site_count(shape) > 0)
		TRY_ALLOC(vec_push(&dump->with_values,
				   (struct awaited_values){*shape,
							   reader->profile->functions.count - 1,
							   reader->adder.last}));
	return NULL;
}

/* A record points to its bytes relative to itself; a delta leads from the first to their section.
 */
static struct error *read_records(struct dump *dump, struct cursor in)
{
	struct record record = {0};
	for (size_t past_first = 0, size = record_size(dump); past_first < cursor_left(&in);
	     past_first += size) {
		parse_record(dump, in.at + past_first, &record);
		record.offset = cursor_offset(&in) + past_first;
		record.counters_at += past_first - dump->header[COUNTERS_DELTA];
		record.bitmap_at += past_first - dump->header[BITMAPS_DELTA];
		TRY(add_record(dump, &record));
	}
	return NULL;
}

/* Another build's records would give each function some other function's counts. */
static struct error *check_same_build(const struct dump *dump, struct cursor ids)
{
	const struct instr_correlation *binary = dump->reader->correlation;
	uint64_t size = cursor_u64(&ids);
	const uint8_t *bytes = cursor_skip(&ids, size);
	struct build_id id = bytes ? build_id_from(bytes, size) : (struct build_id){0};
	const char *difference = NULL;
	if (id.size && binary->build_id.size && !build_id_matches(&id, &binary->build_id))
		difference = "build id";
	else if (binary->counters.size != cursor_left(&dump->counters))
		difference = "number of counters";
	if (!difference)
		return NULL;
	return error_fix(error_new(FINDING_BUILD_ID_MISMATCH, "the profile has another %s than %s",
				   difference, binary->path),
			 "correlate with the very binary that ran; give each library a raw profile "
			 "of its own, with %%m in LLVM_PROFILE_FILE");
}

struct counters_start {
	uint64_t key;
};

typedef MAP(struct counters_start) counters_starts;

/* Each unit describes its copy of an inline function, but the linker keeps one. */
static struct error *add_correlated(struct dump *dump, struct record record, counters_starts *seen)
{
	const struct instr_correlation *binary = dump->reader->correlation;
	record.offset = cursor_offset(&dump->counters);
	record.counters_at -= binary->counters.address;
	record.bitmap_at -= binary->bitmaps.address;
	/* The runtime writes no values in this mode. */
	memset(record.shape.site_counts, 0, sizeof(record.shape.site_counts));
	if (record.counters_at >= binary->counters.size || map_find(seen, &record.counters_at))
		return NULL;
	TRY_ALLOC(map_insert(seen, &record.counters_at));
	return add_record(dump, &record);
}

static struct error *correlate(struct dump *dump, struct cursor ids)
{
	const struct instr_correlation *binary = dump->reader->correlation;
	SCOPED(map_deinit) counters_starts seen = {0};
	TRY(check_same_build(dump, ids));
	struct cursor names = cursor_over(binary->names.items, binary->names.count, 0);
	struct cursor records = cursor_over(binary->records.items, binary->records.count, 0);
	if (!dump->has_known_names)
		TRY(error_at(instr_read_names(dump->reader, names, false), "__llvm_covnames of %s",
			     binary->path));
	if (binary->records.count % record_size(dump) != 0)
		return error_new(FINDING_DAMAGED, "__llvm_covdata of %s ends within a record",
				 binary->path);
	for (; records.at < records.end; records.at += record_size(dump)) {
		struct record record = {0};
		parse_record(dump, records.at, &record);
		TRY(add_correlated(dump, record, &seen));
	}
	vec_each(function, &binary->functions) {
		TRY_ALLOC(dump->has_known_names ||
			  instr_add_name(dump->reader->profile, function->name_md5, function->name,
					 strlen(function->name)));
		struct record record = {
			.shape = {.name_md5 = function->name_md5, .hash = function->hash},
			.counters_at = function->counters_address,
			.counter_count = function->counter_count};
		TRY(add_correlated(dump, record, &seen));
	}
	if (binary->functions.count == 0 || cursor_left(&dump->bitmaps) == 0)
		return NULL;
	return warn(dump->reader->warnings,
		    error_fix(error_new(FINDING_BITMAPS_LEFT_OUT,
					"the MC/DC bitmaps are left out: debug information does "
					"not describe them"),
			      "build with -profile-correlate=binary"));
}

static struct error *read_vtable(struct dump *dump, struct cursor in)
{
	struct symbol vtable = {.name_md5 = cursor_u64(&in)};
	vtable.address = cursor_number(&in, dump->pointer_size);
	vtable.size = cursor_u32(&in);
	if (vtable.address)
		TRY_ALLOC(vec_push(&dump->vtables, vtable));
	return NULL;
}

/* The names in a dump, and which of them its records ask for. */
struct fingerprint {
	XXH128_hash_t names, vtable_names;
	uint64_t records, version;
};

static struct fingerprint fingerprint_of(const struct dump *dump, struct cursor records,
					 struct cursor names, struct cursor vtable_names)
{
	struct fingerprint print = {XXH3_128bits(names.at, cursor_left(&names)),
				    XXH3_128bits(vtable_names.at, cursor_left(&vtable_names)),
				    dump->has_counters_alone, dump->layout->version};
	for (size_t size = record_size(dump); records.at < records.end; records.at += size)
		print.records += hash_mix(0, load_number(records.at, 8));
	return print;
}

static struct error *read_functions(struct dump *dump, struct cursor ids, struct cursor records,
				    struct cursor names, struct cursor vtable_names)
{
	struct instr_reader *reader = dump->reader;
	struct instr_tally *tally = reader->adder.tally;
	struct fingerprint print = {0};
	if (tally) {
		print = fingerprint_of(dump, records, names, vtable_names);
		dump->has_known_names =
			string_pool_find(&tally->fingerprints, (const char *)&print, sizeof(print));
	}
	size_t known = reader->profile->names.count;
	reader->profile->is_tallied |= dump->has_known_names && cursor_left(&names) > 0;
	if (!dump->has_known_names) {
		TRY(instr_read_names(reader, names, false));
		TRY(instr_read_names(reader, vtable_names, true));
	}
	TRY(read_records(dump, records));
	if (dump->has_counters_alone)
		TRY(correlate(dump, ids));
	if (!tally || dump->has_known_names)
		return NULL;
	TRY(instr_tally_add_names(tally, reader->profile, known));
	TRY_ALLOC(intern_bytes(&tally->fingerprints, (const char *)&print, sizeof(print)));
	return NULL;
}

static struct error *read_sections(struct dump *dump)
{
	const uint64_t *header = dump->header;
	struct cursor ids, records, names, vtables, vtable_names;
	const struct section {
		const char *name;
		struct cursor *bytes;
		uint64_t size, padding;
	} sections[] = {
		{"the section of binary ids", &ids, header[BINARY_IDS_SIZE], 0},
		{"the section of functions", &records,
		 saturating_multiply(header[RECORD_COUNT], record_size(dump)),
		 header[PADDING_BEFORE_COUNTERS]},
		{"the section of counters", &dump->counters,
		 saturating_multiply(header[COUNTER_COUNT], dump->counter_size),
		 header[PADDING_AFTER_COUNTERS]},
		{"the section of bitmaps", &dump->bitmaps, header[BITMAPS_SIZE],
		 saturating_add(header[PADDING_AFTER_BITMAPS],
				header[PADDING_AFTER_UNIFORM_COUNTERS])},
		{"the section of names", &names, header[NAMES_SIZE],
		 padding_after(header[NAMES_SIZE])},
		{"the section of vtables", &vtables,
		 saturating_multiply(header[VTABLE_COUNT], vtable_size(dump)), 0},
		{"the section of vtable names", &vtable_names, header[VTABLE_NAMES_SIZE],
		 padding_after(header[VTABLE_NAMES_SIZE])},
	};
	uint64_t size = 0;
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		add_to(&size, saturating_add(sections[i].size, sections[i].padding));
	struct cursor in;
	TRY(instr_check_size(dump->reader, size, "the raw profile"));
	TRY(instr_peek(dump->reader, size, &in));
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		*sections[i].bytes = cursor_take(&in, sections[i].size);
		cursor_skip(&in, sections[i].padding);
		TRY(cursor_error(&in, sections[i].name));
	}
	dump->reader->unread -= size;

	TRY(instr_read_binary_ids(dump->reader, ids));
	TRY(read_functions(dump, ids, records, names, vtable_names));
	while (cursor_left(&vtables) > 0)
		TRY(read_vtable(dump, cursor_take(&vtables, vtable_size(dump))));
	return NULL;
}

/* Of functions that the linker folded, LLVM takes the least MD5. The last of them gets it. */
static struct error *order_symbols(symbol_vec *symbols)
{
	TRY_ALLOC(vec_sort_by(symbols, address));
	vec_each(symbol, symbols)
		if (symbol != symbols->items && symbol[-1].address == symbol->address)
			symbol->name_md5 = MIN(symbol->name_md5, symbol[-1].name_md5);
	return NULL;
}

/* 0 if no symbol is there. */
static uint64_t name_at(const symbol_vec *symbols, uint64_t address)
{
	size_t end = vec_upper_bound(symbols, address, address);
	const struct symbol *last = end > 0 ? &symbols->items[end - 1] : NULL;
	return last && address - last->address < last->size ? last->name_md5 : 0;
}

static struct error *read_values(struct dump *dump, const struct awaited_values *awaited)
{
	const struct instr_shape *shape = &awaited->shape;
	struct instr_reader *reader = dump->reader;
	uint64_t offset = instr_offset(reader);
	struct cursor in;
	TRY(instr_peek(reader, 4, &in));
	uint32_t size = cursor_u32(&in), site_counts[VALUE_KINDS];
	if (in.failed && awaited == dump->with_values.items)
		return error_fix(
			error_damaged(offset, "the file ends before its value profiles"),
			"copy the file again; or, since continuous mode (%%c) writes none, "
			"build for it with -mllvm -disable-vp");
	TRY(instr_take(reader, MAX(size, 8), "a value profile", &in));
	TRY(instr_read_values(reader, &in, site_counts));
	if (memcmp(site_counts, shape->site_counts, sizeof(site_counts)) != 0)
		return error_damaged(offset, "a value profile has other sites than its function");

	vec_each(value, &reader->values) {
		if (value->count > MAX_POSSIBLE_COUNT)
			return impossible_count(offset, "a value profile", value->count);
		enum instr_value_kind kind = instr_kind_of_site(shape, value->site);
		if (kind != MEMOP_SIZE)
			value->value =
				name_at(kind == CALL_TARGET ? &dump->functions : &dump->vtables,
					value->value);
	}
	if (reader->as_stored) {
		vec_each(value, &reader->values)
			TRY_ALLOC(vec_push(
				&reader->profile->functions.items[awaited->function].values,
				*value));
		return NULL;
	}
	instr_order_values(&reader->values);
	if (awaited->tallied)
		return instr_tally_add_values(&reader->adder, awaited->tallied, &reader->values);
	return instr_add_values(map_find(&reader->profile->functions, shape), &reader->values,
				&reader->merging);
}

static struct error *read_dump(struct instr_reader *reader, first_call_set *first_calls)
{
	SCOPED(dump_deinit) struct dump dump = {.reader = reader, .first_calls = first_calls};
	TRY(read_header(&dump));
	TRY(read_sections(&dump));
	if (dump.with_values.count > 0) {
		TRY(order_symbols(&dump.functions));
		TRY(order_symbols(&dump.vtables));
	}
	vec_each(awaited, &dump.with_values)
		TRY(read_values(&dump, awaited));
	return NULL;
}

/* Passes over the zeros that may follow a dump. */
static struct error *find_next_dump(struct instr_reader *reader, bool *found)
{
	for (;; reader->unread--) {
		struct cursor in;
		TRY(instr_peek(reader, 1, &in));
		*found = cursor_u8(&in) != 0;
		if (*found || in.failed)
			return NULL;
	}
}

static struct error *add_trace(struct instr_profile *profile, first_call_set *first_calls)
{
	SCOPED(vec_deinit) number_vec names = {0};
	TRY_ALLOC(vec_sort_by(first_calls, key.name_md5) && vec_sort_by(first_calls, key.time));
	vec_each(call, first_calls)
		TRY_ALLOC(vec_push(&names, call->key.name_md5));
	profile->traces_seen = names.count > 0;
	return instr_add_trace(profile, 1, names.items, names.count);
}

struct error *instr_read_raw(struct instr_reader *reader)
{
	SCOPED(map_deinit) first_call_set first_calls = {0};
	reader->profile->storage = STORED_RAW;
	for (bool has_more = true; has_more;) {
		TRY(read_dump(reader, &first_calls));
		TRY(find_next_dump(reader, &has_more));
	}
	return add_trace(reader->profile, &first_calls);
}
