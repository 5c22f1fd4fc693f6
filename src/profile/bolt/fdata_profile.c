#include "profile/bolt/fdata_profile.h"

enum { MAX_EVENTS = 256, BATCH_SIZE = 32 };

/* The last word overlaps the one before: copying a shorter tail costs more than all the rest. */
static uint64_t hash_name(const char *text, size_t length)
{
	enum { WORD = sizeof(uint64_t) };
	uint64_t hash = length;
	if (length < WORD) {
		for (size_t at = 0; at < length; at++)
			hash = hash << 8 | (uint8_t)text[at];
		return hash_mix(0, hash);
	}
	for (size_t at = 0; at + WORD < length; at += WORD)
		hash = hash_mix(hash, load_number(text + at, WORD));
	return hash_mix(hash, load_number(text + length - WORD, WORD));
}

struct error *fdata_add_name(struct fdata_profile *profile, const char *text, size_t length,
			     uint32_t flag, uint32_t *index)
{
	for (uint64_t key = hash_name(text, length) + flag;; key++) {
		struct fdata_name *name = map_insert(&profile->names, &key);
		TRY_ALLOC(name);
		if (!name->text) {
			char *copy = arena_alloc(&profile->name_texts, length + 1);
			TRY_ALLOC(copy);
			*name = (struct fdata_name){key, memcpy(copy, text, length),
						    (uint32_t)length, flag};
		} else if (name->flag != flag || name->length != length ||
			   memcmp(name->text, text, length) != 0) {
			continue;
		}
		*index = (uint32_t)(name - profile->names.items);
		return NULL;
	}
}

struct error *fdata_add_event(struct fdata_profile *profile, const char *text, size_t length)
{
	TRY_ALLOC(
		texts_insert(&profile->events, intern_bytes(&profile->event_texts, text, length)));
	return profile->events.count <= MAX_EVENTS
		       ? NULL
		       : error_new(FINDING_DAMAGED, "no_lbr names more than the limit of %d events",
				   MAX_EVENTS);
}

/* In batches, so that their cache misses overlap. */
static struct error *add_to_index(struct fdata_profile *profile, const struct fdata_record *records,
				  size_t count, struct merging *merging)
{
	struct map *map = &profile->records.map;
	for (size_t first = 0; first < count; first += BATCH_SIZE) {
		const struct fdata_record *batch = records + first;
		size_t size = MIN(count - first, BATCH_SIZE);
		uint64_t hashes[BATCH_SIZE];
		for (size_t i = 0; i < size; i++) {
			hashes[i] = hash_bytes(&batch[i].key, sizeof(batch->key));
			map_prefetch_slot(map, hashes[i]);
		}
		for (size_t i = 0; i < size; i++)
			map_prefetch_entry(map, hashes[i], sizeof(*batch));
		for (size_t i = 0; i < size; i++) {
			struct fdata_record *sum = map_insert_hashed(
				map, &batch[i].key, hashes[i], sizeof(sum->key), sizeof(*sum));
			TRY_ALLOC(sum);
			sum->count =
				add_counts_up_to(merging, sum->count, batch[i].count, UINT64_MAX);
			sum->mispredicted = add_counts_up_to(merging, sum->mispredicted,
							     batch[i].mispredicted, UINT64_MAX);
		}
	}
	return NULL;
}

static struct error *index_records(struct fdata_profile *profile, struct merging *merging)
{
	if (profile->is_indexed)
		return NULL;
	SCOPED(vec_deinit) fdata_record_vec list = {.raw = profile->records.raw};
	profile->records.raw = (struct vec){0};
	profile->is_indexed = true;
	return add_to_index(profile, list.items, list.count, merging);
}

static struct error *add_records(struct fdata_profile *profile, const struct fdata_record *records,
				 size_t count, struct merging *merging)
{
	TRY(index_records(profile, merging));
	return add_to_index(profile, records, count, merging);
}

struct error *fdata_add_record(struct fdata_profile *profile, const struct fdata_record *record,
			       struct merging *merging)
{
	return add_records(profile, record, 1, merging);
}

static void deinit(void *model)
{
	struct fdata_profile *profile = model;
	vec_deinit(&profile->events);
	string_pool_deinit(&profile->event_texts);
	arena_deinit(&profile->name_texts);
	map_deinit(&profile->names);
	map_deinit(&profile->records);
}

static void put_mode(struct writer *out, const struct fdata_profile *profile)
{
	put_text(out, profile->is_no_lbr ? "samples (" : "branches");
	if (profile->is_no_lbr) {
		fdata_put_no_lbr(out, profile);
		put_char(out, ')');
	}
	if (profile->is_bolted)
		put_text(out, " from an optimised binary (boltedcollection)");
}

static void describe(const void *model, struct profile_facts *facts)
{
	const struct fdata_profile *profile = model;
	facts->format = "bolt";
	facts->unit = profile->is_no_lbr ? "samples" : "branches";
	facts->site_scheme = profile->is_no_lbr ? "by samples" : "by branches";
	put_mode(&facts->details, profile);
	size_t loads = 0;
	vec_each(record, &profile->records)
		loads += fdata_is_load(profile, record);
	if (loads)
		put_format(&facts->details, ", %zu memory record%s", loads, plural(loads));
}

static struct error *scale(void *model, struct merging *merging, struct weight weight)
{
	struct fdata_profile *profile = model;
	vec_each(record, &profile->records) {
		record->count = weigh(merging, record->count, weight, UINT64_MAX);
		record->mispredicted = weigh(merging, record->mispredicted, weight, UINT64_MAX);
	}
	return NULL;
}

/* Modifiers, as in cycles:u, do not make another event. */
static bool has_events_of(const struct fdata_profile *profile, const struct fdata_profile *other)
{
	vec_each(wanted, &other->events) {
		size_t length = strcspn(*wanted, ":");
		bool found = false;
		vec_each(event, &profile->events)
			found |= strcspn(*event, ":") == length && !memcmp(*event, *wanted, length);
		if (!found)
			return false;
	}
	return true;
}

static struct error *check_alike(const struct fdata_profile *a, const struct fdata_profile *b)
{
	/* merge-fdata drops the events, so a file that names none may be of any. */
	if (a->is_no_lbr == b->is_no_lbr && a->is_bolted == b->is_bolted &&
	    (!a->events.count || !b->events.count || (has_events_of(a, b) && has_events_of(b, a))))
		return NULL;
	SCOPED(writer_deinit) struct writer first = {0};
	SCOPED(writer_deinit) struct writer second = {0};
	put_text(&first, "a profile of ");
	put_mode(&first, a);
	put_text(&second, "a profile of ");
	put_mode(&second, b);
	return unlike_profiles(writer_text(&first), writer_text(&second));
}

static struct error *merge(void *into_model, void *from_model, struct merging *merging)
{
	struct fdata_profile *into = into_model;
	const struct fdata_profile *from = from_model;
	TRY(check_alike(into, from));
	into->is_in_order = false;
	into->has_huge_counts |= from->has_huge_counts;
	vec_each(event, &from->events)
		TRY(fdata_add_event(into, *event, strlen(*event)));

	SCOPED(vec_deinit) VEC(uint32_t) indexes = {0};
	TRY_ALLOC(vec_reset(&indexes, from->names.count));
	for (size_t i = 0; i < from->names.count; i++) {
		const struct fdata_name *name = &from->names.items[i];
		TRY(fdata_add_name(into, name->text, name->length, name->flag, &indexes.items[i]));
	}
	vec_each(record, &from->records) {
		record->key.from = indexes.items[record->key.from];
		record->key.to = indexes.items[record->key.to];
	}
	return add_records(into, from->records.items, from->records.count, merging);
}

/* llvm-bolt reads signed counts. Inputs that it could read must give a sum that it can. */
static struct error *finish(void *model, struct merging *merging)
{
	struct fdata_profile *profile = model;
	/* Whatever put it in order has added up its repeats. */
	if (!profile->is_in_order)
		TRY(index_records(profile, merging));
	if (profile->has_huge_counts)
		return NULL;
	vec_each(record, &profile->records) {
		record->count = at_most(merging, record->count, INT64_MAX);
		record->mispredicted = at_most(merging, record->mispredicted, INT64_MAX);
	}
	return NULL;
}

static void name_readers(UNUSED const void *model, struct readers *readers)
{
	put_text(&readers->text, "llvm-bolt; the format has no versions");
}

static struct error *check(const void *model, struct warnings *findings, size_t *unchecked)
{
	*unchecked = 0;
	if (!((const struct fdata_profile *)model)->has_huge_counts)
		return NULL;
	struct error *finding = error_new(FINDING_HUGE_COUNTS,
					  "some counts are 2^63 or more, which llvm-bolt refuses");
	return warn(findings, with_severity(SEVERITY_ERROR,
					    error_fix(finding, "check how the profile was made")));
}

static const struct profile_format formats[] = {{.name = "bolt", .write = fdata_write}, {0}};

const struct profile_kind bolt_fdata_kind = {
	.title = "BOLT fdata profile",
	.recognise = fdata_recognise,
	.read = fdata_read,
	.tally = &fdata_tally_kind,
	.model_size = sizeof(struct fdata_profile),
	.deinit = deinit,
	.describe = describe,
	.visit = fdata_visit,
	.list_calls = fdata_list_calls,
	.scale = scale,
	.merge = merge,
	.finish = finish,
	.name_readers = name_readers,
	.check = check,
	.formats = formats,
};
