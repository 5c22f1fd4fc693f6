#include "analysis/loss.h"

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

static struct error *blame(struct loss *loss, size_t side, const struct function_weight *function,
			   enum loss_cause cause, double lost)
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
	culprit->cause = cause;
	culprit->shares[side] += function->share;
	culprit->loss += lost / 2;
	loss->shares[cause][side] += lost;
	return NULL;
}

static struct error *explain_side(struct loss *loss, size_t side, const struct placed_weights *here,
				  const struct placed_weights *there)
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
				  lost > NEGLIGIBLE ? lost : 0));
	}
	return NULL;
}

static int compare_cost(const void *left, const void *right)
{
	const struct culprit *a = left, *b = right;
	return COMPARE(b->loss, a->loss) ?: strcmp(a->name, b->name);
}

struct error *explain_loss(struct loss *loss, const struct comparison *comparison)
{
	const struct weights *a = comparison->profiles.items, *b = a + 1;
	bool by_function = compares_by_function(comparison, 0, 1);
	const struct placed_weights *first = by_function ? &a->by_function : &a->by_site;
	const struct placed_weights *second = by_function ? &b->by_function : &b->by_site;
	TRY(explain_side(loss, 0, first, second));
	TRY(explain_side(loss, 1, second, first));
	loss->overlap_ignoring_renames =
		by_function ? overlap_of(comparison, 0, 1)
			    : overlap_of_sites(&a->by_stable_name, &b->by_stable_name, NULL);

	vec_sort(&loss->culprits, compare_cost);
	while (loss->culprits.count > 0 && vec_last(&loss->culprits).loss == 0)
		loss->culprits.count--;
	return NULL;
}

void loss_deinit(struct loss *loss)
{
	map_deinit(&loss->culprits);
}
