/*
 * What the runtime writes: one dump after another, each with three lists. They are the loaded code,
 * the use of the heap for each stack, and the stacks' addresses.
 */
#include "profile/memprof/read.h"
#include "profile/reading.h"

enum { OLDEST_VERSION = 3, HAS_HISTOGRAMS = 4, HAS_SHORT_HISTOGRAMS = 5, NEWEST_VERSION = 5 };
enum { HEADER_SIZE = 6 * sizeof(uint64_t), BUILD_ID_ROOM = 32 };

struct segment {
	uint64_t start, end, bias, binary;
};

struct stack_use {
	uint64_t key; /* the runtime's number for the stack */
	struct heap_use use;
	bool has_stack;
};

struct dump {
	struct stream *stream;
	struct memprof *profile;
	byte_vec part; /* of the file, which is being read */
	uint64_t version;
	VEC(struct segment) segments; /* in order of address */
	MAP(struct stack_use) uses;
};

static void dump_deinit(struct dump *dump)
{
	vec_deinit(&dump->part);
	vec_deinit(&dump->segments);
	map_deinit(&dump->uses);
}

/* `in` is valid until the next call. */
static struct error *read_part(struct dump *dump, uint64_t start, uint64_t end, struct cursor *in)
{
	dump->part.count = 0;
	TRY(start > dump->stream->offset ? stream_seek(dump->stream, start) : NULL);
	TRY(hold_content(dump->stream, end - start, &dump->part));
	*in = cursor_over(dump->part.items, dump->part.count, start);
	if (dump->part.count == end - start)
		return NULL;
	TRY(check_is_whole(dump->stream));
	return error_damaged(start, "the profile is cut short");
}

static struct error *read_segments(struct dump *dump, struct cursor in)
{
	for (uint64_t left = cursor_u64(&in); left > 0; left--) {
		struct segment segment = {.start = cursor_u64(&in)};
		segment.end = cursor_u64(&in);
		segment.bias = cursor_u64(&in);
		uint64_t size = cursor_u64(&in);
		const uint8_t *bytes = cursor_skip(&in, BUILD_ID_ROOM);
		if (!bytes)
			break;
		struct build_id id = build_id_from(bytes, MIN(size, BUILD_ID_ROOM));
		segment.binary = hash_bytes(&id, sizeof(id));
		struct raw_binary *binary = map_insert(&dump->profile->binaries, &segment.binary);
		TRY_ALLOC(binary && vec_push(&dump->segments, segment));
		binary->id = id;
		binary->dumps += binary->latest_dump != dump->profile->dumps;
		binary->latest_dump = dump->profile->dumps;
	}
	TRY_ALLOC(vec_sort_by(&dump->segments, end));
	return cursor_error(&in, "the list of segments");
}

/* It is not held whole: histograms, which are passed over, are as large as the heap was. */
static struct error *read_uses(struct dump *dump, uint64_t offset, uint64_t end)
{
	const char *const what = "the list of allocations";
	size_t fields = dump->version >= HAS_HISTOGRAMS ? HEAP_FIELDS_END : HEAP_HISTOGRAM_SIZE;
	size_t size = sizeof(uint64_t), bucket_size = dump->version >= HAS_SHORT_HISTOGRAMS ? 2 : 8;
	for (size_t field = HEAP_COUNT; field < fields; field++)
		size += heap_fields[field].size;
	struct cursor in;
	TRY(read_part(dump, offset, MIN(offset + sizeof(uint64_t), end), &in));
	uint64_t left = cursor_u64(&in);
	TRY(cursor_error(&in, what));
	for (offset += sizeof(uint64_t); left > 0; left--) {
		TRY(read_part(dump, offset, MIN(offset + size, end), &in));
		uint64_t stack = cursor_u64(&in), buckets = 0;
		struct heap_use use = {0};
		for (size_t field = HEAP_COUNT; field < fields; field++) {
			uint64_t value = read_heap_field(&in, field);
			heap_use_set(&use, field, value);
			buckets = field == HEAP_HISTOGRAM_SIZE ? value : buckets;
		}
		if (!fits(offset + size, buckets * bucket_size, end))
			cursor_fail(&in);
		TRY(cursor_error(&in, what));
		if (map_find(&dump->uses, &stack))
			return error_damaged(offset, "a stack's allocations are listed twice");
		struct stack_use *entry = map_insert(&dump->uses, &stack);
		TRY_ALLOC(entry);
		entry->use = use;
		offset += size + buckets * bucket_size;
	}
	return NULL;
}

static struct frame_key frame_of(const struct dump *dump, uint64_t address)
{
	size_t at = vec_lower_bound(&dump->segments, end, address);
	struct frame_key key = {.kind = FRAME_ADDRESS};
	if (at < dump->segments.count && address >= dump->segments.items[at].start) {
		key.place.function = dump->segments.items[at].binary;
		key.place.address = address - dump->segments.items[at].bias;
	}
	return key;
}

static struct error *read_stacks(struct dump *dump, struct cursor in)
{
	uint64_t start = cursor_offset(&in);
	size_t found = 0;
	for (uint64_t left = cursor_u64(&in); left > 0 && !in.failed; left--) {
		uint64_t number = cursor_u64(&in);
		struct cursor addresses =
			cursor_take(&in, saturating_multiply(cursor_u64(&in), sizeof(uint64_t)));
		struct stack_use *entry = map_find(&dump->uses, &number);
		if (in.failed || !entry || entry->has_stack)
			continue;
		entry->has_stack = true;
		found++;

		struct frame_list list;
		list.count = 0;
		while (cursor_left(&addresses) > 0)
			TRY(memprof_push_frame(dump->profile, &list,
					       frame_of(dump, cursor_u64(&addresses))));
		if (list.count > 0)
			TRY(memprof_add_context(dump->profile, &list, entry->use,
						ALLOCATOR_UNKNOWN));
	}
	TRY(cursor_error(&in, "the list of stacks"));
	return found == dump->uses.count ? NULL
					 : error_damaged(start, "%zu allocations have no stack",
							 dump->uses.count - found);
}

static struct error *read_dump(struct stream *stream, struct cursor header, struct memprof *profile)
{
	uint64_t start = cursor_offset(&header), magic = cursor_u64(&header);
	SCOPED(dump_deinit) struct dump dump = {stream, profile, .version = cursor_u64(&header)};
	uint64_t size = cursor_u64(&header), segments = cursor_u64(&header),
		 uses = cursor_u64(&header);
	uint64_t stacks = cursor_u64(&header);
	TRY(cursor_error(&header, "a header"));
	if (magic != MEMPROF_RAW_MAGIC || size < cursor_offset(&header) - start)
		return error_damaged(start, "no MemProf header starts here");
	if (dump.version < OLDEST_VERSION || dump.version > NEWEST_VERSION)
		return error_fix(error_new(FINDING_UNSUPPORTED,
					   "offset 0x%" PRIx64 ": raw MemProf version %" PRIu64
					   " is not among %d to %d",
					   start + sizeof(magic), dump.version, OLDEST_VERSION,
					   NEWEST_VERSION),
				 "profile with clang 17 to 23, or index it with the llvm-profdata "
				 "of its own release");
	profile->version = (uint32_t)dump.version;
	profile->dumps++;

	if (size > MEMPROF_MAX_FILE_SIZE)
		return content_too_large(MEMPROF_MAX_FILE_SIZE, MEMPROF_SIZE_REMEDY);
	if (segments < HEADER_SIZE || uses < segments || stacks < uses || size < stacks)
		return error_damaged(start, "the header's lists are out of order");
	struct cursor in;
	TRY(read_part(&dump, start + segments, start + uses, &in));
	TRY(read_segments(&dump, in));
	TRY(read_uses(&dump, start + uses, start + stacks));
	/* A profile is known to hold addresses by its having binaries. */
	if (dump.segments.count == 0 && dump.uses.count > 0)
		return error_damaged(start + segments, "the list of segments is empty");
	TRY(read_part(&dump, start + stacks, start + size, &in));
	return read_stacks(&dump, in);
}

struct error *memprof_read_raw(struct stream *in, struct memprof *profile)
{
	profile->storage = MEMPROF_RAW;
	for (;;) {
		uint8_t header[HEADER_SIZE];
		uint64_t start = in->offset;
		size_t got;
		TRY(stream_read(in, header, sizeof(header), &got));
		TRY(got < sizeof(header) ? check_is_whole(in) : NULL);
		if (got == 0)
			return NULL;
		TRY(read_dump(in, cursor_over(header, got, start), profile));
	}
}
