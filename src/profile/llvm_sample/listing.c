#include "profile/llvm_sample/listing.h"

int compare_call_targets(const void *left, const void *right)
{
	const struct call_target *a = left, *b = right;
	return COMPARE(b->count, a->count) ?: strcmp(a->name, b->name);
}

static struct error *sort_targets(void *self, size_t worker, struct function_samples *samples)
{
	vec_each(line, &samples->body)
		if (line->targets.count > 1)
			vec_sort(&line->targets, compare_call_targets);
	vec_each(callee, &samples->callees)
		TRY(sort_targets(self, worker, callee->samples));
	return NULL;
}

static int compare_totals(const void *left, const void *right)
{
	const struct profile_entry *a = *(struct profile_entry *const *)left;
	const struct profile_entry *b = *(struct profile_entry *const *)right;
	return COMPARE(b->samples->total, a->samples->total) ?: COMPARE(a->number, b->number);
}

static struct error *add_entry(struct profile_listing *listing, struct profile_entry model,
			       bool with_callees)
{
	model.number = listing->by_name.count;
	struct profile_entry *entry = arena_copy(&listing->arena, &model, sizeof(model));
	TRY_ALLOC(entry);
	if (!model.samples->is_placeholder)
		TRY_ALLOC(vec_push(&listing->by_name, entry));
	if (with_callees)
		vec_each(callee, &model.samples->callees)
			TRY(add_entry(
				listing,
				(struct profile_entry){callee->samples, entry, callee->location, 0},
				true));
	return NULL;
}

struct error *profile_list(struct sample_profile *profile, struct profile_listing *listing)
{
	SCOPED(vec_deinit) VEC(struct named_function) functions = {0};
	TRY_ALLOC(vec_append(&functions, profile->functions.items, profile->functions.count));
	vec_sort(&functions, compare_text_pointers);
	TRY(profile_visit(profile, sort_targets, NULL));
	vec_each(function, &functions)
		TRY(add_entry(listing, (struct profile_entry){.samples = function->samples},
			      profile->has_full_contexts));
	TRY_ALLOC(vec_append(&listing->hottest_first, listing->by_name.items,
			     listing->by_name.count));
	vec_sort(&listing->hottest_first, compare_totals);
	return NULL;
}

void profile_listing_deinit(struct profile_listing *listing)
{
	arena_deinit(&listing->arena);
	vec_deinit(&listing->by_name);
	vec_deinit(&listing->hottest_first);
}
