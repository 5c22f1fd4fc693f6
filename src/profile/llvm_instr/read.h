/* The three readers, and the parts that the two binary ones share. */
#pragma once

#include "profile/llvm_instr/format.h"
#include "profile/llvm_instr/profile.h"

/* Set the first three, and any options; zero the rest. */
struct instr_reader {
	struct stream *stream;
	struct instr_profile *profile;
	struct warnings *warnings;
	const struct instr_profile *sum;	     /* or NULL: see read_addend */
	size_t next_name;			     /* of the sum */
	const struct instr_correlation *correlation; /* or NULL */
	bool as_stored;				     /* see instr_read_as_stored */
	struct merging merging;			     /* a file may hold a function several times */

	byte_vec buffer;
	size_t unread;

	/* The record being read. */
	number_vec counters;
	byte_vec bitmap;
	instr_values values;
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

uint64_t instr_offset(const struct instr_reader *reader);
/* The next `size` bytes, or fewer at the end, without passing them. Valid until the next call. */
MUST_CHECK struct error *instr_peek(struct instr_reader *reader, uint64_t size, struct cursor *out);
/* The same, but passes them, and fails if `what` is cut short. */
MUST_CHECK struct error *instr_take(struct instr_reader *reader, uint64_t size, const char *what,
				    struct cursor *out);

/* Refuses unknown flags, which may change what the counters mean. */
MUST_CHECK struct error *instr_check_flags(uint64_t flags);
MUST_CHECK struct error *instr_read_names(struct instr_reader *reader, struct cursor in,
					  bool are_vtables);
MUST_CHECK struct error *instr_read_binary_ids(struct instr_reader *reader, struct cursor in);
/* Fills `site_counts` and the reader's values, which are left unordered. */
MUST_CHECK struct error *instr_read_values(struct instr_reader *reader, struct cursor *in,
					   uint32_t site_counts[VALUE_KINDS]);
/* Adds the reader's counters, bitmap and values, under `shape`, whose two sizes it sets. */
MUST_CHECK struct error *instr_add_record(struct instr_reader *reader, struct instr_name *name,
					  struct instr_shape *shape);
