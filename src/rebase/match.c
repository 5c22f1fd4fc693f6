#include "rebase/match.h"

#include "base/workers.h"
#include "profile/llvm_sample/profile.h"
#include "rebase/lines.h"
#include "rebase/shapes.h"
#include "rebase/sources.h"

/* Each round follows calls one level further. */
enum { MAX_ROUNDS = 64 };

struct error *match_want(struct match *match, const char *name)
{
	uint64_t key;
	TRY(name_key(name, &key, &(bool){0}));
	TRY_ALLOC(vec_push(&match->wanted, key));
	return NULL;
}

static struct error *open_revision(struct revision *revision, enum dialect dialect)
{
	unsigned parts = WITH_SYMBOLS | (dialect == BY_SYMBOLS ? 0 : WITH_DWARF) |
			 (dialect == LLVM_PROBES ? WITH_PROBES : 0);
	revision->dialect = dialect;
	TRY(image_open(&revision->image, revision->path, parts));
	TRY(refuse_rewritten(&revision->image));
	if (revision->image.symbol_file)
		return NULL;
	return error_fix(error_new(FINDING_NO_SYMBOLS, "%s has no symbol table", revision->path),
			 "give it as it was before stripping, or keep its debug file where "
			 "--debug-dir finds it");
}

static struct error *read_symbols(void *shared, UNUSED size_t worker, size_t side)
{
	struct match *match = shared;
	return revision_read_symbols(side ? &match->new : &match->old);
}

static bool has_lost_symbols(const struct match *match)
{
	vec_each(key, &match->wanted)
		if (numbers_include(&match->old.symbol_keys, *key) &&
		    !numbers_include(&match->new.symbol_keys, *key))
			return true;
	return false;
}

struct error *match_read(struct match *match, enum dialect dialect)
{
	match->old.names = match->new.names = &match->names;
	TRY_ALLOC(numbers_sort_unique(&match->wanted));
	TRY(open_revision(&match->old, dialect));
	TRY(open_revision(&match->new, dialect));
	TRY(workers_for(MIN(workers_available(), 2), 2, read_symbols, match));
	TRY(revision_read_code(&match->old, &match->wanted, NULL));
	return revision_read_code(&match->new, &match->wanted,
				  has_lost_symbols(match) ? &match->old.symbol_keys : NULL);
}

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

/* The only free stranger among the callees of one function, if there is just one. */
struct lone_stranger {
	struct identity *identity;
	bool has_others;
};

static void note_callee(struct lone_stranger *lone, struct identity *callee)
{
	if (!callee->is_stranger || callee->partner)
		return;
	lone->has_others |= lone->identity && lone->identity != callee;
	lone->identity = callee;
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

static struct lone_stranger stranger_called_by(const struct routine *routine)
{
	struct lone_stranger lone = {0};
	for (size_t i = 0; routine && i < routine->calls.count; i++)
		if (routine->calls.items[i].callee)
			note_callee(&lone, &routine->calls.items[i].callee->identity);
	return lone;
}

/* A caller has lost one callee and gained another: that may be one that was renamed and edited. */
static void pair_lone_strangers(struct lone_stranger old, struct lone_stranger new)
{
	if (old.identity && new.identity && !old.has_others && !new.has_others)
		pair_up_if_alike(old.identity, new.identity);
}

static struct error *pair_bodies(struct match *match)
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

static uint64_t call_location(const struct revision *revision, const struct body *body,
			      size_t scope)
{
	const struct scope *scopes = body->debug->scopes.items;
	return spell_location(revision, scopes[scopes[scope].parent].function,
			      scope_call(&scopes[scope]));
}

static struct routine *caller_of(const struct body *body, size_t scope)
{
	return body->routines.items[body->debug->scopes.items[scope].parent];
}

static struct error *gather_calls(const struct revision *revision, const struct body *body)
{
	vec_each(call, &body->calls) {
		const struct run *run = &body->runs.items[call->run];
		const struct body *callee = body_at(revision, call->target);
		struct routine *caller = body->routines.items[run->scope],
			       *routine = callee ? callee->routines.items[0] : NULL;
		TRY_ALLOC(!caller ||
			  vec_push(&caller->calls,
				   (struct routine_call){
					   run->location,
					   routine ? routine->identity.key : call->key, routine}));
	}
	for (size_t i = 1; i < body->routines.count; i++) {
		struct routine *caller = caller_of(body, i), *callee = body->routines.items[i];
		TRY_ALLOC(!caller || !callee ||
			  vec_push(&caller->calls,
				   (struct routine_call){call_location(revision, body, i),
							 callee->identity.key, callee}));
	}
	return NULL;
}

static struct error *add_site(const struct body *body, struct routine *routine,
			      struct routine_site site)
{
	if (!routine || (is_unchanged(body) && !routine->has_source))
		return NULL;
	routine->has_changed |= !is_unchanged(body);
	TRY_ALLOC(vec_push(&routine->sites, site));
	return NULL;
}

static struct error *gather_sites(const struct revision *revision, const struct body *body)
{
	vec_each(run, &body->runs)
		TRY(add_site(body, body->routines.items[run->scope],
			     (struct routine_site){run->location, run->traits}));
	for (size_t i = 1; i < body->routines.count; i++)
		if (body->routines.items[i])
			TRY(add_site(
				body, caller_of(body, i),
				(struct routine_site){
					call_location(revision, body, i),
					callee_traits(body->routines.items[i]->identity.key)}));
	return NULL;
}

/* A routine has as many lists as copies. This leaves each entry once. */
static struct error *settle_routine(struct routine *routine)
{
	TRY_ALLOC(vec_sort_by(&routine->sites, location) && vec_sort_by(&routine->calls, key) &&
		  vec_sort_by(&routine->calls, location));
	size_t kept = 0;
	vec_each(site, &routine->sites)
		if (kept > 0 && routine->sites.items[kept - 1].location == site->location)
			routine->sites.items[kept - 1].traits |= site->traits;
		else
			routine->sites.items[kept++] = *site;
	routine->sites.count = kept;
	kept = 0;
	vec_each(call, &routine->calls)
		if (kept == 0 || memcmp(&routine->calls.items[kept - 1], call, sizeof(*call)) != 0)
			routine->calls.items[kept++] = *call;
	routine->calls.count = kept;
	vec_each(site, &routine->sites)
		TRY_ALLOC(vec_push(&routine->identity.code, site->traits));
	TRY_ALLOC(numbers_sort_unique(&routine->identity.code));
	return NULL;
}

static struct error *describe_routines(void *shared, UNUSED size_t worker, size_t side)
{
	struct match *match = shared;
	struct revision *revision = side ? &match->new : &match->old;
	vec_each(body, &revision->bodies) {
		TRY(body->debug ? gather_calls(revision, body) : NULL);
		TRY(gather_sites(revision, body));
	}
	vec_each(routine, &revision->routines)
		TRY(settle_routine(*routine));
	return NULL;
}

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

static struct error *add_move(struct routine *old, const struct routine *new, struct site_move move)
{
	if (!old || !old->identity.partner || !new ||
	    old->identity.partner->key != new->identity.key)
		return NULL;
	if (old->moves.count == 0 || memcmp(&vec_last(&old->moves), &move, sizeof(move)) != 0)
		TRY_ALLOC(vec_push(&old->moves, move));
	return NULL;
}

/* Each instruction has moved from its old location to its new one. */
static struct error *gather_moves(const struct match *match, const struct body *old)
{
	const struct body *new = body_partner(old);
	for (size_t i = 0, j = 0; i < old->runs.count && j < new->runs.count;) {
		const struct run *from = &old->runs.items[i], *to = &new->runs.items[j];
		uint32_t old_end = i + 1 < old->runs.count ? from[1].first : NOWHERE,
			 new_end = j + 1 < new->runs.count ? to[1].first : NOWHERE;
		/* A run of nops pairs only with another. */
		if ((old_end == from->first) == (new_end == to->first))
			TRY(add_move(old->routines.items[from->scope],
				     new->routines.items[to->scope],
				     (struct site_move){from->location, to->location}));
		i += old_end <= new_end;
		j += new_end <= old_end;
	}
	for (size_t i = 1; i < old->routines.count; i++)
		TRY(add_move(caller_of(old, i), caller_of(new, i),
			     (struct site_move){call_location(&match->old, old, i),
						call_location(&match->new, new, i)}));
	return NULL;
}

static struct error *settle_moves(struct routine *routine)
{
	TRY_ALLOC(vec_sort_by(&routine->moves, to) && vec_sort_by(&routine->moves, from));
	size_t kept = 0;
	vec_each(move, &routine->moves)
		if (kept == 0 || memcmp(&routine->moves.items[kept - 1], move, sizeof(*move)) != 0)
			routine->moves.items[kept++] = *move;
	routine->moves.count = kept;
	return NULL;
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

static struct error *pair_routines(struct match *match)
{
	SCOPED(candidates_deinit) struct candidates routines = {0};
	TRY(list_routines(&match->old, &match->new, &routines.old));
	TRY(list_routines(&match->new, &match->old, &routines.new));
	TRY(pair_unique(&routines, BY_NAME));
	TRY(pair_unique(&routines, BY_NAME | BY_FILE));
	vec_each(body, &match->old.bodies)
		pair_scopes(body, is_unchanged(body) ? body->routines.count : 0);
	vec_each(body, &match->old.bodies)
		TRY(is_unchanged(body) ? gather_moves(match, body) : NULL);
	vec_each(routine, &match->old.routines)
		TRY(settle_moves(*routine));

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

struct error *match_pair(struct match *match)
{
	TRY(pair_bodies(match));
	if (match->old.dialect == BY_SYMBOLS)
		return NULL;
	TRY(load_sources(&match->old));
	TRY(load_sources(&match->new));
	TRY(workers_for(MIN(workers_available(), 2), 2, describe_routines, match));
	TRY(read_texts(&match->old, &match->new));
	return pair_routines(match);
}

void match_deinit(struct match *match)
{
	revision_deinit(&match->old);
	revision_deinit(&match->new);
	vec_deinit(&match->wanted);
	string_pool_deinit(&match->names);
}
