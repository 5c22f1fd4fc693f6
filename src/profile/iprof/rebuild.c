#include "profile/iprof/rebuild.h"

#include "profile/iprof/pairing.h"

/* A method with the calls that it was inlined through; or a site. */
struct tally {
	uint64_t key;
	uint64_t method;
	bool is_seen[2];
	double counts[2];
};

struct comparer {
	struct iprof_pairing pairing;
	size_t side;
	enum rebuild_step step;
	MAP(struct tally) contexts, sites;
	MAP(struct { uint64_t key; }) inlined_otherwise;
	double totals[2];
};

static void comparer_deinit(struct comparer *comparer)
{
	iprof_pairing_deinit(&comparer->pairing);
	map_deinit(&comparer->contexts);
	map_deinit(&comparer->sites);
	map_deinit(&comparer->inlined_otherwise);
}

static struct error *each_entry_of_both(struct comparer *comparer, iprof_entry_visitor *visit)
{
	for (comparer->side = 0; comparer->side < 2; comparer->side++)
		TRY(iprof_each_entry(comparer->pairing.profiles[comparer->side], visit, comparer));
	return NULL;
}

static const struct paired_method *method_at(const struct comparer *comparer,
					     const struct iprof_entry *entry, size_t depth)
{
	return paired_method_of(&comparer->pairing, comparer->side, &entry->frames.items[depth]);
}

static uint64_t with_frame(const struct comparer *comparer, uint64_t key,
			   const struct iprof_entry *entry, size_t depth)
{
	const struct paired_method *method = method_at(comparer, entry, depth);
	bool drops_offset = comparer->step >= WITHOUT_MOVES && method->has_moved_calls;
	return site_key(site_key(key, method->key),
			drops_offset ? 0 : (uint32_t)entry->frames.items[depth].bci);
}

static uint64_t context_key(const struct comparer *comparer, const struct iprof_entry *entry)
{
	uint64_t key = method_at(comparer, entry, 0)->key;
	for (size_t depth = 1; depth < entry->frames.count; depth++)
		key = with_frame(comparer, key, entry, depth);
	return key;
}

/* A sample has its whole stack, whatever was inlined. */
static bool shows_inlining(enum iprof_section section)
{
	return section != IPROF_SAMPLES && section != IPROF_MONITORS;
}

static struct error *note_context(void *self, enum iprof_section section, struct iprof_entry *entry)
{
	struct comparer *comparer = self;
	if (!shows_inlining(section))
		return NULL;
	struct tally *context =
		map_insert(&comparer->contexts, &(uint64_t){context_key(comparer, entry)});
	TRY_ALLOC(context);
	context->is_seen[comparer->side] = true;
	if (section == IPROF_CALLS)
		context->counts[comparer->side] += (double)entry->records.items[0].count;
	return NULL;
}

/*
 * The sign of other inlining is a context that the other profile has only in a shorter form, though
 * all its callers ran there too, and none of them took a new arm often enough to explain the calls.
 */
static struct error *check_context(void *self, enum iprof_section section,
				   struct iprof_entry *entry)
{
	struct comparer *comparer = self;
	if (!shows_inlining(section))
		return NULL;
	size_t side = comparer->side;
	const struct tally *context =
		map_find(&comparer->contexts, &(uint64_t){context_key(comparer, entry)});
	if (context->is_seen[!side])
		return NULL;
	uint64_t method = method_at(comparer, entry, 0)->key, key = method;
	bool has_shorter = false;
	for (size_t depth = 1; depth < entry->frames.count; depth++) {
		const struct tally *shorter = map_find(&comparer->contexts, &key);
		has_shorter |= shorter && shorter->is_seen[!side];
		const struct paired_method *caller = method_at(comparer, entry, depth);
		if (!caller->ran[!side] ||
		    2 * (double)caller->largest_new[side] > context->counts[side])
			return NULL;
		key = with_frame(comparer, key, entry, depth);
	}
	if (has_shorter)
		TRY_ALLOC(map_insert(&comparer->inlined_otherwise, &method));
	return NULL;
}

static struct error *add_sites(void *self, enum iprof_section section, struct iprof_entry *entry)
{
	struct comparer *comparer = self;
	if (section == IPROF_MONITORS)
		return NULL;
	size_t side = comparer->side;
	const struct paired_method *method = method_at(comparer, entry, 0);
	const struct paired_point *point =
		comparer->step >= WITHOUT_MOVES && method->has_changed
			? paired_point_of(&comparer->pairing, side, section, entry)
			: NULL;
	if (point && !point->is_paired[side] && comparer->step >= WITHOUT_UNPAIRED)
		return NULL;

	bool drops_callers = comparer->step >= WITHOUT_INLINING && shows_inlining(section) &&
			     map_find(&comparer->inlined_otherwise, &method->key);
	uint64_t key =
		site_key(drops_callers ? method->key : context_key(comparer, entry), section);
	int32_t bci = entry->frames.items[0].bci;
	if (section == IPROF_SAMPLES)
		key = with_frame(comparer, key, entry, 0);
	else if (point && !point->is_paired[side])
		key = site_key(site_key(key, side), (uint32_t)bci);
	else
		key = site_key(key, (uint32_t)(point && side ? point->partner[side] : bci));

	vec_each(record, &entry->records) {
		uint64_t whole =
			site_key(key, paired_outcome(&comparer->pairing, side, section, record));
		if (section == IPROF_CONDITIONALS && !point)
			whole = site_key(whole, (uint32_t)record->target);
		struct tally *site = map_insert(&comparer->sites, &whole);
		TRY_ALLOC(site);
		site->method = method->key;
		site->counts[side] += (double)record->count;
		comparer->totals[side] += (double)record->count;
	}
	return NULL;
}

static struct error *take_step(struct iprof_rebuild *rebuild, struct comparer *comparer)
{
	double *totals = comparer->totals;
	map_deinit(&comparer->sites);
	totals[0] = totals[1] = rebuild->overlap = 0;
	TRY(each_entry_of_both(comparer, add_sites));
	vec_each(site, &comparer->sites) {
		struct rebuilt_method *method = map_insert(&rebuild->methods, &site->method);
		TRY_ALLOC(method);
		double a = 100 * site->counts[0] / MAX(totals[0], 1);
		double b = 100 * site->counts[1] / MAX(totals[1], 1);
		double shared = MIN(a, b);
		method->lost[comparer->step][0] += a - shared;
		method->lost[comparer->step][1] += b - shared;
		rebuild->overlap += shared;
	}
	return NULL;
}

struct error *iprof_compare_builds(struct iprof_rebuild *rebuild, const struct iprof *a,
				   const struct iprof *b)
{
	SCOPED(comparer_deinit) struct comparer comparer = {.step = WITHOUT_MOVES};
	TRY(iprof_pair(&comparer.pairing, a, b));
	TRY(each_entry_of_both(&comparer, note_context));
	TRY(each_entry_of_both(&comparer, check_context));
	map_deinit(&comparer.contexts);
	for (comparer.step = 0; comparer.step < REBUILD_STEPS; comparer.step++)
		TRY(take_step(rebuild, &comparer));
	return NULL;
}

void iprof_rebuild_deinit(struct iprof_rebuild *rebuild)
{
	map_deinit(&rebuild->methods);
}
