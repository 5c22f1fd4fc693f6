/* Indexed profiles: a header, summaries, a hash table of records by name, and further sections. */
#include "profile/llvm_instr/read.h"
#include "profile/llvm_names.h"
#include "profile/memprof/read.h"
#include "profile/reading.h"

enum { BUCKET_HEADER_SIZE = 2, ENTRY_HEADER_SIZE = 24 };

struct section {
	uint64_t offset;
	struct error *(*read)(struct instr_reader *reader);
};

typedef VEC(struct section) section_vec;

/* Of an entry, in the reader's buffer. */
struct stored_name {
	uint64_t offset, md5;
	const char *text;
	size_t length;
	struct instr_name *checked; /* or NULL */
};

static struct error *read_number(struct instr_reader *reader, const char *what, uint64_t *number)
{
	struct cursor in;
	TRY(instr_take(reader, 8, what, &in));
	*number = cursor_u64(&in);
	return NULL;
}

static struct error *skip(struct instr_reader *reader, uint64_t size, const char *what)
{
	for (uint64_t step; size > 0; size -= step) {
		struct cursor in;
		step = MIN(size, 64 * KIB);
		TRY(instr_take(reader, step, what, &in));
	}
	return NULL;
}

static struct error *skip_to(struct instr_reader *reader, uint64_t offset, const char *what)
{
	if (offset < instr_offset(reader))
		return error_damaged(offset, "%s overlaps what comes before it", what);
	return skip(reader, offset - instr_offset(reader), what);
}

/* It is computed again from the counters. */
static struct error *skip_summary(struct instr_reader *reader)
{
	uint64_t fields, cutoffs;
	TRY(read_number(reader, "the summary", &fields));
	TRY(read_number(reader, "the summary", &cutoffs));
	TRY(skip(reader, saturating_multiply(fields, 8), "the summary"));
	return skip(reader, saturating_multiply(cutoffs, 24), "the summary");
}

static struct error *read_bitmap(struct instr_reader *reader, struct cursor *in)
{
	struct instr_profile *profile = reader->profile;
	size_t width = profile->indexed_version >= INDEXED_UNIFORMITY ? 1 : 8;
	uint64_t size = saturating_multiply(cursor_u64(in), width);
	struct cursor bytes = cursor_take(in, size);
	cursor_skip(in, padding_after(size));
	while (cursor_left(&bytes) > 0) {
		TRY_ALLOC(vec_push(&reader->bitmap, (uint8_t)cursor_number(&bytes, width)));
		profile->bitmaps = profile->indexed_version == INDEXED_BITMAPS ? BITMAPS_OF_LLVM_18
									       : BITMAPS_OF_LLVM_19;
	}
	return cursor_error(in, "a function's bitmap");
}

/* Only a GPU's code has any. They steer its compiler, and pgokit could not write them again. */
static struct error *check_no_uniformity(struct cursor *in, const struct stored_name *name)
{
	uint64_t offset = cursor_offset(in), size = cursor_u64(in);
	cursor_skip(in, size);
	TRY(cursor_error(in, "a function's uniformity bits"));
	if (size == 0)
		return NULL;
	return error_fix(error_new(FINDING_UNSUPPORTED,
				   "offset 0x%" PRIx64 ": %.*s has a GPU's uniformity bits", offset,
				   (int)name->length, name->text),
			 "merge it with llvm-profdata");
}

static struct error *check_name(struct instr_reader *reader, struct stored_name *name)
{
	if (name->checked)
		return NULL;
	TRY_ALLOC(name->checked =
			  instr_add_name(reader->profile, name->md5, name->text, name->length));
	if (!name->checked->text[0] || llvm_name_hash(name->checked->text) != name->md5)
		return error_damaged(name->offset, "a function's name does not match its MD5");
	return NULL;
}

static ALWAYS_INLINE struct error *add_record(struct instr_reader *reader, struct stored_name *name,
					      struct instr_shape *shape, bool has_counts)
{
	TRY(instr_end_record(reader, shape));
	/* A name that the tally has needs no copy, and no check of its MD5, which is most of the
	 * work. */
	struct tallied_function *known = reader->adder.tally && !name->checked
						 ? instr_tally_find(&reader->adder, shape)
						 : NULL;
	if (known && known->name_length == name->length &&
	    memcmp(known->sum.name, name->text, name->length) == 0)
		return instr_add_to_last(reader, has_counts);
	TRY(check_name(reader, name));
	return instr_add_record(reader, name->checked, shape);
}

/* What follows the counters. */
static struct error *read_ending(struct instr_reader *reader, struct cursor *in,
				 const struct stored_name *name, uint32_t site_counts[VALUE_KINDS])
{
	uint32_t version = reader->profile->indexed_version;
	if (version >= INDEXED_BITMAPS)
		TRY(read_bitmap(reader, in));
	if (version >= INDEXED_UNIFORMITY)
		TRY(check_no_uniformity(in, name));
	return version >= INDEXED_VALUES ? instr_read_values(reader, in, site_counts) : NULL;
}

/* In most records, that is sizes of 0 and then a value profile that holds only its own size. */
static ALWAYS_INLINE bool scan_plain_ending(struct cursor *in, uint32_t version)
{
	enum { WORD = sizeof(uint64_t) };
	size_t zeros = (size_t)(version >= INDEXED_BITMAPS) + (version >= INDEXED_UNIFORMITY);
	if (version < INDEXED_VALUES || cursor_left(in) < (zeros + 1) * WORD ||
	    load_number(in->at + zeros * WORD, WORD) != WORD)
		return false;
	if (zeros > 0 &&
	    (load_number(in->at, WORD) | load_number(in->at + (zeros - 1) * WORD, WORD)))
		return false;
	in->at += (zeros + 1) * WORD;
	return true;
}

static ALWAYS_INLINE struct error *read_record(struct instr_reader *reader, struct cursor *in,
					       struct stored_name *name)
{
	uint32_t version = reader->profile->indexed_version;
	uint64_t offset = cursor_offset(in);
	struct instr_shape shape = {.name_md5 = name->md5, .hash = cursor_u64(in)};
	uint64_t count = version >= INDEXED_SEVERAL_HASHES ? cursor_u64(in) : cursor_left(in) / 8;
	const uint8_t *counters = cursor_skip_array(in, count, 8);
	TRY(cursor_error(in, "a function's list of counters"));
	if (count == 0)
		return error_damaged(offset, "a function has no counters");

	uint64_t bits;
	TRY(instr_start_record(reader, counters, count, &bits));
	/* Apart, so that the usual record's cursor stays in registers. */
	if (!LIKELY(scan_plain_ending(in, version))) {
		struct cursor rest = *in;
		TRY(read_ending(reader, &rest, name, shape.site_counts));
		*in = rest;
	}
	return add_record(reader, name, &shape, bits != 0);
}

static struct error *read_entry(struct instr_reader *reader)
{
	uint64_t offset = instr_offset(reader);
	struct cursor in;
	TRY(instr_take(reader, ENTRY_HEADER_SIZE, "a function", &in));
	uint64_t md5 = cursor_u64(&in), name_size = cursor_u64(&in), data_size = cursor_u64(&in);
	TRY(instr_take(reader, saturating_add(name_size, data_size), "a function", &in));
	struct stored_name name = {offset, md5, (const char *)cursor_skip(&in, name_size),
				   name_size, NULL};
	do
		TRY(read_record(reader, &in, &name));
	while (cursor_left(&in) > 0);
	return NULL;
}

/* Passes over an entry that is that of `function` alone, if it has nothing to add. */
static ALWAYS_INLINE bool scan_idle_entry(struct cursor *in,
					  const struct tallied_function *function, uint32_t version)
{
	enum { WORD = sizeof(uint64_t), RECORD_HEADER_SIZE = 2 * WORD };
	const struct instr_shape *shape = &function->sum.key;
	size_t length = function->name_length, count = shape->counter_count;
	size_t size = ENTRY_HEADER_SIZE + length + RECORD_HEADER_SIZE + count * WORD;
	if (cursor_left(in) < size)
		return false;
	const uint8_t *entry = in->at, *record = entry + ENTRY_HEADER_SIZE + length;
	struct cursor rest = {.at = entry + size, .end = in->end};
	if (!scan_plain_ending(&rest, version))
		return false;
	uint64_t differences = (load_number(entry, WORD) ^ shape->name_md5) |
			       (load_number(entry + WORD, WORD) ^ length) |
			       (load_number(entry + ENTRY_HEADER_SIZE - WORD, WORD) ^
				(uint64_t)(rest.at - record)) |
			       (load_number(record, WORD) ^ shape->hash) |
			       (load_number(record + WORD, WORD) ^ count) | shape->bitmap_size |
			       instr_site_count(shape) | shape->is_marked;
	for (size_t i = 0; i < count; i++)
		differences |= load_number(record + RECORD_HEADER_SIZE + i * WORD, WORD);
	if (differences || memcmp(entry + ENTRY_HEADER_SIZE, function->sum.name, length) != 0)
		return false;
	in->at = rest.at;
	return true;
}

/*
 * Most functions do not run, and come in the order in which the tally has met them. Passes over
 * such entries, and gives how many. `*left` is what remains of the bucket.
 */
static size_t skip_idle_entries(struct instr_reader *reader, uint64_t array_offset, size_t *left)
{
	uint64_t offset = instr_offset(reader);
	struct cursor in =
		instr_unread(reader, MIN(reader->unread, array_offset - MIN(offset, array_offset)));
	const uint8_t *start = in.at;
	uint32_t version = reader->profile->indexed_version;
	struct tallied_function *last = reader->adder.last, *next;
	size_t skipped = 0, in_bucket = *left;
	for (; (next = instr_tally_follower(last)) && cursor_left(&in) >= BUCKET_HEADER_SIZE;
	     last = next, skipped++) {
		/* Without a branch, since the sizes of buckets are random. */
		size_t is_new = -(size_t)(in_bucket == 0);
		size_t size = in_bucket | (load_number(in.at, BUCKET_HEADER_SIZE) & is_new);
		struct cursor entry = {.at = in.at + (BUCKET_HEADER_SIZE & is_new), .end = in.end};
		if (size == 0 || !scan_idle_entry(&entry, next, version))
			break;
		in.at = entry.at;
		in_bucket = size - 1;
	}
	reader->adder.last = last;
	reader->unread -= (size_t)(in.at - start);
	*left = in_bucket;
	return skipped;
}

/* The buckets' contents come first, then the array that points to them, at `array_offset`. */
static struct error *read_table(struct instr_reader *reader, uint64_t array_offset)
{
	uint64_t entries = 0, buckets, stated_entries;
	for (size_t left = 0;;) {
		entries += skip_idle_entries(reader, array_offset, &left);
		if (left > 0) {
			TRY(read_entry(reader));
			left--;
			entries++;
		} else if (instr_offset(reader) + BUCKET_HEADER_SIZE + ENTRY_HEADER_SIZE <=
			   array_offset) {
			struct cursor in;
			TRY(instr_take(reader, BUCKET_HEADER_SIZE, "a bucket of functions", &in));
			left = cursor_u16(&in);
		} else {
			break;
		}
	}
	TRY(skip_to(reader, array_offset, "the hash table"));
	TRY(read_number(reader, "the hash table", &buckets));
	TRY(read_number(reader, "the hash table", &stated_entries));
	if (stated_entries != entries)
		return error_damaged(array_offset + 8,
				     "the hash table counts %" PRIu64 " names, but has %" PRIu64,
				     stated_entries, entries);
	return skip(reader, saturating_multiply(buckets, 8), "the hash table");
}

static struct error *take_sized(struct instr_reader *reader, const char *what, struct cursor *out)
{
	uint64_t size;
	TRY(read_number(reader, what, &size));
	return instr_take(reader, size, what, out);
}

static struct error *read_binary_ids(struct instr_reader *reader)
{
	struct cursor in;
	TRY(take_sized(reader, "the section of binary ids", &in));
	return instr_read_binary_ids(reader, in);
}

static struct error *read_vtable_names(struct instr_reader *reader)
{
	struct cursor in;
	TRY(take_sized(reader, "the section of vtable names", &in));
	return instr_read_names(reader, in, true);
}

static struct error *read_traces(struct instr_reader *reader)
{
	uint64_t count, weight, length;
	TRY(read_number(reader, "the section of traces", &count));
	TRY(read_number(reader, "the section of traces", &reader->profile->traces_seen));
	for (; count > 0; count--) {
		struct cursor in;
		TRY(read_number(reader, "a trace", &weight));
		TRY(read_number(reader, "a trace", &length));
		TRY(instr_take(reader, saturating_multiply(length, 8), "a trace", &in));
		TRY(instr_add_trace(reader->profile, weight, in.at, length));
	}
	return NULL;
}

struct error *instr_check_indexed_version(uint64_t word)
{
	uint32_t version = (uint32_t)word;
	if (version > 0 && version <= INDEXED_NEWEST)
		return instr_check_flags(word - version);
	return error_fix(error_new(FINDING_UNSUPPORTED,
				   "offset 0x8: indexed version %" PRIu32 " is not among 1 to %d",
				   version, INDEXED_NEWEST),
			 "use a newer pgokit, or convert it with `llvm-profdata merge --text`");
}

static struct error *read_version(struct instr_reader *reader, uint64_t *table_offset)
{
	struct instr_profile *profile = reader->profile;
	struct cursor in;
	TRY(instr_take(reader, 40, "the header", &in));
	cursor_skip(&in, 8); /* the magic number */
	uint64_t word = cursor_u64(&in);
	cursor_skip(&in, 8); /* once the largest entry count */
	uint64_t hash_type = cursor_u64(&in);
	*table_offset = cursor_u64(&in);

	profile->storage = STORED_INDEXED;
	profile->indexed_version = (uint32_t)word;
	profile->flags = (word - profile->indexed_version) & ~(INSTR_CORRELATED | INSTR_MEMPROF);
	TRY(instr_check_indexed_version(word));
	if (hash_type != 0)
		return error_damaged(24, "the hash type is %" PRIu64 ", not MD5", hash_type);
	return NULL;
}

static struct error *read_section_offsets(struct instr_reader *reader, section_vec *sections)
{
	static const struct {
		uint32_t since;
		struct error *(*read)(struct instr_reader *reader);
	} fields[] = {
		{INDEXED_MEMPROF, NULL},
		{INDEXED_BINARY_IDS, read_binary_ids},
		{INDEXED_TRACES, read_traces},
		{INDEXED_VTABLES, read_vtable_names},
	};
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (reader->profile->indexed_version < fields[i].since)
			break;
		struct section section = {.read = fields[i].read};
		TRY(read_number(reader, "the header", &section.offset));
		if (section.offset && section.read)
			TRY_ALLOC(vec_push(sections, section));
	}
	TRY_ALLOC(vec_sort_by(sections, offset));
	return NULL;
}

/* Its tables point at each other, so it needs the whole file at once. */
static struct error *read_heap_profile(struct instr_reader *reader)
{
	struct cursor file;
	TRY(instr_peek(reader, AT_INDEXED_VERSION + sizeof(uint64_t), &file));
	cursor_skip(&file, AT_INDEXED_VERSION);
	uint64_t word = cursor_u64(&file);
	if (!(word & INSTR_MEMPROF) || (uint32_t)word < INDEXED_MEMPROF ||
	    (uint32_t)word > INDEXED_NEWEST)
		return NULL;
	TRY(instr_peek(reader, MEMPROF_MAX_FILE_SIZE + 1, &file));
	if (cursor_left(&file) > MEMPROF_MAX_FILE_SIZE)
		return content_too_large(MEMPROF_MAX_FILE_SIZE, MEMPROF_SIZE_REMEDY);
	TRY_ALLOC(reader->profile->heap = calloc(1, sizeof(struct memprof)));
	return memprof_read_indexed(file, reader->profile->heap);
}

struct error *instr_read_indexed(struct instr_reader *reader)
{
	const struct instr_profile *profile = reader->profile;
	SCOPED(vec_deinit) section_vec sections = {0};
	uint64_t table_offset;
	TRY(read_heap_profile(reader));
	TRY(read_version(reader, &table_offset));
	TRY(read_section_offsets(reader, &sections));
	if (profile->indexed_version >= INDEXED_SUMMARY) {
		TRY(skip_summary(reader));
		if (profile->flags & INSTR_CONTEXTS)
			TRY(skip_summary(reader));
	}
	TRY(read_table(reader, table_offset));
	vec_each(section, &sections) {
		TRY(skip_to(reader, section->offset, "a section"));
		TRY(section->read(reader));
	}
	return NULL;
}
