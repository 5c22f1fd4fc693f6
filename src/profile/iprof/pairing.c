#include "profile/iprof/pairing.h"

/* A method with more pairs of points than this keeps them unpaired. */
enum { MAX_ALIGNED_PAIRS = 1 << 22 };

struct outcome {
	struct {
		struct point_key point;
		uint64_t outcome;
	} key;
	uint64_t counts[2];
};

/* The callee is 0 for the innermost frame of a sample. */
struct call_site {
	struct {
		uint64_t caller, callee;
		int64_t bci;
	} key;
	bool is_seen[2];
};

struct evidence {
	struct iprof_pairing *pairing;
	size_t side;
	MAP(struct outcome) outcomes;
	MAP(struct call_site) calls;
	/* With an offset of 0: which sides make the call at an offset where the other does not. */
	MAP(struct call_site) own_calls;
	VEC(struct paired_point *) in_order[2];
	VEC(uint32_t) scores;
	struct writer name;
};

static void evidence_deinit(struct evidence *evidence)
{
	map_deinit(&evidence->outcomes);
	map_deinit(&evidence->calls);
	map_deinit(&evidence->own_calls);
	vec_deinit(&evidence->in_order[0]);
	vec_deinit(&evidence->in_order[1]);
	vec_deinit(&evidence->scores);
	writer_deinit(&evidence->name);
}

static uint64_t method_key(const struct iprof_pairing *pairing, size_t side,
			   const struct iprof_frame *frame)
{
	size_t row = iprof_row_number(&pairing->profiles[side]->methods, frame->method);
	return pairing->method_keys[side].items[row];
}

struct paired_method *paired_method_of(const struct iprof_pairing *pairing, size_t side,
				       const struct iprof_frame *frame)
{
	return map_find(&pairing->methods, &(uint64_t){method_key(pairing, side, frame)});
}

static bool is_point(enum iprof_section section, const struct iprof_entry *entry)
{
	return iprof_sections[section].shape != IPROF_BARE_COUNT && entry->frames.items[0].bci >= 0;
}

static struct point_key point_key(const struct iprof_pairing *pairing, size_t side,
				  enum iprof_section section, const struct iprof_entry *entry)
{
	const struct iprof_frame *frame = entry->frames.items;
	return (struct point_key){method_key(pairing, side, frame), frame->bci, section};
}

struct paired_point *paired_point_of(const struct iprof_pairing *pairing, size_t side,
				     enum iprof_section section, const struct iprof_entry *entry)
{
	struct point_key key = point_key(pairing, side, section, entry);
	return is_point(section, entry) ? map_find(&pairing->points, &key) : NULL;
}

uint64_t paired_outcome(const struct iprof_pairing *pairing, size_t side,
			enum iprof_section section, const struct iprof_record *record)
{
	if (iprof_sections[section].shape != IPROF_TYPE_COUNT)
		return (uint32_t)record->arm;
	size_t row = iprof_row_number(&pairing->profiles[side]->types, record->type);
	return pairing->type_keys[side].items[row];
}

static struct error *name_rows(struct evidence *evidence)
{
	struct iprof_pairing *pairing = evidence->pairing;
	const struct iprof *profile = pairing->profiles[evidence->side];
	vec_each(row, &profile->types.rows)
		TRY_ALLOC(vec_push(&pairing->type_keys[evidence->side],
				   site_key_name(0, iprof_name(&profile->types, row))));
	vec_each(row, &profile->methods.rows) {
		evidence->name.buffer.count = 0;
		iprof_put_method(&evidence->name, profile, row->id);
		TRY_ALLOC(vec_push(&pairing->method_keys[evidence->side],
				   site_key_name(0, writer_text(&evidence->name))));
	}
	return writer_error(&evidence->name);
}

static struct error *note_point(struct evidence *evidence, enum iprof_section section,
				const struct iprof_entry *entry)
{
	size_t side = evidence->side, arms = 0;
	struct outcome wanted = {.key.point = point_key(evidence->pairing, side, section, entry)};
	struct paired_point *point = map_insert(&evidence->pairing->points, &wanted.key.point);
	TRY_ALLOC(point);
	uint64_t jumps = 0;
	vec_each(record, &entry->records) {
		wanted.key.outcome = paired_outcome(evidence->pairing, side, section, record);
		struct outcome *outcome = map_insert(&evidence->outcomes, &wanted.key);
		TRY_ALLOC(outcome);
		add_to(&outcome->counts[side], record->count);
		if (section != IPROF_CONDITIONALS)
			continue;
		arms++;
		jumps += site_key(0, (uint32_t)record->target - (uint32_t)point->key.bci);
		point->has_unsure_jumps |= record->target < 0;
	}
	point->has_unsure_jumps |= point->is_seen[side] && point->jumps[side] != jumps;
	point->is_seen[side] = true;
	point->jumps[side] = jumps;
	point->arms[side] = MAX(point->arms[side], arms);
	return NULL;
}

static struct error *note_entry(void *self, enum iprof_section section, struct iprof_entry *entry)
{
	struct evidence *evidence = self;
	if (section == IPROF_MONITORS)
		return NULL;
	uint64_t callee = 0;
	vec_each(frame, &entry->frames) {
		uint64_t key = method_key(evidence->pairing, evidence->side, frame);
		struct paired_method *method = map_insert(&evidence->pairing->methods, &key);
		TRY_ALLOC(method);
		method->ran[evidence->side] = true;
		method->has_counters |= section != IPROF_SAMPLES;
		if ((callee || section == IPROF_SAMPLES) && frame->bci >= 0) {
			struct call_site wanted = {.key = {key, callee, frame->bci}};
			struct call_site *call = map_insert(&evidence->calls, &wanted.key);
			TRY_ALLOC(call);
			call->is_seen[evidence->side] = true;
		}
		callee = key;
	}
	return is_point(section, entry) ? note_point(evidence, section, entry) : NULL;
}

static void find_new_outcomes(struct evidence *evidence)
{
	struct iprof_pairing *pairing = evidence->pairing;
	vec_each(method, &pairing->methods)
		method->largest_new[0] = method->largest_new[1] = 0;
	vec_each(outcome, &evidence->outcomes) {
		const struct paired_point *point = map_find(&pairing->points, &outcome->key.point);
		struct paired_method *method = map_find(&pairing->methods, &point->key.method);
		for (size_t side = 0; side < 2; side++) {
			struct outcome wanted = *outcome;
			wanted.key.point.bci = point->partner[side];
			const struct outcome *other = map_find(&evidence->outcomes, &wanted.key);
			if (point->is_paired[side] && !(other && other->counts[!side]))
				method->largest_new[side] =
					MAX(method->largest_new[side], outcome->counts[side]);
		}
	}
}

/*
 * In one bytecode, a conditional has one set of targets, and a run reaches a point that another did
 * not only by an arm that the other never took.
 */
static void find_changed_methods(struct evidence *evidence)
{
	struct iprof_pairing *pairing = evidence->pairing;
	vec_each(point, &pairing->points) {
		struct paired_method *method = map_find(&pairing->methods, &point->key.method);
		bool is_shared = point->is_seen[0] && point->is_seen[1];
		point->is_paired[0] = point->is_paired[1] = is_shared;
		point->partner[0] = point->partner[1] = point->key.bci;
		method->has_own_point[point->is_seen[1]] |= !is_shared;
		method->has_changed |=
			is_shared && !point->has_unsure_jumps && point->jumps[0] != point->jumps[1];
	}
	find_new_outcomes(evidence);
	vec_each(method, &pairing->methods)
		method->has_changed |= method->has_own_point[0] && method->has_own_point[1] &&
				       !(method->largest_new[0] && method->largest_new[1]);
}

/* 0 if they cannot be one. Counts have no say, or a new workload would pass for a new build. */
static uint32_t likeness(const struct paired_point *a, const struct paired_point *b)
{
	if (a->key.section != b->key.section || a->arms[0] != b->arms[1])
		return 0;
	return a->jumps[0] != b->jumps[1] ? 2 : a == b ? 5 : 4;
}

/* Pairs the points of one method, keeping their order, so that they are as alike as can be. */
static struct error *align(struct evidence *evidence, struct paired_point **a, size_t rows,
			   struct paired_point **b, size_t columns)
{
	if (rows * columns > MAX_ALIGNED_PAIRS)
		return NULL;
	size_t width = columns + 1;
	TRY_ALLOC(vec_reset(&evidence->scores, (rows + 1) * width));
	uint32_t *best = evidence->scores.items;
	for (size_t i = rows; i-- > 0;)
		for (size_t j = columns, at = i * width + j - 1; j-- > 0; at--) {
			uint32_t skipping = MAX(best[at + 1], best[at + width]);
			best[at] = MAX(skipping, best[at + width + 1] + likeness(a[i], b[j]));
		}
	for (size_t i = 0, j = 0; i < rows && j < columns;) {
		size_t at = i * width + j;
		uint32_t score = likeness(a[i], b[j]);
		if (score && best[at] == best[at + width + 1] + score) {
			a[i]->is_paired[0] = b[j]->is_paired[1] = true;
			a[i]->partner[0] = b[j]->key.bci;
			b[j++]->partner[1] = a[i++]->key.bci;
		} else if (best[at] == best[at + width]) {
			i++;
		} else {
			j++;
		}
	}
	return NULL;
}

static int compare_points(const void *left, const void *right)
{
	const struct point_key *a = &(*(struct paired_point *const *)left)->key;
	const struct point_key *b = &(*(struct paired_point *const *)right)->key;
	return COMPARE(a->method, b->method)
		       ?: COMPARE(a->bci, b->bci) ?: COMPARE(a->section, b->section);
}

/* A changed method has points on both sides, so the two lists have the same methods in turn. */
static struct error *align_changed_methods(struct evidence *evidence)
{
	struct iprof_pairing *pairing = evidence->pairing;
	for (size_t side = 0; side < 2; side++) {
		vec_each(point, &pairing->points) {
			if (!map_find(&pairing->methods, &point->key.method)->has_changed)
				continue;
			point->is_paired[side] = false;
			if (point->is_seen[side])
				TRY_ALLOC(vec_push(&evidence->in_order[side], point));
		}
		vec_sort(&evidence->in_order[side], compare_points);
	}
	for (size_t ends[2] = {0}; ends[0] < evidence->in_order[0].count;) {
		size_t starts[2] = {ends[0], ends[1]};
		uint64_t method = evidence->in_order[0].items[ends[0]]->key.method;
		for (size_t side = 0; side < 2; side++)
			while (ends[side] < evidence->in_order[side].count &&
			       evidence->in_order[side].items[ends[side]]->key.method == method)
				ends[side]++;
		TRY(align(evidence, evidence->in_order[0].items + starts[0], ends[0] - starts[0],
			  evidence->in_order[1].items + starts[1], ends[1] - starts[1]));
	}
	find_new_outcomes(evidence);
	return NULL;
}

/*
 * Each side calls one method at an offset of its own. Counters show whether other arms led there.
 * Samples do not, so they must agree on no offset of the caller, and show it for two callees.
 */
static struct error *find_moved_calls(struct evidence *evidence)
{
	struct iprof_pairing *pairing = evidence->pairing;
	vec_each(call, &evidence->calls) {
		if (call->is_seen[0] && call->is_seen[1]) {
			map_find(&pairing->methods, &call->key.caller)->has_shared_call = true;
			continue;
		}
		struct call_site wanted = {.key = {call->key.caller, call->key.callee, 0}};
		struct call_site *own = map_insert(&evidence->own_calls, &wanted.key);
		TRY_ALLOC(own);
		own->is_seen[call->is_seen[1]] = true;
	}
	vec_each(own, &evidence->own_calls)
		if (own->is_seen[0] && own->is_seen[1] && own->key.callee)
			map_find(&pairing->methods, &own->key.caller)->moved_callees++;
	vec_each(method, &pairing->methods) {
		bool took_other_arms = method->largest_new[0] || method->largest_new[1];
		method->has_moved_calls =
			method->has_changed ||
			(method->has_counters
				 ? method->moved_callees >= 1 && !took_other_arms
				 : method->moved_callees >= 2 && !method->has_shared_call);
	}
	return NULL;
}

struct error *iprof_pair(struct iprof_pairing *pairing, const struct iprof *a,
			 const struct iprof *b)
{
	pairing->profiles[0] = a;
	pairing->profiles[1] = b;
	SCOPED(evidence_deinit) struct evidence evidence = {.pairing = pairing};
	for (; evidence.side < 2; evidence.side++) {
		TRY(name_rows(&evidence));
		TRY(iprof_each_entry(pairing->profiles[evidence.side], note_entry, &evidence));
	}
	find_changed_methods(&evidence);
	TRY(align_changed_methods(&evidence));
	return find_moved_calls(&evidence);
}

void iprof_pairing_deinit(struct iprof_pairing *pairing)
{
	for (size_t side = 0; side < 2; side++) {
		vec_deinit(&pairing->method_keys[side]);
		vec_deinit(&pairing->type_keys[side]);
	}
	map_deinit(&pairing->methods);
	map_deinit(&pairing->points);
}
