#include "profile/iprof/add_up.h"

#include "profile/iprof/iprof.h"

/* Arms are matched in sorted order, but written in the order that GraalVM gave them. */
struct arm {
	struct iprof_record record;
	size_t position;
};

/* The arms of one conditional, sorted. */
struct version {
	struct arm *arms;
	size_t first, count;
};

struct entry_adder {
	const struct iprof *profile;
	enum iprof_section section;
	enum on_conflict policy;
	struct merging *merging;
	struct iprof_entries result;

	/* Of the context at hand. */
	struct iprof_entry entry;
	VEC(struct arm) arms;
	VEC(struct version) versions;
};

static void adder_deinit(struct entry_adder *adder)
{
	writer_deinit(&adder->result.bytes);
	iprof_entry_deinit(&adder->entry);
	vec_deinit(&adder->arms);
	vec_deinit(&adder->versions);
}

static int compare_records(const struct iprof_record *a, const struct iprof_record *b)
{
	return COMPARE(a->target, b->target) ?: COMPARE(a->arm, b->arm);
}

/* A site may repeat an arm; the repeats are matched in order. */
static int compare_arms(const void *left, const void *right)
{
	const struct arm *a = left, *b = right;
	return compare_records(&a->record, &b->record) ?: COMPARE(a->position, b->position);
}

static int compare_shapes(const struct version *a, const struct version *b)
{
	int order = COMPARE(a->count, b->count);
	for (size_t i = 0; !order && i < a->count; i++)
		order = compare_records(&a->arms[i].record, &b->arms[i].record);
	return order;
}

static int compare_versions(const void *left, const void *right)
{
	const struct version *a = left, *b = right;
	int order = compare_shapes(a, b);
	for (size_t i = 0; !order && i < a->count; i++)
		order = COMPARE(a->arms[i].position, b->arms[i].position);
	return order;
}

static void add_count(struct entry_adder *adder, struct iprof_record *sum, uint64_t count)
{
	sum->count = add_counts_up_to(adder->merging, sum->count, count, IPROF_MAX_COUNT);
}

/* For bare counts, and counts by type. */
static struct error *put_histogram(struct entry_adder *adder)
{
	struct iprof_entry *entry = &adder->entry;
	vec_sort(&adder->arms, compare_arms);
	entry->records.count = 0;
	vec_each(arm, &adder->arms) {
		if (arm == adder->arms.items || arm[-1].record.type != arm->record.type)
			TRY_ALLOC(vec_push(&entry->records,
					   (struct iprof_record){.type = arm->record.type}));
		add_count(adder, &vec_last(&entry->records), arm->record.count);
	}
	return iprof_add_entry(&adder->result, adder->section, entry);
}

static struct error *put_version(struct entry_adder *adder, const struct version *version)
{
	TRY_ALLOC(vec_reset(&adder->entry.records, version->count));
	for (const struct arm *arm = version->arms; arm < version->arms + version->count; arm++)
		adder->entry.records.items[arm->position] = arm->record;
	return iprof_add_entry(&adder->result, adder->section, &adder->entry);
}

static uint64_t weight_of(const struct version *version)
{
	uint64_t weight = 0;
	for (size_t i = 0; i < version->count; i++)
		add_to(&weight, version->arms[i].record.count);
	return weight;
}

static struct error *report_dropped(const struct entry_adder *adder, const struct version *kept)
{
	uint64_t dropped = 0;
	vec_each(version, &adder->versions)
		if (version != kept)
			add_to(&dropped, weight_of(version));

	SCOPED(writer_deinit) struct writer method = {0};
	SCOPED(writer_deinit) struct writer callers = {0};
	const struct iprof_frame *site = &adder->entry.frames.items[0];
	iprof_put_method(&method, adder->profile, site->method);
	iprof_put_callers(&callers, adder->profile, &adder->entry);
	TRY(report_conflict(adder->merging, writer_text(&method),
			    "the conditional @%d%s has %zu different sets of arms: kept the one "
			    "with a count of %" PRIu64 ", and dropped %" PRIu64,
			    site->bci, writer_text(&callers), adder->versions.count,
			    weight_of(kept), dropped));
	TRY_ALLOC(!method.failure && !callers.failure);
	return NULL;
}

/* Leaves one version for each set of arms. */
static void add_up_versions(struct entry_adder *adder)
{
	vec_each(version, &adder->versions) {
		version->arms = adder->arms.items + version->first;
		qsort(version->arms, version->count, sizeof(struct arm), compare_arms);
	}
	vec_sort(&adder->versions, compare_versions);
	struct version *sum = NULL;
	size_t distinct = 0;
	vec_each(version, &adder->versions) {
		bool is_new = !sum || compare_shapes(sum, version) != 0;
		if (is_new) {
			sum = &adder->versions.items[distinct++];
			*sum = *version;
		}
		for (size_t i = 0; i < sum->count; i++)
			add_count(adder, &sum->arms[i].record,
				  is_new ? 0 : version->arms[i].record.count);
	}
	adder->versions.count = distinct;
}

static struct error *put_conditional(struct entry_adder *adder)
{
	add_up_versions(adder);
	if (adder->policy == KEEP_EVERY_VERSION || adder->versions.count == 1) {
		vec_each(version, &adder->versions)
			TRY(put_version(adder, version));
		return NULL;
	}
	const struct version *heaviest = adder->versions.items;
	uint64_t most = 0;
	vec_each(version, &adder->versions) {
		if (weight_of(version) > most) {
			heaviest = version;
			most = weight_of(version);
		}
	}
	TRY(report_dropped(adder, heaviest));
	return put_version(adder, heaviest);
}

static struct error *gather(struct entry_adder *adder, const uint8_t *packed)
{
	TRY(iprof_unpack(&packed, adder->section, &adder->entry));
	struct version version = {.first = adder->arms.count, .count = adder->entry.records.count};
	TRY_ALLOC(vec_push(&adder->versions, version) && vec_reserve(&adder->arms, version.count));
	for (size_t i = 0; i < version.count; i++)
		adder->arms.items[adder->arms.count++] =
			(struct arm){adder->entry.records.items[i], i};
	return NULL;
}

static int compare_entries(const void *a, const void *b)
{
	return iprof_compare_contexts(*(const uint8_t *const *)a, *(const uint8_t *const *)b);
}

struct error *iprof_add_up(struct iprof *profile, enum iprof_section section,
			   enum on_conflict policy, struct merging *merging)
{
	struct iprof_entries *entries = &profile->sections[section];
	SCOPED(adder_deinit)
	struct entry_adder adder = {profile, section, policy, merging,
				    .result.present = entries->present};
	SCOPED(vec_deinit) VEC(const uint8_t *) sorted = {0};
	TRY_ALLOC(vec_reset(&sorted, entries->count));
	const uint8_t *at = entries->bytes.buffer.items;
	vec_each(packed, &sorted) {
		*packed = at;
		TRY(iprof_unpack(&at, section, &adder.entry));
	}
	vec_sort(&sorted, compare_entries);

	vec_each(packed, &sorted) {
		TRY(gather(&adder, *packed));
		if (packed != &vec_last(&sorted) && compare_entries(packed, packed + 1) == 0)
			continue;
		TRY(section == IPROF_CONDITIONALS ? put_conditional(&adder)
						  : put_histogram(&adder));
		adder.arms.count = adder.versions.count = 0;
	}
	struct iprof_entries old = *entries;
	*entries = adder.result;
	adder.result = old;
	return NULL;
}
