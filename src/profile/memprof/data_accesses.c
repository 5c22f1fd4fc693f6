/*
 * A file has a list of names, the hashes of cold literals, and a record for each sampled datum. The
 * list starts with the names and files that records refer to, and ends with the cold variables.
 */
#include "profile/memprof/data_accesses.h"

#include "base/decompress.h"
#include "profile/llvm_instr/format.h"

void data_accesses_deinit(struct data_accesses *all)
{
	string_pool_deinit(&all->texts);
	map_deinit(&all->data);
	map_deinit(&all->places);
}

static struct error *adopt(struct data_accesses *all, const char **text)
{
	if (!*text)
		return NULL;
	if (strchr(*text, NAME_SEPARATOR))
		return error_new(FINDING_DAMAGED,
				 "the name of a variable or file holds the byte 1");
	TRY_ALLOC(*text = intern(&all->texts, *text));
	return NULL;
}

struct error *data_accesses_add(struct data_accesses *all, struct datum datum)
{
	TRY(adopt(all, &datum.key.name));
	struct datum *sum = map_insert(&all->data, &datum.key);
	TRY_ALLOC(sum);
	add_to(&sum->accesses, datum.accesses);
	sum->is_sampled |= datum.is_sampled;
	/* What one run never touched is not cold if another did. */
	sum->is_known_cold = (sum->is_known_cold || datum.is_known_cold) && sum->accesses == 0;
	return NULL;
}

struct error *data_accesses_add_place(struct data_accesses *all, struct datum_place_key place)
{
	TRY(adopt(all, &place.datum.name));
	TRY(adopt(all, &place.file));
	TRY_ALLOC(map_insert(&all->places, &place));
	return NULL;
}

struct error *data_accesses_merge(struct data_accesses *into, const struct data_accesses *from)
{
	vec_each(datum, &from->data)
		TRY(data_accesses_add(into, *datum));
	vec_each(place, &from->places)
		TRY(data_accesses_add_place(into, place->key));
	return NULL;
}

/* Leaves `text` terminated. */
static struct error *unpack_names(struct cursor in, byte_vec *text)
{
	uint64_t offset = cursor_offset(&in), size = cursor_uleb(&in), packed = cursor_uleb(&in);
	struct cursor stored = cursor_take(&in, packed ? packed : size);
	TRY(cursor_error(&in, "the names of accessed data"));
	if (size / MAX_DEFLATE_RATIO > cursor_left(&stored))
		return error_damaged(offset, "the names of accessed data have a false size");
	TRY_ALLOC(vec_reset(text, size + 1));
	if (packed)
		return inflate_exactly(COMPRESSION_ZLIB, stored, text->items, size);
	memcpy(text->items, stored.at, size);
	return NULL;
}

static struct error *take_name(struct cursor *in, const text_vec *names, const char **name)
{
	uint64_t offset = cursor_offset(in), index = cursor_u64(in);
	TRY(cursor_error(in, "a record of accesses"));
	if (index >= names->count)
		return error_damaged(offset, "there is no name %" PRIu64, index);
	*name = names->items[index];
	return NULL;
}

static struct error *read_record(struct data_accesses *all, struct cursor *in,
				 const text_vec *names)
{
	struct cursor id = cursor_take(in, sizeof(uint64_t));
	bool is_literal = cursor_u8(in);
	struct datum datum = {.accesses = cursor_u64(in), .is_sampled = true};
	uint64_t places = cursor_u64(in);
	TRY(cursor_error(in, "a record of accesses"));
	if (is_literal)
		datum.key.hash = cursor_u64(&id);
	else
		TRY(take_name(&id, names, &datum.key.name));
	for (; places > 0; places--) {
		struct datum_place_key place = {.datum = datum.key};
		TRY(take_name(in, names, &place.file));
		place.line = cursor_u32(in);
		TRY(data_accesses_add_place(all, place));
	}
	return data_accesses_add(all, datum);
}

struct error *data_accesses_read(struct data_accesses *all, struct cursor in)
{
	uint64_t referred_to = cursor_u64(&in);
	cursor_u64(&in); /* the number of cold variables */
	uint64_t size = cursor_u64(&in);
	struct cursor list = cursor_take(&in, size);
	cursor_skip(&in, -size % sizeof(uint64_t));
	TRY(cursor_error(&in, "the profile of data accesses"));

	SCOPED(vec_deinit) byte_vec text = {0};
	SCOPED(vec_deinit) text_vec names = {0};
	if (size > 0)
		TRY(unpack_names(list, &text));
	for (char *rest = (char *)text.items, *name;
	     (name = strsep(&rest, (char[]){NAME_SEPARATOR, '\0'}));) {
		if (names.count < referred_to)
			TRY_ALLOC(vec_push(&names, name));
		else
			TRY(data_accesses_add(
				all, (struct datum){.key.name = name, .is_known_cold = true}));
	}
	for (uint64_t left = cursor_u64(&in); left > 0 && !in.failed; left--)
		TRY(data_accesses_add(
			all, (struct datum){.key.hash = cursor_u64(&in), .is_known_cold = true}));
	for (uint64_t left = cursor_u64(&in); left > 0; left--)
		TRY(read_record(all, &in, &names));
	return cursor_error(&in, "the profile of data accesses");
}

/* All is sorted, so that the bytes do not depend on the order of the inputs. */
struct encoder {
	VEC(struct datum) data;
	VEC(struct datum_place) places;
	MAP(struct { const char *key; }) names; /* that records refer to */
	struct writer list, cold_hashes, records;
	size_t cold_names, record_count;
};

static void encoder_deinit(struct encoder *encoder)
{
	vec_deinit(&encoder->data);
	vec_deinit(&encoder->places);
	map_deinit(&encoder->names);
	writer_deinit(&encoder->list);
	writer_deinit(&encoder->cold_hashes);
	writer_deinit(&encoder->records);
}

static int compare_data(const void *left, const void *right)
{
	const struct datum_key *a = left, *b = right;
	if (a->name && b->name)
		return strcmp(a->name, b->name);
	return a->name != b->name ? COMPARE(!a->name, !b->name) : COMPARE(a->hash, b->hash);
}

static int compare_places(const void *left, const void *right)
{
	const struct datum_place_key *a = left, *b = right;
	int order = compare_data(&a->datum, &b->datum) ?: strcmp(a->file, b->file);
	return order ?: COMPARE(a->line, b->line);
}

static void list_name(struct encoder *encoder, const char *name)
{
	put_text(&encoder->list, name);
	put_char(&encoder->list, NAME_SEPARATOR);
}

static struct error *put_name(struct encoder *encoder, const char *name)
{
	size_t known = encoder->names.count;
	__auto_type entry = map_insert(&encoder->names, &name);
	TRY_ALLOC(entry);
	if (encoder->names.count > known)
		list_name(encoder, name);
	put_u64(&encoder->records, (uint64_t)(entry - encoder->names.items));
	return NULL;
}

/* `*next` is the index of the datum's first place, and then of the next datum's. */
static struct error *put_record(struct encoder *encoder, const struct datum *datum, size_t *next)
{
	struct writer *out = &encoder->records;
	const struct datum_place *places = encoder->places.items;
	size_t end = *next;
	while (end < encoder->places.count &&
	       compare_data(&places[end].key.datum, &datum->key) == 0)
		end++;
	if (datum->key.name)
		TRY(put_name(encoder, datum->key.name));
	else
		put_u64(out, datum->key.hash);
	put_char(out, (char)!datum->key.name);
	put_u64(out, datum->accesses);
	put_u64(out, end - *next);
	for (; *next < end; ++*next) {
		TRY(put_name(encoder, places[*next].key.file));
		put_u32(out, (uint32_t)places[*next].key.line);
	}
	encoder->record_count++;
	return NULL;
}

static struct error *encode(struct encoder *encoder, const struct data_accesses *all)
{
	TRY_ALLOC(vec_append(&encoder->data, all->data.items, all->data.count) &&
		  vec_append(&encoder->places, all->places.items, all->places.count));
	vec_sort(&encoder->data, compare_data);
	vec_sort(&encoder->places, compare_places);
	size_t next_place = 0;
	vec_each(datum, &encoder->data)
		if (datum->is_sampled)
			TRY(put_record(encoder, datum, &next_place));
	vec_each(datum, &encoder->data) {
		if (datum->is_known_cold && datum->key.name) {
			list_name(encoder, datum->key.name);
			encoder->cold_names++;
		} else if (datum->is_known_cold) {
			put_u64(&encoder->cold_hashes, datum->key.hash);
		}
	}
	TRY_ALLOC(!encoder->list.failure && !encoder->cold_hashes.failure &&
		  !encoder->records.failure);
	return NULL;
}

struct error *data_accesses_write(const struct data_accesses *all, struct writer *out)
{
	SCOPED(encoder_deinit) struct encoder encoder = {0};
	TRY(encode(&encoder, all));
	put_u64(out, encoder.names.count);
	put_u64(out, encoder.cold_names);
	put_u64(out, 0);
	uint64_t start = writer_offset(out);
	const byte_vec *list = &encoder.list.buffer, *hashes = &encoder.cold_hashes.buffer;
	if (list->count > 0) {
		/* Less the last separator, and not compressed. */
		put_uleb(out, list->count - 1);
		put_uleb(out, 0);
		put_bytes(out, list->items, list->count - 1);
	}
	uint64_t size = writer_offset(out) - start;
	writer_patch(out, start - sizeof(size), &size, sizeof(size));
	put_padding(out, size);
	put_u64(out, hashes->count / sizeof(uint64_t));
	put_bytes(out, hashes->items, hashes->count);
	put_u64(out, encoder.record_count);
	put_bytes(out, encoder.records.buffer.items, encoder.records.buffer.count);
	return NULL;
}
