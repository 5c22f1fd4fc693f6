/* Choosing among the versions of a function, wherever its checksums differ. */
#include "profile/llvm_sample/sum.h"

/* Of one function, over all the places where it is inlined and all its contexts. */
struct loss {
	const char *key;
	uint64_t places, kept, dropped;
};

struct settling {
	bool has_full_contexts;
	MAP(struct loss) losses;
};

static void settling_deinit(struct settling *settling)
{
	map_deinit(&settling->losses);
}

static struct function_samples **find_heaviest(struct function_samples **first)
{
	struct function_samples **best = first;
	for (struct function_samples **link = first; *link; link = &(*link)->next_version)
		if ((*link)->total != (*best)->total ? (*link)->total > (*best)->total
						     : (*link)->checksum < (*best)->checksum)
			best = link;
	return best;
}

static struct error *keep_heaviest(struct settling *settling, struct function_samples **place,
				   uint64_t *dropped)
{
	struct loss *loss = map_insert(&settling->losses, &(*place)->name);
	TRY_ALLOC(loss);
	struct function_samples **link = find_heaviest(place), *kept = *link;
	if (settling->has_full_contexts && link != place) {
		kept->callees.raw = (*place)->callees.raw;
		(*place)->callees.raw = (struct vec){0};
	}
	*link = kept->next_version;
	kept->next_version = NULL;
	for (const struct function_samples *other = *place; other; other = other->next_version)
		*dropped = saturating_add(*dropped, other->total);
	samples_destroy(*place);
	*place = kept;

	loss->places++;
	add_to(&loss->kept, kept->total);
	add_to(&loss->dropped, *dropped);
	return NULL;
}

/* Sets `*dropped` to the samples that the caller's total has lost. */
static struct error *settle(struct settling *settling, struct function_samples **place,
			    uint64_t *dropped)
{
	*dropped = 0;
	if ((*place)->next_version)
		TRY(keep_heaviest(settling, place, dropped));
	struct function_samples *samples = *place;
	vec_each(callee, &samples->callees) {
		uint64_t lost;
		TRY(settle(settling, &callee->samples, &lost));
		if (settling->has_full_contexts)
			continue;
		samples->total -= MIN(lost, samples->total);
		*dropped = saturating_add(*dropped, lost);
	}
	return NULL;
}

struct error *profile_settle(struct sample_profile *profile, struct merging *merging)
{
	SCOPED(settling_deinit)
	struct settling settling = {.has_full_contexts = profile->has_full_contexts};
	vec_each(function, &profile->functions) {
		uint64_t dropped;
		TRY(settle(&settling, &function->samples, &dropped));
	}
	vec_each(loss, &settling.losses)
		TRY(report_conflict(merging, loss->key,
				    "its checksum differs in %" PRIu64
				    " place%s; kept the heaviest version (%" PRIu64
				    " samples) and dropped %" PRIu64,
				    loss->places, plural(loss->places), loss->kept, loss->dropped));
	return NULL;
}
