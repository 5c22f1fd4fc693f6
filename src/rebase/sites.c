#include "rebase/sites.h"

#include "base/workers.h"
#include "rebase/shapes.h"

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

struct error *gather_routines(struct match *match)
{
	return workers_for(MIN(workers_available(), 2), 2, describe_routines, match);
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

struct error *gather_all_moves(struct match *match)
{
	vec_each(body, &match->old.bodies)
		TRY(is_unchanged(body) ? gather_moves(match, body) : NULL);
	vec_each(routine, &match->old.routines)
		TRY(settle_moves(*routine));
	return NULL;
}
