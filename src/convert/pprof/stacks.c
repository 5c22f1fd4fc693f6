#include "convert/pprof/stacks.h"

/* One caller, and those that it takes to get past Go's wrappers. */
enum { MAX_INFERRED_CALLERS = 4 };

struct leaf {
	const struct place *place;
	uint32_t context;
	uint64_t hash; /* of the addresses, since the numbers of contexts depend on the threads */
};

static struct error *push_frame(struct stacks *stacks, const struct place *place)
{
	bool repeats_other_code =
		!place->key && stacks->frames.count && vec_last(&stacks->frames) == place->location;
	if (!place->is_hidden && !repeats_other_code)
		TRY_ALLOC(vec_push(&stacks->frames, place->location));
	return NULL;
}

static struct error *finish_stack(struct stacks *stacks, const struct leaf *leaf,
				  struct amount amount)
{
	struct pprof *profile = stacks->profile;
	const struct call_context *contexts = stacks->conversion->counts.contexts.items;
	for (uint32_t at = leaf->context; at != NO_CALLERS; at = contexts[at].parent)
		TRY(push_frame(stacks, place_at(stacks->callers->places, contexts[at].call)));
	if (stacks->frames.count == 0)
		TRY_ALLOC(vec_push(&stacks->frames, leaf->place->location));

	struct pprof_stack stack = {.depth = (uint32_t)stacks->frames.count};
	put_bytes(&profile->draft, &stack, sizeof(stack));
	put_bytes(&profile->draft, stacks->frames.items,
		  stacks->frames.count * vec_item_size(&stacks->frames));
	uint64_t values[] = {MIN(amount.samples, PPROF_MAX_VALUE),
			     MIN(amount.periods, PPROF_MAX_VALUE)};
	return pprof_add_sample(profile, values, &(struct merging){0});
}

static uint64_t part_of(uint64_t amount, uint64_t part, uint64_t whole, uint64_t phase)
{
	return (uint64_t)(((__uint128_t)amount * part + phase) / whole);
}

/*
 * Shares `amount` out among the likely callers. Rounding keeps the sum, and starts at another point
 * for each leaf, so that the many counts of 1 do not all go to one caller.
 */
static struct error *add_with_callers(struct stacks *stacks, const struct leaf *leaf,
				      const struct place *place, struct amount amount,
				      unsigned inferred)
{
	SCOPED(vec_deinit) likely_caller_vec likely = {0};
	TRY(push_frame(stacks, place));
	uint64_t call =
		leaf->context ? stacks->conversion->counts.contexts.items[leaf->context].call : 0;
	bool wants_caller = inferred == 0 ||
			    (!leaf->context && place->is_hidden && inferred < MAX_INFERRED_CALLERS);
	if (wants_caller && (call || !leaf->context))
		TRY(callers_find(stacks->callers, place->key, call, &likely));
	uint64_t total = 0, so_far = 0;
	vec_each(caller, &likely)
		add_to(&total, caller->weight);
	if (total == 0)
		return finish_stack(stacks, leaf, amount);

	struct amount given = {0};
	size_t depth = stacks->frames.count;
	uint64_t phase = hash_mix(leaf->hash, place->key) % total;
	vec_each(caller, &likely) {
		add_to(&so_far, caller->weight);
		struct amount due = {.samples = part_of(amount.samples, so_far, total, phase)};
		due.periods = amount.samples
				      ? part_of(amount.periods, due.samples, amount.samples, 0)
				      : part_of(amount.periods, so_far, total, 0);
		struct amount own = {due.samples - given.samples, due.periods - given.periods};
		stacks->frames.count = depth;
		if (own.samples > 0 || own.periods > 0)
			TRY(add_with_callers(stacks, leaf,
					     place_at(stacks->callers->places, caller->call), own,
					     inferred + 1));
		given = due;
	}
	return NULL;
}

struct error *stacks_add(struct stacks *stacks, uint64_t address, uint32_t context,
			 struct amount amount)
{
	const struct call_context *contexts = stacks->conversion->counts.contexts.items;
	if (context != NO_CALLERS &&
	    callers_is_later_call(stacks->callers, address, contexts[context].call))
		context = contexts[context].parent;
	struct leaf leaf = {place_at(stacks->callers->places, address), context,
			    hash_mix(1, address)};
	for (uint32_t at = context; at != NO_CALLERS; at = contexts[at].parent)
		leaf.hash = hash_mix(leaf.hash, contexts[at].call);
	/* Go's compiler reads only the number of samples, so that too must go by their periods. */
	uint64_t mean = stacks->mean_period;
	if (mean)
		amount.samples = part_of(amount.periods, 1, mean, leaf.hash % mean);
	if (stacks->profile->types.count == 1)
		amount.periods = 0;
	stacks->frames.count = 0;
	return amount.samples || amount.periods
		       ? add_with_callers(stacks, &leaf, leaf.place, amount, 0)
		       : NULL;
}

void stacks_deinit(struct stacks *stacks)
{
	vec_deinit(&stacks->frames);
}
