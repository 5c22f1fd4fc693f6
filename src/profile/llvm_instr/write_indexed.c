#include "profile/llvm_instr/format.h"
#include "profile/llvm_instr/release.h"
#include "profile/llvm_instr/summary.h"
#include "profile/llvm_instr/write.h"
#include "profile/memprof/write.h"

/* The records of one name, as a range of the listing. */
struct entry {
	uint64_t bucket;
	size_t start, end;
};

struct encoder {
	struct instr_profile *profile;
	uint32_t version;
	uint64_t flags;
	instr_listing listing;
	VEC(struct entry) entries;
	instr_values values;
	size_t crowded_sites;

	/* What follows the header, in order. */
	struct writer summaries, table, binary_ids, vtable_names, traces;
};

static void encoder_deinit(struct encoder *encoder)
{
	vec_deinit(&encoder->listing);
	vec_deinit(&encoder->entries);
	vec_deinit(&encoder->values);
	writer_deinit(&encoder->summaries);
	writer_deinit(&encoder->table);
	writer_deinit(&encoder->binary_ids);
	writer_deinit(&encoder->vtable_names);
	writer_deinit(&encoder->traces);
}

static struct error *encode_summary(struct encoder *encoder, bool context_sensitive)
{
	struct instr_summary all;
	TRY(instr_summarise(encoder->profile, context_sensitive, &all));
	struct summary summary = all.counters;
	const uint64_t fields[] = {all.functions,     summary.sites,	all.max_first,
				   summary.max_count, all.max_internal, summary.total};
	struct writer *out = &encoder->summaries;
	put_u64(out, ARRAY_SIZE(fields));
	put_u64(out, SUMMARY_CUTOFFS);
	put_bytes(out, fields, sizeof(fields));
	for (size_t i = 0; i < SUMMARY_CUTOFFS; i++) {
		put_u64(out, summary.entries[i].cutoff);
		put_u64(out, summary.entries[i].min_count);
		put_u64(out, summary.entries[i].sites);
	}
	return NULL;
}

/* `*next` is the index of the first value of `first_site`, and moves past the last site's. */
static void encode_sites(struct encoder *encoder, uint32_t first_site, uint32_t site_count,
			 size_t *next)
{
	struct writer *out = &encoder->table;
	const instr_values *values = &encoder->values;
	size_t at = *next;
	for (uint32_t i = 0; i < site_count; i++) {
		size_t count = instr_values_at(values, at, first_site + i);
		put_bytes(out, &(uint8_t){(uint8_t)MIN(count, MAX_VALUES_PER_SITE)}, 1);
		encoder->crowded_sites += count > MAX_VALUES_PER_SITE;
		at += count;
	}
	put_padding(out, site_count);
	for (uint32_t i = 0; i < site_count; i++) {
		size_t count = instr_values_at(values, *next, first_site + i);
		for (size_t j = 0; j < MIN(count, MAX_VALUES_PER_SITE); j++) {
			put_u64(out, values->items[*next + j].value);
			put_u64(out, values->items[*next + j].count);
		}
		*next += count;
	}
}

static struct error *encode_values(struct encoder *encoder, const struct instr_function *function)
{
	struct writer *out = &encoder->table;
	TRY(instr_list_values(function, &encoder->values));
	uint64_t start = writer_offset(out);
	put_u64(out, 0);

	uint32_t kinds = encoder->version >= INDEXED_VTABLES ? VALUE_KINDS : VTABLE_TARGET;
	uint32_t kinds_used = 0, first_site = 0;
	size_t next = 0;
	for (uint32_t kind = 0; kind < kinds; kind++) {
		uint32_t site_count = function->key.site_counts[kind];
		if (site_count == 0)
			continue;
		put_u32(out, kind);
		put_u32(out, site_count);
		encode_sites(encoder, first_site, site_count, &next);
		first_site += site_count;
		kinds_used++;
	}
	uint64_t size = writer_offset(out) - start;
	if (size > UINT32_MAX)
		return error_fix(
			error_new(FINDING_LIMIT, "%s has over 4 GiB of values", function->name),
			"write it as text, with -f llvm-instr-text");
	writer_patch(out, start, (uint32_t[]){(uint32_t)size, kinds_used}, 8);
	return NULL;
}

static struct error *encode_record(struct encoder *encoder, const struct instr_function *function)
{
	struct writer *out = &encoder->table;
	put_u64(out, function->key.hash);
	put_u64(out, function->key.counter_count);
	put_bytes(out, function->counters, function->key.counter_count * sizeof(uint64_t));
	if (encoder->version >= INDEXED_BITMAPS) {
		size_t size = instr_keeps_bitmaps(encoder->profile, encoder->version)
				      ? function->key.bitmap_size
				      : 0;
		put_u64(out, size);
		for (size_t i = 0; i < size; i++)
			put_u64(out, function->bitmap[i]);
	}
	return encode_values(encoder, function);
}

static struct error *encode_entry(struct encoder *encoder, const struct entry *entry)
{
	struct writer *out = &encoder->table;
	const struct instr_function *first = encoder->listing.items[entry->start];
	put_u64(out, first->key.name_md5);
	put_u64(out, strlen(first->name));
	uint64_t size_offset = writer_offset(out);
	put_u64(out, 0);
	put_text(out, first->name);
	uint64_t start = writer_offset(out);
	for (size_t i = entry->start; i < entry->end; i++)
		TRY(encode_record(encoder, encoder->listing.items[i]));
	writer_patch(out, size_offset, &(uint64_t){writer_offset(out) - start}, 8);
	return NULL;
}

struct placed_record {
	uint64_t key; /* the MD5 of its name, and then its bucket */
	const struct instr_function *function;
};

static struct error *fill_buckets(struct encoder *encoder, size_t *bucket_count)
{
	instr_listing *listing = &encoder->listing;
	SCOPED(vec_deinit) VEC(struct placed_record) records = {0};
	TRY_ALLOC(vec_reserve(&records, encoder->profile->functions.count));
	vec_each(function, &encoder->profile->functions)
		records.items[records.count++] =
			(struct placed_record){function->key.name_md5, function};
	/* Sorting numbers is far quicker than sorting names, which only a bucket then needs. */
	TRY_ALLOC(vec_sort_by(&records, key));
	size_t names = 0;
	vec_each(record, &records)
		names += record == records.items || record->key != record[-1].key;
	*bucket_count = bucket_count_for(names);
	vec_each(record, &records)
		record->key &= *bucket_count - 1;
	TRY_ALLOC(vec_sort_by(&records, key) && vec_reset(listing, records.count));
	for (size_t start = 0, end = 0; start < records.count; start = end) {
		for (; end < records.count && records.items[end].key == records.items[start].key;
		     end++)
			listing->items[end] = records.items[end].function;
		instr_sort_listing(listing->items + start, end - start);
	}
	for (size_t start = 0, end; start < listing->count; start = end) {
		end = instr_end_of_name(listing, start);
		TRY_ALLOC(vec_push(&encoder->entries,
				   (struct entry){records.items[start].key, start, end}));
	}
	return NULL;
}

/* The table will lie at `base`. Gives the offset of its array of buckets. */
static struct error *encode_table(struct encoder *encoder, uint64_t base, uint64_t *array_offset)
{
	struct writer *out = &encoder->table;
	SCOPED(vec_deinit) number_vec buckets = {0};
	size_t bucket_count;
	TRY(fill_buckets(encoder, &bucket_count));
	TRY_ALLOC(vec_reset(&buckets, bucket_count));
	vec_each(entry, &encoder->entries) {
		if (!buckets.items[entry->bucket]) {
			buckets.items[entry->bucket] = base + writer_offset(out);
			const struct entry *end = entry;
			while (end <= &vec_last(&encoder->entries) && end->bucket == entry->bucket)
				end++;
			uint16_t count = (uint16_t)(end - entry);
			put_bytes(out, &count, sizeof(count));
		}
		TRY(encode_entry(encoder, entry));
	}
	put_padding(out, writer_offset(out));
	*array_offset = base + writer_offset(out);
	put_u64(out, bucket_count);
	put_u64(out, encoder->entries.count);
	put_bytes(out, buckets.items, bucket_count * sizeof(uint64_t));
	return NULL;
}

static int compare_ids(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct build_id));
}

static struct error *encode_binary_ids(struct encoder *encoder)
{
	struct writer *out = &encoder->binary_ids;
	SCOPED(vec_deinit) VEC(struct build_id) ids = {0};
	uint64_t size = 0;
	vec_each(id, &encoder->profile->binary_ids) {
		TRY_ALLOC(vec_push(&ids, id->key));
		size += 8 + id->key.size + padding_after(id->key.size);
	}
	vec_sort(&ids, compare_ids);
	put_u64(out, size);
	vec_each(id, &ids) {
		put_u64(out, id->size);
		put_bytes(out, id->bytes, id->size + padding_after(id->size));
	}
	return NULL;
}

/* They are not compressed, since LLVM may be built without zlib. */
static struct error *encode_vtable_names(struct encoder *encoder)
{
	struct writer *out = &encoder->vtable_names;
	SCOPED(vec_deinit) text_vec names = {0};
	uint64_t size = 0;
	vec_each(name, &encoder->profile->names) {
		if (!name->is_vtable)
			continue;
		TRY_ALLOC(vec_push(&names, name->text));
		size += strlen(name->text) + 1;
	}
	vec_sort(&names, compare_text_pointers);
	put_u64(out, 0);
	if (names.count == 0)
		return NULL;

	put_uleb(out, size - 1);
	put_uleb(out, 0);
	vec_each(name, &names) {
		if (name != names.items)
			put_char(out, NAME_SEPARATOR);
		put_text(out, *name);
	}
	writer_patch(out, 0, &(uint64_t){writer_offset(out) - 8}, 8);
	put_padding(out, writer_offset(out));
	return NULL;
}

static void encode_traces(struct encoder *encoder)
{
	struct writer *out = &encoder->traces;
	instr_sort_traces(encoder->profile);
	put_u64(out, encoder->profile->traces.count);
	put_u64(out, encoder->profile->traces_seen);
	vec_each(trace, &encoder->profile->traces) {
		put_u64(out, trace->weight);
		put_u64(out, trace->length);
		put_bytes(out, trace->name_md5s, trace->length * sizeof(uint64_t));
	}
}

static size_t header_size(uint32_t version)
{
	return 8 * (size_t)(5 + (version >= INDEXED_MEMPROF) + (version >= INDEXED_BINARY_IDS) +
			    (version >= INDEXED_TRACES) + (version >= INDEXED_VTABLES));
}

static struct error *encode(struct encoder *encoder, const struct write_options *options,
			    struct writer *out, struct warnings *warnings)
{
	uint32_t version = encoder->version;
	TRY(encode_summary(encoder, false));
	if (encoder->flags & INSTR_CONTEXTS)
		TRY(encode_summary(encoder, true));
	uint64_t table_offset = header_size(version) + writer_offset(&encoder->summaries);
	uint64_t array_offset;
	TRY(encode_table(encoder, table_offset, &array_offset));
	if (version >= INDEXED_BINARY_IDS)
		TRY(encode_binary_ids(encoder));
	if (version >= INDEXED_VTABLES)
		TRY(encode_vtable_names(encoder));
	if (encoder->flags & INSTR_TEMPORAL)
		encode_traces(encoder);

	uint64_t ids_offset = table_offset + writer_offset(&encoder->table);
	uint64_t vtables_offset = ids_offset + writer_offset(&encoder->binary_ids);
	uint64_t traces_offset = vtables_offset + writer_offset(&encoder->vtable_names);
	uint64_t heap_offset = traces_offset + writer_offset(&encoder->traces);
	const uint64_t header[] = {
		INDEXED_MAGIC,
		encoder->flags | version,
		0, /* unused */
		0, /* names are hashed by MD5 */
		array_offset,
		encoder->flags & INSTR_MEMPROF ? heap_offset : 0,
		ids_offset,
		encoder->flags & INSTR_TEMPORAL ? traces_offset : 0,
		vtables_offset,
	};
	put_bytes(out, header, header_size(version));
	const struct writer *parts[] = {&encoder->summaries, &encoder->table, &encoder->binary_ids,
					&encoder->vtable_names, &encoder->traces};
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		TRY(writer_error(parts[i]));
		put_bytes(out, parts[i]->buffer.items, parts[i]->buffer.count);
	}
	if (!(encoder->flags & INSTR_MEMPROF))
		return NULL;
	return memprof_write_section(encoder->profile->heap, options, heap_offset, out, warnings);
}

struct error *instr_write_indexed(void *model, const struct write_options *options,
				  struct writer *out, struct warnings *warnings)
{
	SCOPED(encoder_deinit) struct encoder encoder = {.profile = model};
	TRY(instr_fit_release(encoder.profile, options->llvm_version, &encoder.version, warnings));
	encoder.flags =
		encoder.profile->flags & ~(encoder.version < INDEXED_TRACES ? INSTR_TEMPORAL : 0);
	if (encoder.profile->heap && encoder.version >= INDEXED_HEAP_ARRAYS)
		encoder.flags |= INSTR_MEMPROF;
	TRY(encode(&encoder, options, out, warnings));
	if (encoder.crowded_sites == 0)
		return NULL;
	return warn(warnings,
		    error_fix(error_new(FINDING_VALUES_LEFT_OUT,
					"only the %d hottest values are kept at %zu site%s, as "
					"the indexed format holds no more",
					MAX_VALUES_PER_SITE, encoder.crowded_sites,
					plural(encoder.crowded_sites)),
			      "compilers use only the hottest few; -f llvm-instr-text keeps all"));
}
