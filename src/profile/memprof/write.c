#include "profile/memprof/write.h"

#include "profile/llvm_instr/format.h"
#include "profile/memprof/read.h"
#include "profile/memprof/stack_array.h"

/* Version 3 is the one that LLVM 19 to 23 all read. */
enum { USUAL_VERSION = 3, OLDEST_READER = 19, VERSION_WITH_CALLEES = 4, ITS_OLDEST_READER = 21 };
enum { HEADER_WORDS = 9, SUMMARY_FIELDS = 6, EMPTY_TABLE_WORDS = 3 };
/* The header, and then a summary and a table of counters that are empty. */
enum { WORDS_BEFORE_SECTION = HEADER_WORDS + 2 + SUMMARY_FIELDS + EMPTY_TABLE_WORDS };

/* A context or call site in one function's record. */
struct entry {
	uint64_t bucket, function, key;
	uint64_t is_call_site;
	size_t index;
};

struct encoder {
	const struct memprof *profile;
	uint32_t version;
	struct stack_array stacks;
	VEC(struct entry) entries;
	VEC(struct site_callee_key) callees; /* in order */
	size_t records;
	number_vec buckets;
	struct writer out; /* from the start of the file, so that offsets in it are the file's */
};

static void encoder_deinit(struct encoder *encoder)
{
	stack_array_deinit(&encoder->stacks);
	vec_deinit(&encoder->entries);
	vec_deinit(&encoder->callees);
	vec_deinit(&encoder->buckets);
	writer_deinit(&encoder->out);
}

static struct error *list_under_functions(struct encoder *encoder, struct entry entry,
					  struct stack stack, size_t first)
{
	struct frame_list list;
	memprof_expand(encoder->profile, stack, &list);
	size_t end = entry.is_call_site ? list.count : frames_of_call(encoder->profile, &list, 0);
	for (size_t i = first; i < end; i++) {
		entry.function = frame_at(encoder->profile, &list, i)->key.place.function;
		TRY_ALLOC(vec_push(&encoder->entries, entry));
	}
	return NULL;
}

static struct error *list_entries(struct encoder *encoder)
{
	const struct memprof *profile = encoder->profile;
	for (size_t i = 0; i < profile->contexts.count; i++) {
		const struct heap_context *context = &profile->contexts.items[i];
		TRY(list_under_functions(encoder, (struct entry){.key = context->key, .index = i},
					 context->stack, 0));
	}
	for (size_t i = 0; i < profile->call_sites.count; i++) {
		const struct call_site *site = &profile->call_sites.items[i];
		TRY(list_under_functions(
			encoder, (struct entry){.key = site->key, .is_call_site = true, .index = i},
			site->stack, !site->is_in_leaf));
	}
	TRY_ALLOC(vec_sort_by(&encoder->entries, key) &&
		  vec_sort_by(&encoder->entries, is_call_site) &&
		  vec_sort_by(&encoder->entries, function));

	size_t kept = 0;
	vec_each(entry, &encoder->entries) {
		const struct entry *last = kept ? &encoder->entries.items[kept - 1] : NULL;
		encoder->records += !last || last->function != entry->function;
		if (!last || memcmp(last, entry, sizeof(*entry)) != 0)
			encoder->entries.items[kept++] = *entry;
	}
	encoder->entries.count = kept;

	size_t bucket_count = bucket_count_for(encoder->records);
	vec_each(entry, &encoder->entries)
		entry->bucket = entry->function & (bucket_count - 1);
	vec_each(callee, &profile->callees)
		TRY_ALLOC(vec_push(&encoder->callees, callee->key));
	TRY_ALLOC(vec_sort_by(&encoder->entries, bucket) &&
		  vec_reset(&encoder->buckets, bucket_count) &&
		  vec_sort_by(&encoder->callees, function) && vec_sort_by(&encoder->callees, site));
	return NULL;
}

static void patch_u64(struct writer *out, uint64_t offset, uint64_t number)
{
	writer_patch(out, offset, &number, sizeof(number));
}

static void put_context(struct encoder *encoder, const struct entry *entry)
{
	const struct heap_use *use = &encoder->profile->contexts.items[entry->index].use;
	put_u32(&encoder->out, encoder->stacks.places.items[entry->index]);
	put_u32(&encoder->out, (uint32_t)use->count);
	put_u64(&encoder->out, use->bytes);
	put_u64(&encoder->out, use->lifetime);
	put_u64(&encoder->out, use->density);
}

static void put_call_site(struct encoder *encoder, const struct entry *entry)
{
	put_u32(&encoder->out,
		encoder->stacks.places.items[encoder->profile->contexts.count + entry->index]);
	if (encoder->version < VERSION_WITH_CALLEES)
		return;
	size_t first = vec_lower_bound(&encoder->callees, site, entry->key), end = first;
	while (end < encoder->callees.count && encoder->callees.items[end].site == entry->key)
		end++;
	put_u64(&encoder->out, end - first);
	for (size_t i = first; i < end; i++)
		put_u64(&encoder->out, encoder->callees.items[i].function);
}

/* Gives the index of the entry after the record's last. */
static size_t put_record(struct encoder *encoder, size_t at)
{
	struct writer *out = &encoder->out;
	const struct entry *entries = encoder->entries.items;
	uint64_t function = entries[at].function;
	const uint64_t header[] = {function, sizeof(function), 0, function};
	put_bytes(out, header, sizeof(header));
	uint64_t start = writer_offset(out);
	for (uint64_t is_call_site = 0; is_call_site <= 1; is_call_site++) {
		size_t end = at;
		while (end < encoder->entries.count && entries[end].function == function &&
		       entries[end].is_call_site == is_call_site)
			end++;
		put_u64(out, end - at);
		for (; at < end; at++)
			(is_call_site ? put_call_site : put_context)(encoder, &entries[at]);
	}
	patch_u64(out, start - 2 * sizeof(uint64_t), writer_offset(out) - start);
	return at;
}

static struct error *put_buckets(struct encoder *encoder)
{
	struct writer *out = &encoder->out;
	for (size_t at = 0; at < encoder->entries.count;) {
		uint64_t bucket = encoder->entries.items[at].bucket, start = writer_offset(out);
		uint16_t records = 0;
		encoder->buckets.items[bucket] = start;
		put_bytes(out, &records, sizeof(records));
		for (; at < encoder->entries.count && encoder->entries.items[at].bucket == bucket;
		     at = put_record(encoder, at))
			if (++records == 0)
				return error_fix(
					error_new(FINDING_LIMIT,
						  "over 65,535 GUIDs end in the same bits"),
					"make them by hashing the functions' names");
		writer_patch(out, start, &records, sizeof(records));
	}
	put_padding(out, writer_offset(out));
	return NULL;
}

/* With clang's default thresholds, as llvm-profdata makes it. */
static void put_summary(struct encoder *encoder)
{
	uint64_t cold_contexts = 0, largest[2] = {0};
	vec_each(context, &encoder->profile->contexts) {
		bool cold = is_cold(&context->use, &(struct coldness)DEFAULT_COLDNESS);
		cold_contexts += cold;
		largest[cold] = MAX(largest[cold], context->use.bytes);
	}
	const uint64_t fields[] = {encoder->profile->contexts.count,
				   cold_contexts,
				   0,
				   largest[true],
				   largest[false],
				   0};
	put_u32(&encoder->out, ARRAY_SIZE(fields));
	put_bytes(&encoder->out, fields, sizeof(fields));
}

static struct error *put_section(struct encoder *encoder)
{
	static const uint64_t schema[] = {4, HEAP_COUNT, HEAP_BYTES, HEAP_LIFETIME, HEAP_DENSITY};
	struct writer *out = &encoder->out;
	uint64_t offsets[3] = {0}; /* of the stacks, the records and their table */
	put_u64(out, encoder->version);
	uint64_t at_offsets = writer_offset(out);
	put_bytes(out, offsets, sizeof(offsets));
	if (encoder->version >= VERSION_WITH_CALLEES) {
		put_u64(out, 0); /* the offset of data accesses */
		put_summary(encoder);
	}
	put_bytes(out, schema, sizeof(schema));
	vec_each(frame, &encoder->stacks.frames) {
		put_bytes(out, &frame->place, sizeof(frame->place));
		put_char(out, (char)(frame->kind == FRAME_INLINED));
	}
	offsets[0] = writer_offset(out);
	put_bytes(out, encoder->stacks.words.items, encoder->stacks.words.count * sizeof(uint32_t));
	offsets[1] = writer_offset(out);
	TRY(put_buckets(encoder));
	offsets[2] = writer_offset(out);
	put_u64(out, encoder->buckets.count);
	put_u64(out, encoder->records);
	put_bytes(out, encoder->buckets.items, encoder->buckets.count * sizeof(uint64_t));
	writer_patch(out, at_offsets, offsets, sizeof(offsets));
	const struct data_accesses *accesses = &encoder->profile->data_accesses;
	if (encoder->version < VERSION_WITH_CALLEES || accesses->data.count == 0)
		return NULL;
	patch_u64(out, at_offsets + sizeof(offsets), writer_offset(out));
	TRY(data_accesses_write(accesses, out));
	put_padding(out, writer_offset(out));
	return NULL;
}

static struct error *put_file(struct encoder *encoder)
{
	struct writer *out = &encoder->out;
	uint64_t start[WORDS_BEFORE_SECTION] = {[HEADER_WORDS] = SUMMARY_FIELDS,
						[WORDS_BEFORE_SECTION - EMPTY_TABLE_WORDS] = 1};
	put_bytes(out, start, sizeof(start));
	TRY(put_section(encoder));
	uint64_t end = writer_offset(out);
	put_u64(out, 0); /* no binary ids */
	put_u64(out, 0); /* no names of vtables */
	const uint64_t header[HEADER_WORDS] = {
		INDEXED_MAGIC,
		HAS_MEMPROF_SECTION | INDEXED_VTABLES,
		0,
		0,
		sizeof(start) - EMPTY_TABLE_WORDS * sizeof(uint64_t),
		sizeof(start),
		end,
		0,
		end + sizeof(uint64_t),
	};
	writer_patch(out, 0, header, sizeof(header));
	return writer_error(out);
}

static struct error *warn_of_losses(const struct encoder *encoder, struct warnings *warnings)
{
	const struct memprof *profile = encoder->profile;
	if (profile->has_more_fields)
		TRY(warn(warnings,
			 note_new(FINDING_FIELDS_LEFT_OUT, "only the four figures of each context "
							   "that clang reads are kept")));
	if (encoder->version >= VERSION_WITH_CALLEES)
		return NULL;
	if (profile->data_accesses.data.count > 0)
		TRY(warn(
			warnings,
			error_fix(
				error_new(FINDING_DATA_ACCESSES_LEFT_OUT,
					  "LLVM before %d has no place for accesses to static data",
					  ITS_OLDEST_READER),
				"leave out --llvm-version to keep them")));
	if (profile->callees.count == 0)
		return NULL;
	return warn(
		warnings,
		error_fix(error_new(FINDING_VALUES_LEFT_OUT,
				    "LLVM before %d has no place for the targets of indirect calls",
				    ITS_OLDEST_READER),
			  "leave out --llvm-version to keep them"));
}

struct error *memprof_write_section(const struct memprof *profile,
				    const struct write_options *options, uint64_t offset,
				    struct writer *out, struct warnings *warnings)
{
	uint64_t release = options->llvm_version;
	if (profile->binaries.count > 0)
		return raw_needs_binary(profile);
	if (release && release < OLDEST_READER)
		return error_fix(error_new(FINDING_USAGE,
					   "MemProf profiles are written for LLVM %d and later",
					   OLDEST_READER),
				 "give a later --llvm-version");
	bool wants_callees = release ? release >= ITS_OLDEST_READER
				     : profile->callees.count > 0 ||
					       profile->data_accesses.data.count > 0 ||
					       (profile->storage == MEMPROF_INDEXED &&
						profile->version >= VERSION_WITH_CALLEES);

	SCOPED(encoder_deinit)
	struct encoder encoder = {.profile = profile,
				  .version = wants_callees ? VERSION_WITH_CALLEES : USUAL_VERSION};
	TRY(stack_array_build(&encoder.stacks, profile));
	TRY(list_entries(&encoder));
	encoder.out.flushed = offset;
	TRY(offset ? put_section(&encoder) : put_file(&encoder));
	TRY(writer_error(&encoder.out));
	put_bytes(out, encoder.out.buffer.items, encoder.out.buffer.count);
	return warn_of_losses(&encoder, warnings);
}

struct error *memprof_write(void *model, const struct write_options *options, struct writer *out,
			    struct warnings *warnings)
{
	return memprof_write_section(model, options, 0, out, warnings);
}
