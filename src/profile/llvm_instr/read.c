#include "profile/llvm_instr/read.h"

#include "profile/llvm_instr/correlation.h"
#include "profile/llvm_names.h"
#include "profile/reading.h"

#define BLOCK_SIZE (64 * KIB)

void instr_reader_deinit(struct instr_reader *reader)
{
	instr_adder_unlock(&reader->adder);
	merging_deinit(&reader->merging);
	vec_deinit(&reader->names);
	vec_deinit(&reader->buffer);
	vec_deinit(&reader->counters);
	vec_deinit(&reader->bitmap);
	vec_deinit(&reader->values);
}

/* A profile of counters alone may be nearly all zeros, but its binary says how large it is. */
static uint64_t unexplained_size(const struct instr_reader *reader)
{
	const struct instr_correlation *binary = reader->correlation;
	uint64_t known = binary ? saturating_add(binary->counters.size, binary->bitmaps.size) : 0;
	return reader->unread - MIN(reader->unread, known);
}

/* The buffer grows only as bytes arrive, so that a damaged size costs nothing. */
struct error *instr_refill(struct instr_reader *reader, uint64_t size)
{
	instr_adder_unlock(&reader->adder);
	if (reader->buffer.count > reader->unread)
		vec_remove(&reader->buffer, 0, reader->buffer.count - reader->unread);
	size_t wanted, got;
	do {
		wanted = MAX(BLOCK_SIZE, MIN(size - reader->unread, reader->stream->stored_size));
		TRY_ALLOC(vec_reserve(&reader->buffer, wanted));
		TRY(stream_read(reader->stream, reader->buffer.items + reader->unread, wanted,
				&got));
		reader->buffer.count = reader->unread += got;
		TRY(check_growth(reader->stream, unexplained_size(reader)));
	} while (reader->unread < size && got == wanted);
	return NULL;
}

struct error *instr_check_size(const struct instr_reader *reader, uint64_t size, const char *what)
{
	const struct stream *in = reader->stream;
	if (size <= MAX_INSTR_PART_SIZE)
		return NULL;
	/* A file that is known to be shorter is damaged, and the caller says where. */
	if (in->seekable && !in->compression && in->stored_size <= MAX_INSTR_PART_SIZE)
		return NULL;
	return error_fix(error_new(FINDING_LIMIT,
				   "offset 0x%" PRIx64 ": %s is larger than the limit of %zu GiB",
				   instr_offset(reader), what, MAX_INSTR_PART_SIZE / GIB),
			 "if the file is not damaged, instrument less of the program");
}

struct error *instr_refill_whole(struct instr_reader *reader, uint64_t size, const char *what)
{
	TRY(instr_check_size(reader, size, what));
	TRY(instr_refill(reader, size));
	return reader->unread < size ? error_damaged(instr_offset(reader), "%s is cut short", what)
				     : NULL;
}

struct error *instr_check_flags(uint64_t flags)
{
	if (flags & (INSTR_LOOP_ENTRIES - 1))
		return error_fix(error_new(FINDING_UNSUPPORTED,
					   "offset 0x8: the version has unknown flags 0x%" PRIx64,
					   flags & (INSTR_LOOP_ENTRIES - 1)),
				 "use a newer pgokit, or that compiler's llvm-profdata");
	return NULL;
}

static struct error *add_names(struct instr_reader *reader, char *text, size_t size,
			       bool are_vtables)
{
	for (char *name = text, *end; name < text + size; name = end + 1) {
		end = strchrnul(name, NAME_SEPARATOR);
		*end = '\0';
		if (end == name)
			continue;
		struct instr_name *entry = instr_add_name(reader->profile, llvm_name_hash(name),
							  name, (size_t)(end - name));
		TRY_ALLOC(entry);
		entry->is_vtable |= are_vtables;
	}
	return NULL;
}

struct error *instr_read_names(struct instr_reader *reader, struct cursor in, bool are_vtables)
{
	while (cursor_left(&in) > 0) {
		uint64_t offset = cursor_offset(&in), size = cursor_uleb(&in);
		if (size == 0 && !in.failed)
			continue; /* the linker's padding */
		uint64_t compressed_size = cursor_uleb(&in);
		struct cursor stored = cursor_take(&in, compressed_size ? compressed_size : size);
		TRY(cursor_error(&in, "a list of names"));
		if (size / MAX_DEFLATE_RATIO > cursor_left(&stored))
			return error_damaged(offset, "a list of names has an impossible size");
		if (size > MAX_INSTR_PART_SIZE)
			return error_damaged(offset,
					     "a list of names is larger than the limit of %zu GiB",
					     MAX_INSTR_PART_SIZE / GIB);

		TRY_ALLOC(vec_reserve(&reader->names, size + 1));
		char *text = reader->names.items;
		if (compressed_size)
			TRY(inflate_exactly(COMPRESSION_ZLIB, stored, text, size));
		else
			memcpy(text, stored.at, size);
		text[size] = '\0';
		if (strlen(text) != size)
			return error_damaged(offset, "a name holds a zero byte");
		TRY(add_names(reader, text, size, are_vtables));
	}
	return NULL;
}

struct error *instr_read_binary_ids(struct instr_reader *reader, struct cursor in)
{
	while (cursor_left(&in) > 0) {
		uint64_t offset = cursor_offset(&in), size = cursor_u64(&in);
		const uint8_t *bytes = cursor_skip(&in, size);
		cursor_skip(&in, padding_after(size));
		TRY(cursor_error(&in, "a binary id"));
		if (size == 0 || size > MAX_BUILD_ID_SIZE)
			return error_damaged(offset,
					     "a binary id has %" PRIu64 " bytes, not 1 to %d", size,
					     MAX_BUILD_ID_SIZE);
		struct build_id id = build_id_from(bytes, size);
		TRY_ALLOC(map_insert(&reader->profile->binary_ids, &id));
	}
	return NULL;
}

static struct error *read_sites(struct instr_reader *reader, struct cursor *in, uint32_t first_site,
				uint32_t site_count)
{
	const uint8_t *sizes = cursor_skip(in, site_count + padding_after(site_count));
	for (uint32_t site = 0; site < site_count && !in->failed; site++) {
		if (reader->values.count + sizes[site] > MAX_VALUES)
			return instr_record_too_large();
		for (size_t i = 0; i < sizes[site] && !in->failed; i++) {
			struct instr_value value = {.site = first_site + site};
			value.value = cursor_u64(in);
			value.count = cursor_u64(in);
			TRY_ALLOC(vec_push(&reader->values, value));
		}
	}
	return cursor_error(in, "a value site");
}

struct error *instr_read_values(struct instr_reader *reader, struct cursor *in,
				uint32_t site_counts[VALUE_KINDS])
{
	uint64_t offset = cursor_offset(in);
	uint32_t size = cursor_u32(in), kind_count = cursor_u32(in);
	TRY(cursor_error(in, "a value profile"));
	if (size < 8 || size % 8 != 0)
		return error_damaged(offset, "a value profile has the size %" PRIu32, size);
	struct cursor kinds = cursor_take(in, size - 8);
	TRY(cursor_error(in, "a value profile"));

	reader->values.count = 0;
	memset(site_counts, 0, VALUE_KINDS * sizeof(*site_counts));
	for (uint32_t i = 0, first_site = 0, least_kind = 0; i < kind_count; i++) {
		offset = cursor_offset(&kinds);
		uint32_t kind = cursor_u32(&kinds), site_count = cursor_u32(&kinds);
		TRY(cursor_error(&kinds, "a value profile"));
		if (kind < least_kind || kind >= VALUE_KINDS)
			return error_damaged(
				offset, "value kind %" PRIu32 " is unknown or out of order", kind);
		TRY(read_sites(reader, &kinds, first_site, site_count));
		site_counts[kind] = site_count;
		first_site += site_count;
		least_kind = kind + 1;
	}
	if (cursor_left(&kinds) > 0)
		return error_damaged(cursor_offset(&kinds),
				     "a value profile is longer than its sites");
	return NULL;
}

struct error *instr_record_too_large(void)
{
	return error_fix(
		error_new(
			FINDING_LIMIT,
			"a function is past the limit of %d counters, %d bitmap bytes or %d values",
			MAX_COUNTERS, MAX_BITMAP_SIZE, MAX_VALUES),
		"if the file is not damaged, split that function, or leave it uninstrumented");
}

static struct instr_function record_of(const struct instr_reader *reader,
				       const struct instr_shape *shape, const char *name)
{
	return (struct instr_function){.key = *shape,
				       .name = name,
				       .counters = reader->counters.items,
				       .bitmap = reader->bitmap.items,
				       .values = reader->values};
}

struct error *instr_add_counts_to_tally(struct instr_reader *reader)
{
	struct tallied_function *function = reader->adder.last;
	struct instr_function record = record_of(reader, &function->sum.key, NULL);
	return instr_tally_add(&reader->adder, function, &record);
}

struct error *instr_add_record(struct instr_reader *reader, struct instr_name *name,
			       const struct instr_shape *shape)
{
	name->has_record = true;
	if (reader->adder.tally) {
		if (!instr_tally_find(&reader->adder, shape))
			TRY(instr_tally_insert(&reader->adder, shape, name->text));
		return instr_add_to_last(reader, true);
	}
	struct instr_function record = record_of(reader, shape, name->text);
	return reader->as_stored ? instr_append_function(reader->profile, &record)
				 : instr_add_function(reader->profile, &record, &reader->merging);
}
