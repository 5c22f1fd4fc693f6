/* Pairs the functions as the two sources have them. */
#include "rebase/lines.h"
#include "rebase/sites.h"

static struct error *list_routines(struct revision *revision, const struct revision *other,
				   identity_vec *list)
{
	SCOPED(vec_deinit) number_vec keys = {0};
	vec_each(routine, &other->routines)
		TRY_ALLOC(vec_push(&keys, (*routine)->identity.key));
	TRY_ALLOC(numbers_sort_unique(&keys));
	vec_each(routine, &revision->routines) {
		struct identity *identity = &(*routine)->identity;
		identity->is_stranger = !numbers_include(&keys, identity->key) &&
					!numbers_include(&other->symbol_keys, identity->key);
		TRY_ALLOC(vec_push(list, identity));
	}
	return NULL;
}

static void pair_scopes(const struct body *old, size_t count)
{
	const struct body *new = body_partner(old);
	for (size_t i = 0; new && i < count; i++)
		if (old->routines.items[i] && new->routines.items[i])
			pair_up_if_free(&old->routines.items[i]->identity,
					&new->routines.items[i]->identity);
}

static struct lone_stranger stranger_called_by(const struct routine *routine)
{
	struct lone_stranger lone = {0};
	for (size_t i = 0; routine && i < routine->calls.count; i++)
		if (routine->calls.items[i].callee)
			note_callee(&lone, &routine->calls.items[i].callee->identity);
	return lone;
}

static struct error *pair_callees_of_routines(struct match *match)
{
	bool has_paired = true;
	for (unsigned round = 0; has_paired && round < MAX_ROUNDS; round++) {
		has_paired = false;
		vec_each(caller, &match->old.routines)
			vec_each(call, &(*caller)->calls) {
				if (!(*caller)->identity.partner || !call->callee ||
				    call->callee->identity.partner ||
				    call->callee->identity.is_stranger)
					continue;
				struct moved_call moved;
				TRY(move_call(*caller, call->location, call->key, &moved));
				has_paired |=
					moved.callee && pair_up_if_free(&call->callee->identity,
									&moved.callee->identity);
			}
	}
	return NULL;
}

struct error *pair_routines(struct match *match)
{
	SCOPED(candidates_deinit) struct candidates routines = {0};
	TRY(list_routines(&match->old, &match->new, &routines.old));
	TRY(list_routines(&match->new, &match->old, &routines.new));
	TRY(pair_unique(&routines, BY_NAME));
	TRY(pair_unique(&routines, BY_NAME | BY_FILE));
	vec_each(body, &match->old.bodies)
		pair_scopes(body, is_unchanged(body) ? body->routines.count : 0);
	TRY(gather_all_moves(match));

	TRY(pair_unique(&routines, BY_KEY | BY_SHAPE));
	TRY(pair_unique(&routines, BY_KEY | BY_FILE));
	TRY(pair_alike(&routines, BY_KEY));
	vec_each(body, &match->old.bodies)
		pair_scopes(body, 1);
	TRY(pair_callees_of_routines(match));
	TRY(pair_unique(&routines, BY_NAME | WITH_NUMBERED));
	TRY(pair_unique(&routines, BY_KEY));
	TRY(pair_alike(&routines, AMONG_STRANGERS));
	vec_each(routine, &match->old.routines)
		pair_lone_strangers(stranger_called_by(*routine),
				    stranger_called_by(routine_partner(*routine)));
	return pair_callees_of_routines(match);
}
