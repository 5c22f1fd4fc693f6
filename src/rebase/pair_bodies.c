/* Pairs the functions as they lie in the two binaries. */
#include "rebase/match.h"

static struct error *list_bodies(struct revision *revision, const struct revision *other,
				 identity_vec *list)
{
	vec_each(body, &revision->bodies) {
		vec_each(call, &body->calls) {
			const struct body *callee = body_at(revision, call->target);
			body->identity.callees = hash_mix(body->identity.callees,
							  callee ? callee->identity.shape : 0);
		}
		body->identity.is_stranger =
			!numbers_include(&other->symbol_keys, body->identity.key);
		TRY_ALLOC(vec_push(list, &body->identity));
	}
	return NULL;
}

static struct error *describe_free_bodies(struct revision *revision)
{
	vec_each(body, &revision->bodies) {
		if (body->identity.partner)
			continue;
		vec_each(run, &body->runs)
			TRY_ALLOC(vec_push(&body->identity.code, run->traits));
		TRY_ALLOC(numbers_sort_unique(&body->identity.code));
	}
	return NULL;
}

/* What the same call leads to is the same function, though others have its key and its code. */
static void pair_callees_of_bodies(struct match *match)
{
	bool has_paired = true;
	for (unsigned round = 0; has_paired && round < MAX_ROUNDS; round++) {
		has_paired = false;
		vec_each(body, &match->old.bodies) {
			const struct body *partner = body_partner(body);
			if (!is_unchanged(body) || body->calls.count != partner->calls.count)
				continue;
			for (size_t i = 0; i < body->calls.count; i++) {
				struct body *old = body_at(&match->old,
							   body->calls.items[i].target),
					    *new = body_at(&match->new,
							   partner->calls.items[i].target);
				has_paired |= old && new &&
					      old->identity.key == new->identity.key &&
					      (!old->identity.is_numbered ||
					       old->identity.shape == new->identity.shape) &&
					      pair_up_if_free(&old->identity, &new->identity);
			}
		}
	}
}

static struct lone_stranger stranger_called_by_body(const struct revision *revision,
						    const struct body *body)
{
	struct lone_stranger lone = {0};
	for (size_t i = 0; body && i < body->calls.count; i++) {
		struct body *callee = body_at(revision, body->calls.items[i].target);
		if (callee)
			note_callee(&lone, &callee->identity);
	}
	return lone;
}

struct error *pair_bodies(struct match *match)
{
	SCOPED(candidates_deinit) struct candidates bodies = {0};
	TRY(list_bodies(&match->old, &match->new, &bodies.old));
	TRY(list_bodies(&match->new, &match->old, &bodies.new));
	TRY(pair_unique(&bodies, BY_NAME));
	TRY(pair_unique(&bodies, BY_NAME | BY_FILE));
	TRY(pair_unique(&bodies, BY_KEY | BY_SHAPE));
	TRY(pair_unique(&bodies, BY_KEY | BY_FILE | BY_SHAPE));
	TRY(pair_unique(&bodies, BY_KEY | BY_SHAPE | BY_CALLEES));
	TRY(pair_unique(&bodies, AMONG_STRANGERS | BY_SHAPE));
	pair_callees_of_bodies(match);
	TRY(pair_unique(&bodies, BY_NAME | BY_SHAPE | WITH_NUMBERED));
	TRY(pair_unique(&bodies, BY_NAME | BY_FILE | BY_SHAPE | WITH_NUMBERED));
	TRY(describe_free_bodies(&match->old));
	TRY(describe_free_bodies(&match->new));
	TRY(pair_alike(&bodies, BY_KEY));
	TRY(pair_unique(&bodies, BY_NAME | WITH_NUMBERED));
	TRY(pair_unique(&bodies, BY_KEY | BY_FILE));
	TRY(pair_unique(&bodies, BY_KEY));
	/* Elsewhere the routines decide, which may have their text. */
	if (match->old.dialect == BY_SYMBOLS) {
		TRY(pair_alike(&bodies, AMONG_STRANGERS));
		vec_each(body, &match->old.bodies)
			pair_lone_strangers(
				stranger_called_by_body(&match->old, body),
				stranger_called_by_body(&match->new, body_partner(body)));
	}
	pair_callees_of_bodies(match);
	return NULL;
}
