/* The three readers, and the parts that the two binary ones share. */
#pragma once

#include "profile/llvm_instr/format.h"
#include "profile/llvm_instr/tally.h"

/* Of what is read at once: one program's or library's raw profile, or a part of an indexed one. */
#define MAX_INSTR_PART_SIZE (2 * GIB)

/* Set the first three, and any options; zero the rest. */
struct instr_reader {
	struct stream *stream;
	struct instr_profile *profile;
	struct warnings *warnings;
	struct instr_adder adder; /* without a tally, records go to the profile */
	const struct instr_correlation *correlation; /* or NULL */
	bool as_stored;				     /* see instr_read_as_stored */
	struct merging merging;			     /* a file may hold a function several times */

	byte_vec buffer;
	size_t unread;

	/* The record being read. */
	number_vec counters;
	byte_vec bitmap;
	instr_values values;

	VEC(char) names; /* a list of them, decompressed */
};

MUST_CHECK struct error *instr_read_raw(struct instr_reader *reader);
MUST_CHECK struct error *instr_read_indexed(struct instr_reader *reader);
MUST_CHECK struct error *instr_read_text(struct instr_reader *reader);
bool instr_is_text(const char *head);
void instr_reader_deinit(struct instr_reader *reader);

/* Names mostly come in one order, so trying the one at `*next` saves a lookup. */
static inline struct instr_name *instr_find_name(const struct instr_profile *profile, uint64_t md5,
						 size_t *next)
{
	bool is_next = *next < profile->names.count && profile->names.items[*next].key == md5;
	struct instr_name *name =
		is_next ? &profile->names.items[*next] : map_find(&profile->names, &md5);
	if (name)
		*next = (size_t)(name - profile->names.items) + 1;
	return name;
}

static inline uint64_t instr_offset(const struct instr_reader *reader)
{
	return reader->stream->offset - reader->unread;
}

/* Reads on, until `size` bytes are unread or the file ends. */
MUST_CHECK struct error *instr_refill(struct instr_reader *reader, uint64_t size);
/* The same, but fails if `what` is cut short. */
MUST_CHECK struct error *instr_refill_whole(struct instr_reader *reader, uint64_t size,
					    const char *what);
/* Refuses a part whose size is past the limit, before any of it is read. */
MUST_CHECK struct error *instr_check_size(const struct instr_reader *reader, uint64_t size,
					  const char *what);

static inline struct cursor instr_unread(const struct instr_reader *reader, size_t size)
{
	return cursor_over(reader->buffer.items + reader->buffer.count - reader->unread, size,
			   instr_offset(reader));
}

/* The next `size` bytes, or fewer at the end, without passing them. Valid until the next call. */
MUST_CHECK static inline struct error *instr_peek(struct instr_reader *reader, uint64_t size,
						  struct cursor *out)
{
	if (reader->unread < size)
		TRY(instr_refill(reader, size));
	*out = instr_unread(reader, MIN(size, reader->unread));
	return NULL;
}

/* The same, but passes them, and fails if `what` is cut short. */
MUST_CHECK static ALWAYS_INLINE struct error *instr_take(struct instr_reader *reader, uint64_t size,
							 const char *what, struct cursor *out)
{
	if (!LIKELY(size <= reader->unread))
		TRY(instr_refill_whole(reader, size, what));
	*out = instr_unread(reader, size);
	reader->unread -= size;
	return NULL;
}

/* Starts a record with `count` stored counters, and gives the bits that are set in any. */
MUST_CHECK static ALWAYS_INLINE struct error *
instr_start_record(struct instr_reader *reader, const uint8_t *stored, size_t count, uint64_t *bits)
{
	reader->counters.count = reader->bitmap.count = reader->values.count = 0;
	TRY_ALLOC(vec_reserve(&reader->counters, count));
	uint64_t *counters = reader->counters.items, any = 0;
	for (size_t i = 0; i < count; i++)
		any |= counters[i] = load_number(stored + i * sizeof(*counters), sizeof(*counters));
	reader->counters.count = count;
	*bits = any;
	return NULL;
}

/* Refuses unknown flags, which may change what the counters mean. */
MUST_CHECK struct error *instr_check_flags(uint64_t flags);
MUST_CHECK struct error *instr_read_names(struct instr_reader *reader, struct cursor in,
					  bool are_vtables);
MUST_CHECK struct error *instr_read_binary_ids(struct instr_reader *reader, struct cursor in);
/* Fills `site_counts` and the reader's values, which are left unordered. */
MUST_CHECK struct error *instr_read_values(struct instr_reader *reader, struct cursor *in,
					   uint32_t site_counts[VALUE_KINDS]);
RETURNS_ERROR struct error *instr_record_too_large(void);

/* Completes the shape of the record being read, and orders its values. */
MUST_CHECK static ALWAYS_INLINE struct error *instr_end_record(struct instr_reader *reader,
							       struct instr_shape *shape)
{
	if (!LIKELY(reader->counters.count <= MAX_COUNTERS &&
		    reader->bitmap.count <= MAX_BITMAP_SIZE))
		return instr_record_too_large();
	shape->counter_count = (uint32_t)reader->counters.count;
	shape->bitmap_size = (uint32_t)reader->bitmap.count;
	shape->is_marked = reader->counters.items[0] > INSTR_MAX_COUNT;
	if (reader->values.count > 1 && !reader->as_stored)
		instr_order_values(&reader->values);
	return NULL;
}

/* After that, adds it to the profile; or to the tally, where it is then the adder's last. */
MUST_CHECK struct error *instr_add_record(struct instr_reader *reader, struct instr_name *name,
					  const struct instr_shape *shape);
MUST_CHECK struct error *instr_add_counts_to_tally(struct instr_reader *reader);

/* The same, where the adder's last is the function. Most do not run, and need no lock. */
MUST_CHECK static ALWAYS_INLINE struct error *instr_add_to_last(struct instr_reader *reader,
								bool has_counts)
{
	reader->profile->is_tallied = true;
	return has_counts || reader->bitmap.count || reader->values.count
		       ? instr_add_counts_to_tally(reader)
		       : NULL;
}
