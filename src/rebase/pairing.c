#include "rebase/pairing.h"

#include "base/map.h"

/* Shares of two sets that they have in common. */
static const double UNRELATED = 0.25, ALIKE_NAMESAKES = 0.3, ALIKE_STRANGERS = 0.7;
static const double CLEAR_LEAD = 0.05;
enum { LEAST_EVIDENCE = 3, MAX_SHARERS = 32 };

static size_t count_shared(const number_vec *a, const number_vec *b)
{
	/* A huge function is compared with many small ones, and must not be read through for each.
	 */
	const number_vec *smaller = a->count < b->count ? a : b, *larger = smaller == a ? b : a;
	size_t shared = 0;
	vec_each(number, smaller)
		shared += numbers_include(larger, *number);
	return shared;
}

static double share_in_common(const number_vec *a, const number_vec *b)
{
	size_t shared = count_shared(a, b);
	return shared ? (double)shared / (double)(a->count + b->count - shared) : 0;
}

/* The text counts for more. Only the code can tell the instances of a generic function apart. */
static double likeness(const struct identity *a, const struct identity *b)
{
	double code = share_in_common(&a->code, &b->code);
	return a->text.count && b->text.count ? (3 * share_in_common(&a->text, &b->text) + code) / 4
					      : code;
}

static bool have_little_in_common(const number_vec *a, const number_vec *b, size_t least)
{
	size_t size = MIN(a->count, b->count);
	return size >= least && (double)count_shared(a, b) < UNRELATED * (double)size;
}

bool pair_up_if_free(struct identity *old, struct identity *new)
{
	if (old->partner || new->partner ||
	    (old->text.count && new->text.count
		     ? have_little_in_common(&old->text, &new->text, LEAST_EVIDENCE)
		     : have_little_in_common(&old->code, &new->code, 2 * LEAST_EVIDENCE)))
		return false;
	old->partner = new;
	new->partner = old;
	return true;
}

void note_callee(struct lone_stranger *lone, struct identity *callee)
{
	if (!callee->is_stranger || callee->partner)
		return;
	lone->has_others |= lone->identity && lone->identity != callee;
	lone->identity = callee;
}

void pair_lone_strangers(struct lone_stranger old, struct lone_stranger new)
{
	if (old.identity && new.identity && !old.has_others && !new.has_others &&
	    MAX(old.identity->code.count, old.identity->text.count) >= LEAST_EVIDENCE &&
	    likeness(old.identity, new.identity) >= ALIKE_NAMESAKES)
		pair_up_if_free(old.identity, new.identity);
}

static bool is_eligible(const struct identity *each, unsigned criteria)
{
	return !each->partner && (!(criteria & BY_SHAPE) || each->shape) &&
	       (!(criteria & AMONG_STRANGERS) || (each->is_stranger && !each->is_small)) &&
	       (!(criteria & BY_NAME) || !each->is_numbered || criteria & WITH_NUMBERED);
}

static uint64_t group_of(const struct identity *each, unsigned criteria)
{
	uint64_t parts[] = {
		criteria & BY_NAME ? (uintptr_t)each->name : 0, criteria & BY_KEY ? each->key : 0,
		criteria & BY_FILE ? (uintptr_t)each->file : 0,
		criteria & BY_SHAPE ? each->shape : 0, criteria & BY_CALLEES ? each->callees : 0};
	return hash_bytes(parts, sizeof(parts));
}

/* A closure, or a local function of another file, may just have come by the same name. */
static bool needs_likeness(const struct identity *old, const struct identity *new)
{
	return (!old->shape || old->shape != new->shape) && old->code.count > 0 &&
	       new->code.count > 0 &&
	       (old->is_numbered || (old->name != new->name && old->file != new->file));
}

struct error *pair_unique(const struct candidates *candidates, unsigned criteria)
{
	SCOPED(map_deinit)
	MAP(struct group {
		uint64_t key;
		size_t old_count;
		size_t new_count;
		struct identity *old;
		struct identity *new;
	}) groups = {0};
	vec_each(each, &candidates->old) {
		if (!is_eligible(*each, criteria))
			continue;
		struct group *group = map_insert(&groups, &(uint64_t){group_of(*each, criteria)});
		TRY_ALLOC(group);
		group->old_count++;
		group->old = *each;
	}
	vec_each(each, &candidates->new) {
		struct group *group =
			is_eligible(*each, criteria)
				? map_find(&groups, &(uint64_t){group_of(*each, criteria)})
				: NULL;
		if (group) {
			group->new_count++;
			group->new = *each;
		}
	}
	vec_each(group, &groups)
		if (group->old_count == 1 && group->new_count == 1 &&
		    (!needs_likeness(group->old, group->new) ||
		     likeness(group->old, group->new) >= ALIKE_NAMESAKES))
			pair_up_if_free(group->old, group->new);
	return NULL;
}

struct preference {
	double best, second;
	size_t favourite;
};

struct sharer {
	uint64_t trait, index;
};

struct matchmaking {
	const struct candidates *candidates;
	enum criterion within;
	VEC(struct sharer) sharers; /* of the new side, by trait */
	VEC(struct preference) of_old, of_new;
	number_vec rivals;
};

static void matchmaking_deinit(struct matchmaking *self)
{
	vec_deinit(&self->sharers);
	vec_deinit(&self->of_old);
	vec_deinit(&self->of_new);
	vec_deinit(&self->rivals);
}

static uint64_t trait_at(const struct matchmaking *self, const struct identity *each, size_t at)
{
	return hash_mix(self->within == BY_KEY ? each->key : 0,
			at < each->code.count ? each->code.items[at]
					      : each->text.items[at - each->code.count]);
}

static size_t count_traits(const struct matchmaking *self, const struct identity *each)
{
	size_t least = self->within == BY_KEY ? 1 : LEAST_EVIDENCE;
	return is_eligible(each, self->within) && MAX(each->code.count, each->text.count) >= least
		       ? each->code.count + each->text.count
		       : 0;
}

static void consider(struct preference *preference, size_t other, double score)
{
	preference->second = MAX(preference->second, MIN(score, preference->best));
	if (score > preference->best)
		*preference = (struct preference){score, preference->second, other};
}

/* Only those that share a rare trait are compared, so the work stays linear. */
static struct error *score_rivals(struct matchmaking *self, size_t index)
{
	const struct identity *old = self->candidates->old.items[index];
	self->rivals.count = 0;
	for (size_t i = 0, count = count_traits(self, old); i < count; i++) {
		uint64_t trait = trait_at(self, old, i);
		size_t first = vec_lower_bound(&self->sharers, trait, trait),
		       end = vec_upper_bound(&self->sharers, trait, trait);
		for (size_t at = first; at < end && end - first <= MAX_SHARERS; at++)
			TRY_ALLOC(vec_push(&self->rivals, self->sharers.items[at].index));
	}
	TRY_ALLOC(numbers_sort_unique(&self->rivals));
	vec_each(rival, &self->rivals) {
		double score = likeness(old, self->candidates->new.items[*rival]);
		consider(&self->of_old.items[index], *rival, score);
		consider(&self->of_new.items[*rival], index, score);
	}
	return NULL;
}

struct error *pair_alike(const struct candidates *candidates, enum criterion within)
{
	SCOPED(matchmaking_deinit) struct matchmaking self = {candidates, .within = within};
	TRY_ALLOC(vec_reset(&self.of_old, candidates->old.count) &&
		  vec_reset(&self.of_new, candidates->new.count));
	for (size_t index = 0; index < candidates->new.count; index++) {
		const struct identity *new = candidates->new.items[index];
		for (size_t i = 0, count = count_traits(&self, new); i < count; i++)
			TRY_ALLOC(vec_push(&self.sharers,
					   (struct sharer){trait_at(&self, new, i), index}));
	}
	TRY_ALLOC(vec_sort_by(&self.sharers, trait));
	for (size_t index = 0; index < candidates->old.count; index++)
		TRY(score_rivals(&self, index));

	for (size_t index = 0; index < candidates->old.count; index++) {
		const struct preference *ours = &self.of_old.items[index];
		if (ours->best < (within == BY_KEY ? ALIKE_NAMESAKES : ALIKE_STRANGERS))
			continue;
		const struct preference *theirs = &self.of_new.items[ours->favourite];
		if (theirs->favourite == index &&
		    ours->best - MAX(ours->second, theirs->second) >= CLEAR_LEAD)
			pair_up_if_free(candidates->old.items[index],
					candidates->new.items[ours->favourite]);
	}
	return NULL;
}

void identity_deinit(struct identity *identity)
{
	vec_deinit(&identity->code);
	vec_deinit(&identity->text);
}

void candidates_deinit(struct candidates *candidates)
{
	vec_deinit(&candidates->old);
	vec_deinit(&candidates->new);
}
