#include "profile/bolt/fdata_profile.h"

struct ranked_name {
	struct fdata_name name;
	uint32_t index;
};

typedef VEC(struct ranked_name) ranked_name_vec;

/* llvm-bolt stops reading branches at the first memory record, so those go last. */
static int compare_names(const void *left, const void *right)
{
	const struct fdata_name *a = left, *b = right;
	int order = COMPARE(a->flag / FDATA_MEMORY, b->flag / FDATA_MEMORY);
	return order ?: strcmp(a->text, b->text) ?: COMPARE(a->flag, b->flag);
}

static int compare_records(const void *left, const void *right)
{
	const struct fdata_record_key *a = left, *b = right;
	int order = COMPARE(a->from, b->from) ?: COMPARE(a->from_offset, b->from_offset);
	return order ?: COMPARE(a->to, b->to) ?: COMPARE(a->to_offset, b->to_offset);
}

static struct error *sort(const struct fdata_profile *profile, fdata_record_vec *records)
{
	SCOPED(vec_deinit) ranked_name_vec names = {0};
	SCOPED(vec_deinit) VEC(uint32_t) ranks = {0};
	TRY_ALLOC(vec_reset(&names, profile->names.count) && vec_reset(&ranks, names.count) &&
		  vec_append(records, profile->records.items, profile->records.count));
	for (uint32_t i = 0; i < names.count; i++)
		names.items[i] = (struct ranked_name){profile->names.items[i], i};
	vec_sort(&names, compare_names);
	for (uint32_t i = 0; i < names.count; i++)
		ranks.items[names.items[i].index] = i;
	vec_each(record, records) {
		record->key.from = ranks.items[record->key.from];
		record->key.to = ranks.items[record->key.to];
	}
	vec_sort(records, compare_records);
	vec_each(record, records) {
		record->key.from = names.items[record->key.from].index;
		record->key.to = names.items[record->key.to].index;
	}
	return NULL;
}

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

struct error *fdata_write(void *model, UNUSED const struct write_options *options,
			  struct writer *out, struct warnings *warnings)
{
	const struct fdata_profile *profile = model;
	SCOPED(vec_deinit) fdata_record_vec sorted = {0};
	if (!profile->is_in_order)
		TRY(sort(profile, &sorted));
	const fdata_record_vec records = {.raw = profile->is_in_order ? profile->records.raw
								      : sorted.raw};

	/* The one order of these two lines that llvm-bolt reads. */
	if (profile->is_no_lbr) {
		fdata_put_no_lbr(out, profile);
		put_char(out, '\n');
	}
	if (profile->is_bolted)
		put_text(out, "boltedcollection\n");
	vec_each(record, &records) {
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
	if (!profile->has_huge_counts)
		return NULL;
	return warn(warnings,
		    error_fix(error_new(FINDING_HUGE_COUNTS, "an input has counts of 2^63 or "
							     "more, which llvm-bolt refuses"),
			      "check how that input was made"));
}
