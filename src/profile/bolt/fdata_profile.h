/* BOLT's fdata: how often control passed from one place in a function to another. */
#pragma once

#include "profile/kind.h"

/* The digit before a name. A memory record adds FDATA_MEMORY to both of its own. */
enum { FDATA_OUTSIDE, FDATA_GLOBAL, FDATA_LOCAL, FDATA_MEMORY, FDATA_FLAG_COUNT = 6 };

struct fdata_name {
	uint64_t key;	  /* the hash, or the next free number after a collision */
	const char *text; /* without escapes */
	uint32_t length, flag;
};

/* A branch; a load, `to` the data; or, in no_lbr, a sample, whose `to` is its `from`. */
struct fdata_record {
	struct fdata_record_key {
		uint32_t from, to; /* indexes of names */
		uint64_t from_offset, to_offset;
	} key;
	uint64_t mispredicted, count;
};

typedef VEC(struct fdata_record) fdata_record_vec;

/* A zeroed one is empty. */
struct fdata_profile {
	bool is_no_lbr;	      /* it has samples in place of branches */
	bool is_bolted;	      /* taken from a binary that BOLT had already optimised */
	bool has_huge_counts; /* as it was read: above what llvm-bolt accepts */
	text_vec events;      /* of no_lbr; sorted and distinct */
	struct string_pool event_texts;
	struct arena name_texts;
	MAP(struct fdata_name) names;
	/* Until it is indexed, this is a list in which a key may repeat. */
	MAP(struct fdata_record) records;
	bool is_indexed;
	bool is_in_order; /* to be written: by name, or by address as a converter gives them */
};

static inline bool fdata_is_load(const struct fdata_profile *profile,
				 const struct fdata_record *record)
{
	return profile->names.items[record->key.from].flag >= FDATA_MEMORY;
}

/* NULL for somewhere outside the binary. */
static inline const char *fdata_function(const struct fdata_profile *profile, uint32_t index)
{
	const struct fdata_name *name = &profile->names.items[index];
	return name->flag % FDATA_MEMORY == FDATA_OUTSIDE ? NULL : name->text;
}

MUST_CHECK struct error *fdata_add_name(struct fdata_profile *profile, const char *text,
					size_t length, uint32_t flag, uint32_t *index);
MUST_CHECK struct error *fdata_add_event(struct fdata_profile *profile, const char *text,
					 size_t length);
MUST_CHECK struct error *fdata_add_record(struct fdata_profile *profile,
					  const struct fdata_record *record,
					  struct merging *merging);
/* Leaves the records a list. */
MUST_CHECK struct error *fdata_order_by_name(struct fdata_profile *profile);
/* "no_lbr" and the events. */
void fdata_put_no_lbr(struct writer *out, const struct fdata_profile *profile);

extern const struct tally_kind fdata_tally_kind;

bool fdata_recognise(const uint8_t *head, size_t size);
MUST_CHECK struct error *fdata_read(struct stream *in, void *model, struct warnings *warnings);
MUST_CHECK struct error *fdata_write(void *model, const struct write_options *options,
				     struct writer *out, struct warnings *warnings);
MUST_CHECK struct error *fdata_visit(const void *model, const struct site_visitor *visitor);
MUST_CHECK struct error *fdata_list_calls(const void *model, struct call_list *list);
