/* The view of fdata: a site is a branch or a sampled offset. */
#include "profile/bolt/fdata_profile.h"
#include "profile/bolt/symbol.h"

struct owned_record {
	uint64_t owner, offset;
	const struct fdata_record *record;
};

struct visit {
	const struct fdata_profile *profile;
	const struct site_visitor *visitor;
	VEC(struct owned_record) records;
	number_vec entries; /* by name */
	struct writer text;
};

static void visit_deinit(struct visit *visit)
{
	vec_deinit(&visit->records);
	vec_deinit(&visit->entries);
	writer_deinit(&visit->text);
}

/* A branch belongs to its source, unless that is outside the binary. */
static struct error *group_records(struct visit *visit)
{
	const struct fdata_profile *profile = visit->profile;
	TRY_ALLOC(vec_reset(&visit->entries, profile->names.count));
	vec_each(record, &profile->records) {
		const struct fdata_record_key *key = &record->key;
		bool is_branch = !profile->is_no_lbr && !fdata_is_load(profile, record);
		bool arrives = is_branch && fdata_function(profile, key->to);
		uint32_t owner =
			arrives && !fdata_function(profile, key->from) ? key->to : key->from;
		TRY_ALLOC(vec_push(&visit->records,
				   (struct owned_record){owner, key->from_offset, record}));
		uint64_t *entries = &visit->entries.items[key->to];
		if (arrives && key->to_offset == 0)
			*entries = saturating_add(*entries, record->count);
	}
	TRY_ALLOC(vec_sort_by(&visit->records, offset) && vec_sort_by(&visit->records, owner));
	return NULL;
}

static void put_place(struct visit *visit, const struct owned_record *owned, bool is_load)
{
	const struct fdata_record *record = owned->record;
	struct writer *out = &visit->text;
	out->buffer.count = 0;
	if (record->key.from == owned->owner)
		put_format(out, "0x%" PRIx64, record->key.from_offset);
	else
		put_text(out, "outside");
	if (is_load || !visit->profile->is_no_lbr)
		put_format(out, " %s 0x%" PRIx64, is_load ? "loads" : "->", record->key.to_offset);
	if (record->mispredicted)
		put_format(out, " (%" PRIu64 " mispredicted)", record->mispredicted);
}

static struct error *visit_record(struct visit *visit, const struct owned_record *owned,
				  bool wants_details)
{
	const struct fdata_record_key *key = &owned->record->key;
	bool is_load = fdata_is_load(visit->profile, owned->record);
	if (is_load && !wants_details)
		return NULL;
	struct site site = {
		.kind = is_load ? SITE_VALUE : SITE_COUNT,
		.key = site_key(site_key(site_key(0, key->from == owned->owner), key->from_offset),
				key->to_offset),
		.count = owned->record->count,
	};
	const char *target = visit->profile->names.items[key->to].text;
	if (key->to != owned->owner)
		site.key = site_key_name(site.key, target);
	if (wants_details) {
		put_place(visit, owned, is_load);
		site.place = writer_text(&visit->text);
		site.name = key->to != owned->owner ? target : NULL;
		TRY(writer_error(&visit->text));
	}
	return visit->visitor->site(visit->visitor->self, &site);
}

struct error *fdata_visit(const void *model, const struct site_visitor *visitor)
{
	const struct fdata_profile *profile = model;
	SCOPED(visit_deinit) struct visit visit = {.profile = profile, .visitor = visitor};
	TRY(group_records(&visit));
	for (size_t i = 0, next = 0; i < profile->names.count; i++) {
		size_t first = next;
		while (next < visit.records.count && visit.records.items[next].owner == i)
			next++;
		if (first == next && !visit.entries.items[i])
			continue;
		const char *name = profile->names.items[i].text;
		struct function_view function = {
			.name = name,
			.symbol = bolt_symbol(name, &visit.text),
			.has_entry_count = !profile->is_no_lbr,
			.entry_count = visit.entries.items[i],
		};
		TRY(writer_error(&visit.text));
		bool wants_details = false;
		TRY(visitor->function(visitor->self, &function, &wants_details));
		for (; first < next; first++)
			TRY(visit_record(&visit, &visit.records.items[first], wants_details));
	}
	return NULL;
}

/* A branch into the middle of a function, or out of the binary, may be a return. */
struct error *fdata_list_calls(const void *model, struct call_list *list)
{
	const struct fdata_profile *profile = model;
	vec_each(record, &profile->records) {
		const char *caller = fdata_function(profile, record->key.from),
			   *callee = fdata_function(profile, record->key.to);
		if (!profile->is_no_lbr && !fdata_is_load(profile, record) && callee &&
		    record->key.to_offset == 0)
			TRY(call_list_count(list, caller ?: UNKNOWN_FUNCTION, callee,
					    record->count));
	}
	return NULL;
}
