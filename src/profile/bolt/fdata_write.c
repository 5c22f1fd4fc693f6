#include "base/pieces.h"
#include "profile/bolt/fdata_profile.h"

enum { RECORDS_PER_PIECE = 1024 };

/* Escapes the characters that would end it. */
static void put_name(struct writer *out, const char *name)
{
	if (*name == '\t')
		put_char(out, '\\');
	for (;;) {
		size_t plain = strcspn(name, " \\\n");
		put_bytes(out, name, plain);
		if (!name[plain])
			return;
		put_char(out, '\\');
		put_char(out, name[plain]);
		name += plain + 1;
	}
}

static void put_place(struct writer *out, const struct fdata_name *name, uint64_t offset)
{
	put_char(out, (char)('0' + name->flag));
	put_char(out, ' ');
	put_name(out, name->text);
	put_char(out, ' ');
	put_hex(out, offset);
	put_char(out, ' ');
}

void fdata_put_no_lbr(struct writer *out, const struct fdata_profile *profile)
{
	put_text(out, "no_lbr");
	vec_each(event, &profile->events)
		put_format(out, " %s", *event);
}

static void put_record(struct writer *out, const struct fdata_profile *profile,
		       const struct fdata_record *record)
{
	const struct fdata_name *from = &profile->names.items[record->key.from];
	const struct fdata_name *to = &profile->names.items[record->key.to];
	bool is_load = from->flag >= FDATA_MEMORY;
	put_place(out, from, record->key.from_offset);
	if (is_load || !profile->is_no_lbr)
		put_place(out, to, record->key.to_offset);
	if (!is_load && !profile->is_no_lbr) {
		put_decimal(out, record->mispredicted);
		put_char(out, ' ');
	}
	put_decimal(out, record->count);
	put_char(out, '\n');
}

static struct error *put_records(void *model, UNUSED size_t worker, size_t piece,
				 struct writer *out)
{
	const struct fdata_profile *profile = model;
	size_t first = piece * RECORDS_PER_PIECE;
	for (size_t i = first; i < MIN(first + RECORDS_PER_PIECE, profile->records.count); i++)
		put_record(out, profile, &profile->records.items[i]);
	return NULL;
}

struct error *fdata_write(void *model, UNUSED const struct write_options *options,
			  struct writer *out, struct warnings *warnings)
{
	struct fdata_profile *profile = model;
	if (!profile->is_in_order)
		TRY(fdata_order_by_name(profile));

	/* The one order of these two lines that llvm-bolt reads. */
	if (profile->is_no_lbr) {
		fdata_put_no_lbr(out, profile);
		put_char(out, '\n');
	}
	if (profile->is_bolted)
		put_text(out, "boltedcollection\n");
	TRY(put_pieces(out, pieces_of(profile->records.count, RECORDS_PER_PIECE), put_records,
		       profile));
	if (!profile->has_huge_counts)
		return NULL;
	return warn(warnings,
		    error_fix(error_new(FINDING_HUGE_COUNTS, "an input has counts of 2^63 or "
							     "more, which llvm-bolt refuses"),
			      "check how that input was made"));
}
