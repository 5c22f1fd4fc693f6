#include "profile/tally.h"

#include "profile/profile.h"

struct error *tallies_init(struct tallies *tallies)
{
	for (size_t i = 0; i < KIND_COUNT; i++)
		if (profile_kinds[i]->tally)
			TRY_ALLOC(tallies->of_kind[i] = calloc(1, profile_kinds[i]->tally->size));
	return NULL;
}

struct error *tallies_collect(struct tallies *tallies, struct profile *sum, struct merging *merging)
{
	for (size_t i = 0; i < KIND_COUNT; i++)
		if (tallies->of_kind[i] && sum->model && sum->kind == profile_kinds[i])
			TRY(sum->kind->tally->collect(tallies->of_kind[i], sum->model, merging));
	return NULL;
}

void tallies_deinit(struct tallies *tallies)
{
	for (size_t i = 0; i < KIND_COUNT; i++) {
		if (tallies->of_kind[i])
			profile_kinds[i]->tally->deinit(tallies->of_kind[i]);
		free(tallies->of_kind[i]);
	}
	*tallies = (struct tallies){0};
}
