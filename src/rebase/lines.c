/*
 * The evidence, from the best: a line whose text is the same; code that is the same; the rest of a
 * diff of the function's text; an alignment of its lines by their instructions and calls.
 */
#include "rebase/lines.h"

#include "profile/llvm_sample/profile.h"

enum { MAX_CALLS_SEARCHED = 2048 };

#define each_on_line(element, list, field, line)                        \
	vec_each_within(element, list, field, sample_location(line, 0), \
			sample_location((line) + 1, 0))

static struct error *list_code_lines(struct routine *routine)
{
	element_vec *lines = &routine->code_lines;
	vec_each(site, &routine->sites) {
		uint32_t line = location_line(site->location);
		/* Those before the function's first have wrapped around. */
		if (line > INT16_MAX)
			break;
		if (lines->count == 0 || vec_last(lines).position != line)
			TRY_ALLOC(vec_push(lines, (struct element){.position = line}));
		vec_last(lines).hash = vec_last(lines).traits |= site->traits;
	}
	return NULL;
}

/* So that a gap is measured in lines of code, a diff counts those, and not blanks. */
static struct error *align_texts(element_vec *old, const element_vec *new)
{
	SCOPED(vec_deinit) element_vec ours = {0}, theirs = {0};
	TRY_ALLOC(vec_append(&ours, old->items, old->count) &&
		  vec_append(&theirs, new->items, new->count));
	for (uint32_t i = 0; i < ours.count; i++)
		ours.items[i].position = i;
	for (uint32_t i = 0; i < theirs.count; i++)
		theirs.items[i].position = i;
	TRY(align(&ours, &theirs, true));
	for (size_t i = 0; i < old->count; i++) {
		uint32_t index = ours.items[i].new_position;
		old->items[i].new_position =
			index < new->count ? new->items[index].position : NOWHERE;
		old->items[i].is_unchanged = ours.items[i].is_unchanged;
	}
	return NULL;
}

static struct error *align_lines(struct routine *old, struct routine *new)
{
	if (old->is_aligned)
		return NULL;
	old->is_aligned = true;
	if (new->text_lines.count == 0)
		old->text_lines.count = 0;
	TRY(align_texts(&old->text_lines, &new->text_lines));
	TRY(list_code_lines(old));
	TRY(list_code_lines(new));
	return align(&old->code_lines, &new->code_lines, true);
}

static struct element move_line(const struct routine *old, uint32_t line)
{
	const struct routine *new = routine_partner(old);
	/* Code without a line has line 0, whose offset changes when the function moves. */
	if (line > 0 && ((line + old->line) & UINT16_MAX) == 0)
		return (struct element){.new_position = -new->line & UINT16_MAX,
					.is_unchanged = true};
	const struct element *text = element_at(&old->text_lines, line);
	if (text && text->is_unchanged)
		return *text;
	each_on_line(move, &old->moves, from, line) return (struct element){
		.new_position = location_line(move->to), .is_unchanged = true};
	const struct element *found = text ?: element_at(&old->code_lines, line);
	return found ? *found : (struct element){.new_position = NOWHERE};
}

static uint64_t hash_discriminators(const struct routine *routine, uint32_t line)
{
	uint64_t hash = 0;
	each_on_line(site, &routine->sites, location, line) hash =
		hash_mix(hash, location_discriminator(site->location) + 1);
	return hash;
}

struct error *move_site(struct routine *old, uint64_t location, number_vec *places)
{
	struct routine *new = routine_partner(old);
	uint32_t line = location_line(location), discriminator = location_discriminator(location);
	TRY(align_lines(old, new));
	/* Statements that have changed places may leave the same instructions, for other data. */
	const struct element *text = element_at(&old->text_lines, line);
	bool agrees = !text || !text->is_unchanged;
	places->count = 0;
	vec_each_with(move, &old->moves, from, location) {
		agrees = agrees || location_line(move->to) == text->new_position;
		TRY_ALLOC(vec_push(places, move->to));
	}
	if (places->count > 0 && agrees)
		return NULL;
	places->count = 0;
	struct element moved = move_line(old, line);
	/* Discriminators number the blocks of a line, so an edit can give them other meanings. */
	if (moved.new_position <= UINT16_MAX &&
	    (moved.is_unchanged || discriminator == 0 ||
	     hash_discriminators(old, line) == hash_discriminators(new, moved.new_position)))
		TRY_ALLOC(vec_push(places, sample_location(moved.new_position, discriminator)));
	return NULL;
}

/* The index of its first call at `location` with `key`, or else of the one that would follow. */
static size_t find_call(const struct routine *routine, uint64_t location, uint64_t key)
{
	size_t first = vec_lower_bound(&routine->calls, location, location),
	       end = vec_upper_bound(&routine->calls, location, location);
	if (first >= end)
		return first;
	__typeof__(routine->calls) there = {.items = routine->calls.items + first, end - first};
	return first + vec_lower_bound(&there, key, key);
}

/* Gives NO_LOCATION unless the calls of `key` in that range are all at one location. */
static struct moved_call only_call(const struct routine *routine, uint64_t start, uint64_t end,
				   uint64_t key)
{
	struct moved_call found = {NO_LOCATION, NULL};
	for (size_t at = find_call(routine, start, key);
	     at < routine->calls.count && routine->calls.items[at].location < end;) {
		const struct routine_call *call = &routine->calls.items[at++];
		if (call->key != key) {
			/* A macro can put thousands of calls at one location. */
			at = find_call(routine, call->location + (call->key > key), key);
			continue;
		}
		if (found.location != NO_LOCATION && found.location != call->location)
			return (struct moved_call){NO_LOCATION, NULL};
		bool is_first = found.location == NO_LOCATION;
		found = (struct moved_call){call->location, is_first || found.callee == call->callee
								    ? call->callee
								    : NULL};
	}
	return found;
}

struct error *move_call(struct routine *old, uint64_t location, uint64_t key,
			struct moved_call *moved)
{
	const struct routine *new = routine_partner(old);
	SCOPED(vec_deinit) number_vec places = {0};
	TRY(move_site(old, location, &places));
	vec_each(place, &places)
		if ((*moved = only_call(new, *place, *place + 1, key)).location != NO_LOCATION)
			return NULL;

	TRY(align_lines(old, routine_partner(old)));
	struct element line = move_line(old, location_line(location));
	*moved = (struct moved_call){NO_LOCATION, NULL};
	if (!line.is_unchanged && line.new_position <= UINT16_MAX)
		*moved = only_call(new, sample_location(line.new_position, 0),
				   sample_location(line.new_position + 1, 0), key);
	/* The function's only call of that callee is still that, wherever it is now. */
	if (moved->location == NO_LOCATION && !line.is_unchanged &&
	    MAX(old->calls.count, new->calls.count) <= MAX_CALLS_SEARCHED &&
	    only_call(old, 0, NO_LOCATION, key).location == location)
		*moved = only_call(new, 0, NO_LOCATION, key);
	/* The new binary need not show the call: it may be indirect, or have left no code. */
	if (moved->location == NO_LOCATION && places.count > 0)
		moved->location = places.items[0];
	return NULL;
}

bool has_line(const struct routine *old, uint32_t line)
{
	each_on_line(move, &old->moves, from, line) return true;
	each_on_line(site, &old->sites, location, line) return true;
	return false;
}

bool has_site(const struct routine *old, uint64_t location)
{
	vec_each_with(move, &old->moves, from, location)
		return true;
	vec_each_with(site, &old->sites, location, location)
		return true;
	return false;
}

struct error *is_reordered(struct routine *old, bool *answer)
{
	TRY(align_lines(old, routine_partner(old)));
	uint32_t last = 0;
	*answer = false;
	vec_each(line, &old->text_lines) {
		*answer |= line->is_unchanged && line->new_position < last;
		last = line->is_unchanged ? line->new_position : last;
	}
	return NULL;
}
