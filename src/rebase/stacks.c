/* pprof's stacks. Go's compiler reads the two innermost frames: a callee, and the line of its call.
 */
#include "profile/llvm_names.h"
#include "profile/llvm_sample/profile.h"
#include "profile/pprof/profile.h"
#include "rebase/kinds.h"
#include "rebase/lines.h"

struct moved_frame {
	struct pprof_line line;
	enum fate fate;
	enum loss_cause cause;
	bool has_function; /* though its line is lost */
	bool fits;
};

struct stack_mover {
	struct rebasing *rebasing;
	struct pprof *profile;
	/* The profile's locations and samples from before, whose objects its pool still has. */
	struct pprof old;
	number_vec places, own_mappings;
	VEC(uint32_t) locations;      /* of the stack in hand */
	VEC(struct pprof_line) lines; /* of the location in hand */
	MAP(struct known_frame {
		struct pprof_line key;
		struct moved_frame moved;
	}) frames;
};

static void stack_mover_deinit(struct stack_mover *mover)
{
	pprof_deinit(&mover->old);
	map_deinit(&mover->frames);
	vec_deinit(&mover->places);
	vec_deinit(&mover->own_mappings);
	vec_deinit(&mover->locations);
	vec_deinit(&mover->lines);
}

static const char *symbol_of(const struct pprof_function *function)
{
	return *function->system_name ? function->system_name : function->name;
}

static struct routine *old_routine(const struct stack_mover *mover,
				   const struct pprof_function *function)
{
	const struct revision *old = &mover->rebasing->match.old;
	const char *symbol = symbol_of(function),
		   *stem = string_pool_find(old->names, symbol, llvm_canonical_length(symbol));
	struct routine *first = stem ? routine_named(old, stem) : NULL;
	if (!first || !first->namesake)
		return first;
	const char *name = file_name(function->file),
		   *file = string_pool_find(old->names, name, strlen(name));
	struct routine_place place = {stem, file, (uint64_t)function->start_line};
	return file && place.line != ANY_LINE ? routine_at(old, place) : NULL;
}

static struct error *intern_function(struct pprof *profile, struct pprof_function function,
				     struct pprof_line *line)
{
	struct string_pool *pool = &profile->pool;
	function = (struct pprof_function){intern(pool, function.name),
					   intern(pool, function.system_name),
					   intern(pool, function.file), function.start_line};
	TRY_ALLOC(function.name && function.system_name && function.file);
	return pprof_intern(profile, &profile->functions, &function, sizeof(function),
			    &line->function);
}

static struct error *move_frame(struct stack_mover *mover, struct pprof_line line,
				struct moved_frame *moved)
{
	struct routine *old = line.function ? old_routine(mover, line.function) : NULL;
	const struct routine *new = routine_partner(old);
	*moved = (struct moved_frame){
		.fate = DROPPED, old ? FUNCTION_GONE : NOT_IN_OLD_BINARY, new != NULL, true};
	if (!old || !new)
		return NULL;
	struct pprof_function function = *line.function;
	uint32_t offset = (uint32_t)((uint64_t)line.number - old->line) & UINT16_MAX;
	bool has_lines = line.number > 0 && new->line > 0;
	moved->fits = !has_lines || has_line(old, offset);
	mover->places.count = 0;
	if (has_lines)
		TRY(move_site(old, sample_location(offset, 0), &mover->places));
	moved->cause = CODE_CHANGED;
	if (mover->places.count > 0) {
		uint32_t now = location_line(mover->places.items[0]);
		/* Inlined and generated code may lie far from its function's first line. */
		moved->line.number =
			now == offset && offset > INT16_MAX
				? line.number + new->line - old->line
				: (int64_t)new->line +
					  (now > INT16_MAX ? (int16_t)now : (int64_t)now);
		moved->line.column = line.column;
		moved->fate = now == offset ? KEPT : MOVED;
	} else if (!has_lines) {
		moved->fate = KEPT;
	}
	if (new->identity.name != old->identity.name) {
		function.name = function.system_name = new->identity.name;
		moved->fate = MAX(moved->fate, RENAMED);
	}
	function.file = new->path && new->path != old->path ? new->path : function.file;
	function.start_line = function.start_line ? new->line : 0;
	return intern_function(mover->profile, function, &moved->line);
}

static struct error *find_frame(struct stack_mover *mover, struct pprof_line line,
				struct moved_frame *moved)
{
	size_t count = mover->frames.count;
	struct known_frame *known = map_insert(&mover->frames, &line);
	TRY_ALLOC(known);
	if (mover->frames.count > count)
		TRY(move_frame(mover, line, &known->moved));
	*moved = known->moved;
	return NULL;
}

/* The program's own addresses are of no binary now, but still tell a recursive call from none. */
static struct error *add_location(struct stack_mover *mover, const struct pprof_location *old,
				  bool is_own)
{
	struct pprof *profile = mover->profile;
	struct pprof_location location = *old;
	if (is_own)
		location = (struct pprof_location){.address = old->address,
						   .line_count = (uint32_t)mover->lines.count};
	if (location.mapping)
		TRY_ALLOC(map_insert(&profile->mappings, &(const void *){location.mapping}));
	put_bytes(&profile->draft, &location, sizeof(location));
	put_bytes(&profile->draft, mover->lines.items,
		  mover->lines.count * sizeof(struct pprof_line));
	TRY_ALLOC(vec_add(&mover->locations));
	return pprof_intern_draft(profile, &profile->locations, &vec_last(&mover->locations));
}

static struct error *keep_location(struct stack_mover *mover, const struct pprof_location *old)
{
	mover->lines.count = 0;
	TRY_ALLOC(vec_append(&mover->lines, old->lines, old->line_count));
	vec_each(line, &mover->lines)
		TRY(line->function ? intern_function(mover->profile, *line->function, line) : NULL);
	return add_location(mover, old, false);
}

/* What the frames so far say of a stack. */
struct verdict {
	size_t frames;
	enum fate fate;
	const char *blamed;
	enum loss_cause cause;
	bool is_cut, fits;
};

/* A stack ends before the first frame that has no place. The leaf needs no line. */
static struct error *move_location(struct stack_mover *mover, const struct pprof_location *old,
				   struct verdict *verdict)
{
	enum { FRAMES_THAT_COUNT = 2 };
	mover->lines.count = 0;
	for (size_t i = 0; i < old->line_count && !verdict->is_cut; i++, verdict->frames++) {
		struct moved_frame moved;
		TRY(find_frame(mover, old->lines[i], &moved));
		if (verdict->frames == 0 && moved.has_function && moved.fate == DROPPED)
			moved.fate = MOVED;
		verdict->is_cut = moved.fate == DROPPED;
		TRY_ALLOC(verdict->is_cut || vec_push(&mover->lines, moved.line));
		if (verdict->frames >= FRAMES_THAT_COUNT)
			continue;
		verdict->fits &= moved.fits;
		verdict->fate = MAX(verdict->fate, moved.fate);
		verdict->cause = moved.cause;
		verdict->blamed = old->lines[i].function ? symbol_of(old->lines[i].function) : "";
	}
	return mover->lines.count ? add_location(mover, old, true) : NULL;
}

/* The converter names the kernel and libraries in brackets. */
static bool is_own(const struct stack_mover *mover, const struct pprof_location *location)
{
	return location->line_count > 0 &&
	       numbers_include(&mover->own_mappings, (uintptr_t)location->mapping) &&
	       location->lines[0].function && *location->lines[0].function->name != '[';
}

static struct error *move_stack(struct stack_mover *mover, const struct pprof_stack *old,
				const uint64_t *values)
{
	struct pprof *profile = mover->profile;
	struct verdict verdict = {.fits = true};
	mover->locations.count = 0;
	for (struct pprof_call_key frame = pprof_leaf(old); frame.location && !verdict.is_cut;
	     frame = pprof_caller(&mover->old, frame)) {
		const struct pprof_location *location = pprof_location(&mover->old, frame.location);
		if (is_own(mover, location)) {
			TRY(move_location(mover, location, &verdict));
		} else {
			TRY(keep_location(mover, location));
			verdict.frames += MAX(location->line_count, 1);
		}
	}
	uint64_t weight = values[pprof_columns(profile).used];
	add_to(&mover->rebasing->misfit, verdict.fits ? 0 : weight);
	if (verdict.fate == DROPPED)
		return count_loss(mover->rebasing, verdict.blamed, verdict.cause, weight);
	count_fate(mover->rebasing, verdict.fate, weight);
	struct pprof_stack_key stack = {mover->locations.count ? mover->locations.items[0] : 0,
					.labels = old->key.labels};
	for (size_t i = mover->locations.count; i-- > 1;)
		TRY(pprof_enter(profile, &stack.callers, mover->locations.items[i]));
	SCOPED(merging_deinit) struct merging merging = {0};
	return pprof_add_sample(profile, stack, values, &merging);
}

/* Those in which the old binary's functions were seen. If there are none, all is its, and lost. */
static struct error *find_own_mappings(struct stack_mover *mover)
{
	for (int takes_all = 0; takes_all <= 1 && mover->own_mappings.count == 0; takes_all++)
		vec_each(entry, &mover->profile->locations) {
			const struct pprof_location *location = entry->key;
			if (takes_all || (location->line_count > 0 && location->lines[0].function &&
					  old_routine(mover, location->lines[0].function)))
				TRY_ALLOC(vec_push(&mover->own_mappings,
						   (uintptr_t)location->mapping));
		}
	TRY_ALLOC(numbers_sort_unique(&mover->own_mappings));
	return NULL;
}

struct error *rebase_stacks(struct rebasing *rebasing)
{
	struct pprof *profile = rebasing->profile.model;
	vec_each(entry, &profile->functions)
		TRY(match_want(&rebasing->match, symbol_of(entry->key)));
	TRY(match_read(&rebasing->match, PLAIN_LINES));
	TRY(require_lines(rebasing));
	TRY(match_pair(&rebasing->match));

	SCOPED(stack_mover_deinit) struct stack_mover mover = {rebasing, .profile = profile};
	TRY(find_own_mappings(&mover));
	mover.old = (struct pprof){.locations = profile->locations,
				   .calls.map = profile->calls.map,
				   .stacks.map = profile->stacks.map,
				   .values = profile->values};
	profile->locations.map = profile->calls.map = profile->stacks.map = (struct map){0};
	profile->values = (number_vec){0};
	map_deinit(&profile->mappings);
	map_deinit(&profile->functions);
	for (size_t i = 0; i < mover.old.stacks.count; i++)
		TRY(move_stack(&mover, &mover.old.stacks.items[i],
			       mover.old.values.items + i * profile->types.count));
	return NULL;
}
