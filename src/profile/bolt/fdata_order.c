/* Putting fdata's records in the order in which they are written: by name, then by offset. */
#include "base/workers.h"
#include "profile/bolt/fdata_profile.h"

/* Sorted by one thread at a time, and enough to be worth starting it. */
enum { NAMES_PER_TASK = 256 };

struct ranked_name {
	struct fdata_name name;
	uint32_t index;
};

struct ordering {
	VEC(struct ranked_name) names;
	VEC(uint32_t) ranks;	  /* by index */
	number_vec ends;	  /* by rank: where the records from that name end */
	fdata_record_vec records; /* `to` is a rank until they are sorted */
};

static void ordering_deinit(struct ordering *ordering)
{
	vec_deinit(&ordering->names);
	vec_deinit(&ordering->ranks);
	vec_deinit(&ordering->ends);
	vec_deinit(&ordering->records);
}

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
	int order = COMPARE(a->from_offset, b->from_offset) ?: COMPARE(a->to, b->to);
	return order ?: COMPARE(a->to_offset, b->to_offset);
}

static struct error *group_by_name(struct ordering *ordering, const struct fdata_profile *profile)
{
	size_t count = profile->names.count;
	TRY_ALLOC(vec_reset(&ordering->names, count) && vec_reset(&ordering->ranks, count) &&
		  vec_reset(&ordering->ends, count + 1) &&
		  vec_reserve(&ordering->records, profile->records.count));
	for (uint32_t i = 0; i < count; i++)
		ordering->names.items[i] = (struct ranked_name){profile->names.items[i], i};
	vec_sort(&ordering->names, compare_names);
	uint32_t *ranks = ordering->ranks.items;
	for (uint32_t i = 0; i < count; i++)
		ranks[ordering->names.items[i].index] = i;

	/* Each is first where its records start, and moves on as they are placed. */
	uint64_t *ends = ordering->ends.items;
	vec_each(record, &profile->records)
		ends[ranks[record->key.from] + 1]++;
	for (size_t i = 0; i < count; i++)
		ends[i + 1] += ends[i];
	vec_each(record, &profile->records) {
		struct fdata_record *placed =
			&ordering->records.items[ends[ranks[record->key.from]]++];
		*placed = *record;
		placed->key.to = ranks[record->key.to];
	}
	ordering->records.count = profile->records.count;
	return NULL;
}

static struct error *sort_some(void *shared, UNUSED size_t worker, size_t task)
{
	const struct ordering *ordering = shared;
	size_t end = MIN((task + 1) * NAMES_PER_TASK, ordering->names.count);
	for (size_t rank = task * NAMES_PER_TASK; rank < end; rank++) {
		size_t first = rank ? ordering->ends.items[rank - 1] : 0,
		       count = ordering->ends.items[rank] - first;
		struct fdata_record *records = ordering->records.items + first;
		qsort(records, count, sizeof(*records), compare_records);
		for (size_t i = 0; i < count; i++)
			records[i].key.to = ordering->names.items[records[i].key.to].index;
	}
	return NULL;
}

struct error *fdata_order_by_name(struct fdata_profile *profile)
{
	SCOPED(ordering_deinit) struct ordering ordering = {0};
	TRY(group_by_name(&ordering, profile));
	map_deinit(&profile->records);
	profile->is_indexed = false;
	TRY(workers_for(workers_available(),
			(ordering.names.count + NAMES_PER_TASK - 1) / NAMES_PER_TASK, sort_some,
			&ordering));
	profile->records.raw = ordering.records.raw;
	ordering.records.raw = (struct vec){0};
	profile->is_in_order = true;
	return NULL;
}
