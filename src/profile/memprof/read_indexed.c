/*
 * The MemProf section of an indexed profile. In every version a hash table has a record for each
 * function, with its allocations and its call sites. How those name their stacks differs:
 *
 *     0, 1   by the keys of their frames, which another hash table has
 *     2      by a key of a third table, which has the keys of the frames
 *     3, 4   by a place in an array of words, which are indexes into an array of frames
 */
#include "base/blake3.h"
#include "base/workers.h"
#include "profile/memprof/read.h"

enum { HAS_STACK_TABLE = 2, HAS_ARRAYS = 3, HAS_CALLEES = 4, NEWEST_VERSION = 4 };
/* Version 0 starts with an offset, which lies past the file's header, in place of its number. */
enum { LOWEST_OFFSET = 24 };
enum { BATCH_SIZE = 4096, LOOK_AHEAD = 8 };

struct keyed_frame {
	uint64_t key;
	uint32_t index;
};

struct keyed_stack {
	uint64_t key;
	struct cursor frames;
};

/* An allocation whose stack is in the array. */
struct entry {
	uint64_t place, owner;
	uint64_t offset; /* in the file */
	uint64_t id;
};

struct reader {
	struct memprof *profile;
	struct cursor file;
	byte_vec schema;
	size_t use_size;
	MAP(struct keyed_frame) frames;
	MAP(struct keyed_stack) stacks;
	VEC(struct entry) entries;
};

static void reader_deinit(struct reader *reader)
{
	vec_deinit(&reader->schema);
	map_deinit(&reader->frames);
	map_deinit(&reader->stacks);
	vec_deinit(&reader->entries);
}

typedef struct error *entry_reader(struct reader *reader, uint64_t key, struct cursor data);

/* The buckets' contents start at `in`, and their array at `table`. Only the table of stacks leaves
 * out the size of keys. */
static struct error *read_table(struct reader *reader, struct cursor in, uint64_t table,
				entry_reader *read, bool states_key_size)
{
	struct cursor header = cursor_from(reader->file, saturating_add(table, sizeof(uint64_t)));
	uint64_t left = cursor_u64(&header);
	TRY(cursor_error(&header, "a hash table"));
	while (left > 0) {
		uint64_t offset = cursor_offset(&in), in_bucket = cursor_u16(&in);
		if (in_bucket == 0 || in_bucket > left)
			return error_damaged(offset, "a bucket does not fit its hash table");
		for (left -= in_bucket; in_bucket > 0; in_bucket--) {
			cursor_u64(&in); /* the hash */
			cursor_skip(&in, states_key_size ? sizeof(uint64_t) : 0);
			uint64_t size = cursor_u64(&in), key = cursor_u64(&in);
			struct cursor data = cursor_take(&in, size);
			TRY(cursor_error(&in, "an entry of a hash table"));
			TRY(read(reader, key, data));
		}
	}
	return NULL;
}

static struct error *read_frame(struct memprof *profile, struct cursor *in, uint32_t *index)
{
	struct frame_key key = {.place.function = cursor_u64(in)};
	key.place.line_offset = cursor_u32(in);
	key.place.column = cursor_u32(in);
	key.kind = cursor_u8(in) ? FRAME_INLINED : FRAME_CALLED;
	TRY(cursor_error(in, "a frame"));
	return memprof_add_frame(profile, key, index);
}

static struct error *read_keyed_frame(struct reader *reader, uint64_t key, struct cursor data)
{
	struct keyed_frame *frame = map_insert(&reader->frames, &key);
	TRY_ALLOC(frame);
	return read_frame(reader->profile, &data, &frame->index);
}

static struct error *read_keyed_stack(struct reader *reader, uint64_t key, struct cursor data)
{
	struct keyed_stack *stack = map_insert(&reader->stacks, &key);
	TRY_ALLOC(stack);
	stack->frames = data;
	return NULL;
}

static bool look_up_frames(const struct reader *reader, struct cursor keys, struct frame_list *list)
{
	list->stored = (struct stack){0};
	for (list->count = 0; cursor_left(&keys) > 0; list->count++) {
		uint64_t key = cursor_u64(&keys);
		const struct keyed_frame *frame = map_find(&reader->frames, &key);
		if (!frame || list->count == MAX_STACK_DEPTH)
			return false;
		list->items[list->count] = frame->index;
	}
	return list->count > 0;
}

static bool expand_place(const struct memprof *profile, uint32_t place, struct frame_list *list)
{
	return place < profile->words.count &&
	       memprof_expand(profile, (struct stack){place + 1, profile->words.items[place]},
			      list);
}

static struct error *bad_stack(uint64_t offset)
{
	return error_damaged(offset,
			     "a stack is missing or empty, has an unknown frame, or has over %d",
			     MAX_STACK_DEPTH);
}

static struct error *read_stack(const struct reader *reader, struct cursor *in,
				struct frame_list *list)
{
	const struct memprof *profile = reader->profile;
	uint64_t offset = cursor_offset(in);
	bool is_whole;
	if (profile->version >= HAS_ARRAYS) {
		is_whole = expand_place(profile, cursor_u32(in), list);
	} else if (profile->version == HAS_STACK_TABLE) {
		uint64_t key = cursor_u64(in);
		const struct keyed_stack *stack = map_find(&reader->stacks, &key);
		is_whole = stack && look_up_frames(reader, stack->frames, list);
	} else {
		is_whole = look_up_frames(
			reader,
			cursor_take(in, saturating_multiply(cursor_u64(in), sizeof(uint64_t))),
			list);
	}
	TRY(cursor_error(in, "a function's record"));
	return is_whole ? NULL : bad_stack(offset);
}

static struct heap_use read_use(const struct reader *reader, struct cursor *in)
{
	struct heap_use use = {0};
	vec_each(field, &reader->schema)
		heap_use_set(&use, *field, read_heap_field(in, *field));
	return use;
}

static struct error *read_allocation(struct reader *reader, uint64_t owner, struct cursor *in)
{
	struct memprof *profile = reader->profile;
	if (profile->version >= HAS_ARRAYS) {
		uint64_t offset = cursor_offset(in);
		TRY_ALLOC(vec_push(&reader->entries,
				   (struct entry){cursor_u32(in), owner, offset, 0}));
		cursor_skip(in, reader->use_size);
		return cursor_error(in, "a function's record");
	}
	struct frame_list list;
	TRY(read_stack(reader, in, &list));
	return memprof_add_listed_context(profile, owner, memprof_full_id(profile, &list), &list,
					  read_use(reader, in));
}

static struct error *expand_entry(const struct reader *reader, const struct entry *entry,
				  struct frame_list *list)
{
	return expand_place(reader->profile, (uint32_t)entry->place, list)
		       ? NULL
		       : bad_stack(entry->offset);
}

static bool is_same_stack(const struct entry *entry, const struct entry *first)
{
	return entry > first && entry->place == entry[-1].place;
}

static struct error *hash_stacks(void *shared, UNUSED size_t worker, size_t batch)
{
	struct reader *reader = shared;
	SCOPED(vec_deinit) VEC(struct frame_place) places = {0};
	TRY_ALLOC(vec_reserve(&places, (size_t)BLAKE3_LANES * MAX_STACK_DEPTH));
	struct entry *first = reader->entries.items + batch * BATCH_SIZE;
	const struct entry *end =
		first + MIN(BATCH_SIZE, reader->entries.count - batch * BATCH_SIZE);
	for (struct entry *next = first, *done = first; next < end;) {
		struct blake3_job jobs[BLAKE3_LANES];
		size_t count = 0;
		for (places.count = 0;
		     next < end && (count < BLAKE3_LANES || is_same_stack(next, first)); next++) {
			struct frame_list list;
			if (is_same_stack(next, first))
				continue;
			TRY(expand_entry(reader, next, &list));
			memprof_list_places(reader->profile, &list, places.items + places.count);
			jobs[count++] = (struct blake3_job){places.items + places.count,
							    list.count * sizeof(*places.items), 0};
			places.count += list.count;
		}
		blake3_64_together(jobs, count);
		for (const struct blake3_job *job = jobs; done < next; done++)
			done->id = is_same_stack(done, first) ? done[-1].id : job++->hash;
	}
	return NULL;
}

/* In the array's order, copies meet, and neighbours share callers that are then in the cache. */
static struct error *add_entries(struct reader *reader)
{
	struct memprof *profile = reader->profile;
	size_t count = reader->entries.count;
	TRY_ALLOC(vec_sort_by(&reader->entries, place));
	TRY(workers_for(count > BATCH_SIZE ? workers_available() : 1,
			(count + BATCH_SIZE - 1) / BATCH_SIZE, hash_stacks, reader));
	struct frame_list list;
	for (size_t i = 0; i < count; i++) {
		const struct entry *entry = &reader->entries.items[i];
		if (i + LOOK_AHEAD < count) {
			__builtin_prefetch(reader->file.at + entry[LOOK_AHEAD].offset);
			map_prefetch_slot(&profile->contexts.map,
					  hash_bytes(&entry[LOOK_AHEAD].id, sizeof(entry->id)));
		}
		struct cursor in = cursor_from(reader->file, entry->offset + sizeof(uint32_t));
		if (!is_same_stack(entry, reader->entries.items))
			TRY(expand_entry(reader, entry, &list));
		TRY(memprof_add_listed_context(profile, entry->owner, entry->id, &list,
					       read_use(reader, &in)));
	}
	return NULL;
}

static struct error *read_record(struct reader *reader, uint64_t function, struct cursor in)
{
	struct memprof *profile = reader->profile;
	struct frame_list list;
	for (uint64_t left = cursor_u64(&in); left > 0; left--)
		TRY(read_allocation(reader, function, &in));
	for (uint64_t left = cursor_u64(&in); left > 0; left--) {
		uint64_t site;
		TRY(read_stack(reader, &in, &list));
		TRY(memprof_add_call_site(
			profile, &list, frame_at(profile, &list, 0)->key.place.function == function,
			&site));
		uint64_t count = profile->version >= HAS_CALLEES ? cursor_u64(&in) : 0;
		for (struct cursor callees =
			     cursor_take(&in, saturating_multiply(count, sizeof(uint64_t)));
		     cursor_left(&callees) > 0;)
			TRY(memprof_add_callee(profile, site, cursor_u64(&callees)));
	}
	return cursor_error(&in, "a function's record");
}

static struct error *read_schema(struct reader *reader, struct cursor *in)
{
	for (uint64_t left = cursor_u64(in); left > 0 && !in->failed; left--) {
		uint64_t offset = cursor_offset(in), field = cursor_u64(in);
		if (!in->failed && (field == 0 || field >= HEAP_FIELDS_END ||
				    reader->schema.count == HEAP_FIELDS_END))
			return error_damaged(offset,
					     "the schema has an unknown field, or too many");
		reader->profile->has_more_fields |= !is_kept_field(field);
		reader->use_size += heap_fields[field].size;
		TRY_ALLOC(vec_push(&reader->schema, (uint8_t)field));
	}
	return cursor_error(in, "the MemProf header");
}

static struct error *read_with_tables(struct reader *reader, struct cursor in)
{
	bool has_stacks = reader->profile->version == HAS_STACK_TABLE;
	uint64_t record_table = cursor_u64(&in), frames = cursor_u64(&in),
		 frame_table = cursor_u64(&in);
	uint64_t stacks = has_stacks ? cursor_u64(&in) : 0,
		 stack_table = has_stacks ? cursor_u64(&in) : 0;
	TRY(read_schema(reader, &in));
	TRY(read_table(reader, cursor_from(reader->file, frames), frame_table, read_keyed_frame,
		       true));
	if (has_stacks)
		TRY(read_table(reader, cursor_from(reader->file, stacks), stack_table,
			       read_keyed_stack, false));
	return read_table(reader, in, record_table, read_record, true);
}

static struct error *read_with_arrays(struct reader *reader, struct cursor in)
{
	struct memprof *profile = reader->profile;
	uint64_t words = cursor_u64(&in), records = cursor_u64(&in), record_table = cursor_u64(&in);
	if (profile->version >= HAS_CALLEES) {
		uint64_t accesses = cursor_u64(&in);
		if (accesses)
			TRY(data_accesses_read(&profile->data_accesses,
					       cursor_from(reader->file, accesses)));
		cursor_skip_array(&in, cursor_u32(&in), sizeof(uint64_t)); /* the summary */
	}
	TRY(read_schema(reader, &in));

	struct cursor frames = cursor_take(&in, words - cursor_offset(&in));
	struct cursor array = cursor_take(&in, records - words);
	TRY(cursor_error(&in, "the array of frames or of stacks"));
	while (cursor_left(&frames) >= STORED_FRAME_SIZE) {
		uint64_t offset = cursor_offset(&frames), expected = profile->frames.count;
		uint32_t index;
		TRY(read_frame(profile, &frames, &index));
		if (index != expected)
			return error_damaged(offset, "a frame is there twice");
	}
	if (cursor_left(&array) / sizeof(uint32_t) > INT32_MAX)
		return error_damaged(words,
				     "the array of stacks is larger than the limit of 8 GiB");
	TRY_ALLOC(vec_append(&profile->words, array.at, cursor_left(&array) / sizeof(uint32_t)));
	TRY(read_table(reader, in, record_table, read_record, true));
	return add_entries(reader);
}

struct error *memprof_read_indexed(struct cursor file, struct memprof *profile)
{
	struct cursor header = cursor_from(file, AT_MEMPROF_SECTION);
	uint64_t offset = cursor_u64(&header);
	struct cursor in = cursor_from(file, offset), after_version = in;
	uint64_t version = cursor_u64(&after_version);
	TRY(cursor_error(header.failed ? &header : &after_version, "the MemProf section"));
	if (version < LOWEST_OFFSET && (version == 0 || version > NEWEST_VERSION))
		return error_fix(error_new(FINDING_UNSUPPORTED,
					   "offset 0x%" PRIx64 ": MemProf version %" PRIu64
					   " is not among 0 to %d",
					   offset, version, NEWEST_VERSION),
				 "use a newer pgokit, or index it with `llvm-profdata merge "
				 "--memprof-version=%d`",
				 NEWEST_VERSION);

	profile->storage = MEMPROF_INDEXED;
	profile->version = version < LOWEST_OFFSET ? (uint32_t)version : 0;
	SCOPED(reader_deinit) struct reader reader = {.profile = profile, .file = file};
	return profile->version >= HAS_ARRAYS
		       ? read_with_arrays(&reader, after_version)
		       : read_with_tables(&reader, profile->version ? after_version : in);
}
