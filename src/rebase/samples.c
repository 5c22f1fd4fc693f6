/* LLVM's and GCC's sample profiles, by their lines or by their probes. */
#include "profile/gcc_afdo/afdo.h"
#include "profile/llvm_names.h"
#include "profile/sample_kinds.h"
#include "rebase/hashed_names.h"
#include "rebase/kinds.h"
#include "rebase/lines.h"
#include "rebase/probes.h"

/* A call between two functions that the new binary has too. The names are interned. */
struct paired_call {
	struct paired_call_key {
		const void *caller; /* its routine; or its name, for any of its namesakes */
		const char *callee;
		uint64_t location;
	} key;
	struct routine *caller, *callee;
};

struct mover {
	struct rebasing *rebasing;
	struct sample_profile *profile;
	struct probe_moves probes;
	function_samples_vec old_functions;
	number_vec places, scratch;
	MAP(struct paired_name {
		const char *key;
		struct routine *first; /* of the old ones that have a partner */
	}) paired_names;
	MAP(struct paired_call) paired_calls;
};

/* A function of the profile, and what it is in the two binaries. */
struct placement {
	struct routine *old;
	/* Static functions of one name share their counts, unless a call tells which is meant. */
	bool has_namesakes;
	const struct routine *new;
	enum fate fate;	       /* the best that its counts can have */
	enum loss_cause cause; /* if that is DROPPED */
};

static void mover_deinit(struct mover *mover)
{
	probe_moves_deinit(&mover->probes);
	vec_each(samples, &mover->old_functions)
		samples_destroy(*samples);
	vec_deinit(&mover->old_functions);
	vec_deinit(&mover->places);
	vec_deinit(&mover->scratch);
	map_deinit(&mover->paired_names);
	map_deinit(&mover->paired_calls);
}

static struct error *index_call(struct mover *mover, const void *known_as, struct routine *caller,
				const struct routine_call *call)
{
	struct paired_call_key key = {known_as, call->callee->identity.name, call->location};
	struct paired_call *entry = map_insert(&mover->paired_calls, &key);
	TRY_ALLOC(entry);
	*entry = (struct paired_call){key, caller, call->callee};
	return NULL;
}

static struct error *index_pairs(struct mover *mover)
{
	vec_each(each, &mover->rebasing->match.old.routines) {
		struct routine *routine = *each;
		if (!routine->identity.partner)
			continue;
		struct paired_name *name =
			map_insert(&mover->paired_names, &routine->identity.name);
		TRY_ALLOC(name);
		name->first = name->first ?: routine;
		vec_each(call, &routine->calls) {
			if (!routine_partner(call->callee))
				continue;
			TRY(index_call(mover, routine, routine, call));
			TRY(name->first->namesake ? index_call(mover, name->key, routine, call)
						  : NULL);
		}
	}
	return NULL;
}

static struct routine *old_routine(const struct mover *mover, const char *name)
{
	struct revision *old = &mover->rebasing->match.old;
	name = sample_symbol(mover->profile, name);
	struct routine *routine = routine_named(old, name);
	/* Other tools may leave a suffix on. */
	const char *stem =
		routine ? NULL : string_pool_find(old->names, name, llvm_canonical_length(name));
	return stem ? routine_named(old, stem) : routine;
}

static struct placement place_function(const struct mover *mover, const char *name)
{
	struct placement place = {old_routine(mover, name), true, .fate = DROPPED,
				  NOT_IN_OLD_BINARY};
	if (!place.old)
		return place;
	const struct paired_name *paired =
		map_find(&mover->paired_names, &place.old->identity.name);
	place.old = paired ? paired->first : place.old;
	place.new = routine_partner(place.old);
	place.fate = place.new ? KEPT : DROPPED;
	place.cause = FUNCTION_GONE;
	return place;
}

/* GCC's names may start with their file. NULL without memory. */
static const char *new_name(struct mover *mover, const char *name, struct placement place)
{
	const char *symbol = sample_symbol(mover->profile, name), *file = place.new->identity.file;
	bool has_new_file = symbol != name && file && file != place.old->identity.file;
	if (place.new->identity.name == place.old->identity.name && !has_new_file)
		return name;
	SCOPED(writer_deinit) struct writer text = {0};
	if (has_new_file)
		put_format(&text, "%s;", file);
	else
		put_bytes(&text, name, (size_t)(symbol - name));
	put_text(&text, place.new->identity.name);
	return text.failure ? NULL : intern(&mover->profile->names, writer_text(&text));
}

/* Sets `mover->places`. */
static struct error *find_places(struct mover *mover, struct placement place, uint64_t location,
				 bool *fits)
{
	uint32_t line = location_line(location);
	mover->places.count = 0;
	*fits = mover->profile->is_probe_based;
	if (mover->profile->is_probe_based) {
		TRY(move_probe(&mover->probes, place.old, line, &line));
		TRY_ALLOC(line == NOWHERE ||
			  vec_push(&mover->places,
				   sample_location(line, location_discriminator(location))));
		return NULL;
	}
	bool is_exact = false;
	for (struct routine *old = place.old; old; old = place.has_namesakes ? old->namesake : NULL)
		is_exact |= has_site(old, location);
	for (struct routine *old = place.old; old;
	     old = place.has_namesakes ? old->namesake : NULL) {
		if (is_exact ? !has_site(old, location) : !has_line(old, line))
			continue;
		*fits = true;
		if (!old->identity.partner ||
		    (old != place.old && old->identity.partner->name != place.new->identity.name))
			continue;
		TRY(move_site(old, location, &mover->scratch));
		TRY_ALLOC(vec_append(&mover->places, mover->scratch.items, mover->scratch.count));
	}
	/* The profile may be from a build that was optimised otherwise. */
	return *fits ? NULL : move_site(place.old, location, &mover->places);
}

/* Narrows the callee's placement to what the two binaries call there. */
static struct error *place_call(struct mover *mover, struct placement caller, uint64_t location,
				const char *name, struct placement *callee, uint64_t *moved)
{
	*callee = place_function(mover, name);
	if (mover->profile->is_probe_based) {
		TRY(find_places(mover, caller, location, &(bool){0}));
		*moved = mover->places.count ? mover->places.items[0] : NO_LOCATION;
		return NULL;
	}
	struct routine *from = caller.old;
	struct paired_call_key wanted = {from, callee->old ? callee->old->identity.name : NULL,
					 location};
	if (caller.has_namesakes && from->namesake)
		wanted.caller = from->identity.name;
	const struct paired_call *paired = map_find(&mover->paired_calls, &wanted);
	if (paired) {
		from = paired->caller;
		*callee = (struct placement){paired->callee, false,
					     .new = routine_partner(paired->callee)};
	}
	uint64_t key = callee->new ? callee->new->identity.key : 0;
	if (!callee->new)
		TRY(name_key(sample_symbol(mover->profile, name), &key, &(bool){0}));
	struct moved_call call;
	TRY(move_call(from, location, key, &call));
	*moved = call.location;
	/* A linker may give folded instances of a generic function another of their names. */
	if (call.callee && callee->old && callee->new &&
	    callee->new->identity.name != callee->old->identity.name &&
	    !callee->new->identity.is_numbered)
		callee->new = call.callee;
	return NULL;
}

static struct error *drop(struct mover *mover, const struct function_samples *samples,
			  const char *blamed, enum loss_cause cause)
{
	vec_each(line, &samples->body)
		TRY(count_loss(mover->rebasing, blamed, cause, line->count));
	vec_each(callee, &samples->callees)
		if (!(callee->samples->attributes & CONTEXT_DUPLICATED_INTO_BASE))
			TRY(drop(mover, callee->samples, blamed, cause));
	return NULL;
}

/* A target that the old binary lacks is in a library, and keeps its name. */
static struct error *move_targets(struct mover *mover, struct placement place,
				  const struct body_sample *line, struct function_samples *into)
{
	vec_each(target, &line->targets) {
		struct placement callee;
		uint64_t location;
		TRY(place_call(mover, place, line->location, target->name, &callee, &location));
		if (location == NO_LOCATION || (callee.old && !callee.new))
			continue;
		const char *name =
			callee.new ? new_name(mover, target->name, callee) : target->name;
		TRY_ALLOC(name);
		TRY(samples_add_call(into, location, name, target->count));
		struct body_sample *there = samples_body(into, location);
		there->count = MAX(there->count, MIN(target->count, line->count));
	}
	return NULL;
}

/* Gives the share of the lines' weight that has found a place. */
static struct error *move_lines(struct mover *mover, struct placement place,
				const struct function_samples *from, struct function_samples *into,
				struct share *placed)
{
	vec_each(line, &from->body) {
		bool fits;
		TRY(find_places(mover, place, line->location, &fits));
		vec_each(location, &mover->places) {
			struct body_sample *there = samples_body(into, *location);
			TRY_ALLOC(there);
			there->count = MAX(there->count, line->count);
		}
		add_to(&placed->whole, line->count);
		add_to(&mover->rebasing->misfit, fits ? 0 : line->count);
		if (mover->places.count == 0) {
			TRY(count_loss(mover->rebasing, from->name, CODE_CHANGED, line->count));
		} else {
			add_to(&placed->part, line->count);
			count_fate(mover->rebasing,
				   MAX(place.fate,
				       mover->places.items[0] == line->location ? KEPT : MOVED),
				   line->count);
		}
		TRY(move_targets(mover, place, line, into));
	}
	vec_each(vtable, &from->vtables) {
		TRY(find_places(mover, place, vtable->location, &(bool){0}));
		TRY_ALLOC(mover->places.count == 0 ||
			  vec_push(&into->vtables,
				   (struct vtable_count){mover->places.items[0], vtable->name,
							 vtable->count}));
	}
	TRY_ALLOC(vec_sort_by(&into->vtables, location));
	return NULL;
}

/* Settles its fate, and gives its new name; or NULL if it is dropped. */
static struct error *admit(struct mover *mover, struct placement *place,
			   const struct function_samples *samples, const char **name)
{
	*name = NULL;
	if (place->new && mover->profile->is_probe_based && samples->checksum &&
	    samples->checksum != place->old->identity.shape)
		*place = (struct placement){.fate = DROPPED, NOT_IN_OLD_BINARY};
	if (place->fate == DROPPED)
		return drop(mover, samples, samples->name, place->cause);
	TRY_ALLOC(*name = new_name(mover, samples->name, *place));
	place->fate = MAX(place->fate, *name == samples->name ? KEPT : RENAMED);
	return NULL;
}

static struct error *move_function(struct mover *mover, struct placement place,
				   const struct function_samples *from,
				   struct function_samples *into)
{
	struct share placed = {0};
	TRY(move_lines(mover, place, from, into, &placed));
	bool holds_callees = !mover->profile->has_full_contexts;
	uint64_t own = from->total;
	vec_each(callee, &from->callees) {
		own -= holds_callees ? MIN(own, callee->samples->total) : 0;
		struct placement inner;
		uint64_t location;
		const char *name;
		TRY(place_call(mover, place, callee->location, callee->samples->name, &inner,
			       &location));
		if (inner.fate != DROPPED && location == NO_LOCATION)
			inner = (struct placement){.fate = DROPPED, CALL_GONE};
		inner.fate = MAX(inner.fate,
				 MAX(place.fate, location == callee->location ? KEPT : MOVED));
		TRY(admit(mover, &inner, callee->samples, &name));
		if (!name)
			continue;
		struct function_samples *moved = samples_callee(into, location, name);
		TRY_ALLOC(moved);
		uint64_t before = moved->total;
		TRY(move_function(mover, inner, callee->samples, moved));
		add_to(&into->total, holds_callees ? moved->total - before : 0);
	}
	add_to(&into->total,
	       placed.whole ? (uint64_t)((__uint128_t)own * placed.part / placed.whole) : own);
	add_to(&into->head, from->head);
	into->checksum = from->checksum ? place.new->identity.shape : 0;
	into->attributes = from->attributes;
	into->is_placeholder = from->is_placeholder;
	return NULL;
}

/* A compiler takes a function that has a profile, but no count, for one that never runs. */
static bool has_lost_everything(const struct function_samples *from,
				const struct function_samples *into)
{
	return into->total == 0 && into->callees.count == 0 && from->total > 0;
}

static struct error *move_outlined(struct mover *mover, const struct function_samples *from)
{
	struct placement place = place_function(mover, from->name);
	const char *name;
	TRY(admit(mover, &place, from, &name));
	if (!name)
		return NULL;
	struct function_samples *into = samples_create(name);
	TRY_ALLOC(into);
	struct error *error = move_function(mover, place, from, into);
	if (!error && !has_lost_everything(from, into))
		return profile_adopt(mover->profile, into, LINES_MAXIMUM);
	samples_destroy(into);
	return error;
}

/* A function on this list that has no counts is known to be cold, so it loses those that did. */
static struct error *trim_symbol_list(struct mover *mover)
{
	SCOPED(vec_deinit) number_vec profiled = {0};
	vec_each(samples, &mover->old_functions)
		if (!map_find(&mover->profile->functions, &(*samples)->name))
			TRY_ALLOC(vec_push(&profiled, llvm_name_hash((*samples)->name)));
	TRY_ALLOC(numbers_sort_unique(&profiled));
	text_vec *list = &mover->profile->symbol_list;
	size_t kept = 0;
	vec_each(name, list)
		if (!numbers_include(&profiled, llvm_name_hash(*name)))
			list->items[kept++] = *name;
	list->count = kept;
	return NULL;
}

static struct error *move_timestamps(struct mover *mover, struct afdo_profile *profile)
{
	SCOPED(map_deinit) __typeof__(profile->timestamps) old = profile->timestamps;
	profile->timestamps.map = (struct map){0};
	vec_each(timestamp, &old) {
		struct placement place = place_function(mover, timestamp->key);
		const char *name = place.new ? new_name(mover, timestamp->key, place) : NULL;
		TRY_ALLOC(name || !place.new);
		TRY(name ? afdo_note_time(profile, name, timestamp->time) : NULL);
	}
	return NULL;
}

static enum dialect dialect_of(const struct profile *profile)
{
	const struct sample_profile *samples = sample_profile_of(profile);
	if (profile->kind == &gcc_afdo_kind)
		return samples->names_have_files ? GCC_16_LINES : GCC_LINES;
	return samples->is_probe_based	    ? LLVM_PROBES
	       : samples->is_flow_sensitive ? LLVM_FLOW_LINES
					    : LLVM_LINES;
}

static struct error *want_functions(struct mover *mover, const struct function_samples *samples)
{
	struct match *match = &mover->rebasing->match;
	TRY(match_want(match, sample_symbol(mover->profile, samples->name)));
	vec_each(line, &samples->body)
		vec_each(target, &line->targets)
			TRY(match_want(match, sample_symbol(mover->profile, target->name)));
	vec_each(callee, &samples->callees)
		TRY(want_functions(mover, callee->samples));
	return NULL;
}

static struct error *read_match(struct mover *mover)
{
	struct rebasing *rebasing = mover->rebasing;
	struct sample_profile *profile = mover->profile;
	rebasing->write_options.hashes_names = profile->has_md5_names;
	if (profile->has_md5_names)
		TRY(restore_names(profile, &rebasing->match.old));
	vec_each(function, &profile->functions)
		TRY(want_functions(mover, function->samples));
	TRY(match_read(&rebasing->match, dialect_of(&rebasing->profile)));
	TRY(profile->is_probe_based ? probe_moves_read(&mover->probes, &rebasing->match)
				    : require_lines(rebasing));
	TRY(match_pair(&rebasing->match));
	return index_pairs(mover);
}

struct error *rebase_samples(struct rebasing *rebasing)
{
	struct sample_profile *profile = sample_profile_of(&rebasing->profile);
	SCOPED(mover_deinit) struct mover mover = {rebasing, .profile = profile};
	SCOPED(merging_deinit) struct merging merging = {0};
	TRY(profile_settle(profile, &merging));
	TRY(read_match(&mover));
	TRY_ALLOC(vec_reserve(&mover.old_functions, profile->functions.count));
	vec_each(function, &profile->functions)
		mover.old_functions.items[mover.old_functions.count++] = function->samples;
	map_deinit(&profile->functions);
	vec_each(samples, &mover.old_functions)
		TRY(move_outlined(&mover, *samples));
	if (rebasing->profile.kind == &gcc_afdo_kind)
		TRY(move_timestamps(&mover, rebasing->profile.model));
	return trim_symbol_list(&mover);
}
