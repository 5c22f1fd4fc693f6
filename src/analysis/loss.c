#include "analysis/loss.h"

#include "profile/iprof/rebuild.h"

/* Smaller shares are errors of rounding. */
#define NEGLIGIBLE 1e-9

typedef MAP(struct { uint64_t key; }) key_set;

static uint64_t shape_key(const struct function_weight *function)
{
	return site_key(function->stable_name, function->key.hash);
}

/*
 * Only a function that `here` lacks can be the new form of one of its own: the instances of a Rust
 * generic have the same stable name, and one that is missing was not renamed to another.
 */
static struct error *list_unmatched(const struct placed_weights *there,
				    const struct placed_weights *here, key_set *names,
				    key_set *shapes)
{
	vec_each(function, &there->functions) {
		uint64_t shape = shape_key(function);
		if (!map_find(&here->functions, &function->key))
			TRY_ALLOC(map_insert(names, &function->stable_name) &&
				  map_insert(shapes, &shape));
	}
	return NULL;
}

static enum loss_cause find_cause(const struct function_weight *function,
				  const struct placed_weights *there, const key_set *names,
				  const key_set *shapes)
{
	const struct function_weight *match = map_find(&there->functions, &function->key);
	if (match)
		return match->share > 0 ? LOSS_SHIFTED : LOSS_ONLY_HERE;
	uint64_t shape = shape_key(function);
	if (map_find(shapes, &shape))
		return LOSS_RENAMED;
	return map_find(names, &function->stable_name) ? LOSS_HASH_CHANGED : LOSS_ONLY_HERE;
}

/* Each step is credited with as much as it takes from the method's loss. */
static void split_by_builds(double parts[ALL_LOSS_CAUSES], const struct rebuilt_method *method,
			    size_t side)
{
	static const enum loss_cause causes[REBUILD_STEPS] = {[WITHOUT_MOVES] = LOSS_MOVED,
							      [WITHOUT_INLINING] = LOSS_INLINED,
							      [WITHOUT_UNPAIRED] = LOSS_UNPAIRED};
	double whole = parts[LOSS_SHIFTED], recorded = method->lost[AS_RECORDED][side];
	for (size_t step = WITHOUT_MOVES; step < REBUILD_STEPS && recorded > 0; step++) {
		double left = whole * (method->lost[step][side] / recorded);
		if (parts[LOSS_SHIFTED] - left <= NEGLIGIBLE)
			continue;
		left = left > NEGLIGIBLE ? left : 0;
		parts[causes[step]] = parts[LOSS_SHIFTED] - left;
		parts[LOSS_SHIFTED] = left;
	}
}

static struct error *blame(struct loss *loss, size_t side, const struct function_weight *function,
			   enum loss_cause cause, double lost, const struct iprof_rebuild *rebuild)
{
	/* The old and the new form of a function are one culprit. */
	bool has_two_forms = cause == LOSS_RENAMED || cause == LOSS_HASH_CHANGED;
	uint64_t key = site_key(
		has_two_forms ? function->stable_name
			      : site_key((uintptr_t)function->key.name, function->key.hash),
		cause);
	struct culprit *culprit = map_insert(&loss->culprits, &key);
	TRY_ALLOC(culprit);
	if (!culprit->name || function->label != function->key.name)
		culprit->name = function->label;
	culprit->shares[side] += function->share;
	culprit->loss += lost / 2;

	double parts[ALL_LOSS_CAUSES] = {0};
	parts[cause] = lost;
	const struct rebuilt_method *method = map_find(&rebuild->methods, &function->stable_name);
	if (method)
		split_by_builds(parts, method, side);
	for (enum loss_cause each = 0; each < ALL_LOSS_CAUSES; each++) {
		loss->shares[each][side] += parts[each];
		culprit->parts[each] += parts[each] / 2;
		if (culprit->parts[each] > culprit->parts[culprit->cause])
			culprit->cause = each;
	}
	return NULL;
}

static struct error *explain_side(struct loss *loss, size_t side, const struct placed_weights *here,
				  const struct placed_weights *there,
				  const struct iprof_rebuild *rebuild)
{
	SCOPED(vec_deinit) VEC(double) shared = {0};
	SCOPED(map_deinit) key_set names = {0};
	SCOPED(map_deinit) key_set shapes = {0};
	TRY_ALLOC(vec_reset(&shared, here->functions.count));
	overlap_of_sites(&here->sites, &there->sites, shared.items);
	TRY(list_unmatched(there, here, &names, &shapes));

	for (size_t i = 0; i < here->functions.count; i++) {
		const struct function_weight *function = &here->functions.items[i];
		double lost = function->share - shared.items[i];
		if (function->share > 0)
			TRY(blame(loss, side, function,
				  find_cause(function, there, &names, &shapes),
				  lost > NEGLIGIBLE ? lost : 0, rebuild));
	}
	return NULL;
}

static int compare_cost(const void *left, const void *right)
{
	const struct culprit *a = left, *b = right;
	return COMPARE(b->loss, a->loss) ?: strcmp(a->name, b->name);
}

static struct error *explain(struct loss *loss, const struct comparison *comparison,
			     const struct iprof_rebuild *rebuild)
{
	const struct weights *a = comparison->profiles.items, *b = a + 1;
	bool by_function = compares_by_function(comparison, 0, 1);
	const struct placed_weights *first = by_function ? &a->by_function : &a->by_site;
	const struct placed_weights *second = by_function ? &b->by_function : &b->by_site;
	TRY(explain_side(loss, 0, first, second, rebuild));
	TRY(explain_side(loss, 1, second, first, rebuild));
	loss->overlap_ignoring_renames =
		by_function ? overlap_of(comparison, 0, 1)
			    : overlap_of_sites(&a->by_stable_name, &b->by_stable_name, NULL);

	vec_sort(&loss->culprits, compare_cost);
	while (loss->culprits.count > 0 && vec_last(&loss->culprits).loss == 0)
		loss->culprits.count--;
	return NULL;
}

struct error *explain_loss(struct loss *loss, const struct comparison *comparison)
{
	const struct iprof *a = comparison->profiles.items[0].iprof.model;
	const struct iprof *b = comparison->profiles.items[1].iprof.model;
	SCOPED(iprof_rebuild_deinit) struct iprof_rebuild rebuild = {0};
	loss->has_compared_builds =
		a && b && !a->unnamed && !b->unnamed && !compares_by_function(comparison, 0, 1);
	if (loss->has_compared_builds)
		TRY(iprof_compare_builds(&rebuild, a, b));
	loss->overlap_ignoring_builds = round_overlap(rebuild.overlap);
	return explain(loss, comparison, &rebuild);
}

void loss_deinit(struct loss *loss)
{
	map_deinit(&loss->culprits);
}
