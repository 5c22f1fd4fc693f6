/*
 * clang matches early, after only a little inlining. In each function that is left by then, it logs
 * every call that is where the profile has it. So a miss is drift only if such a function holds it,
 * and nothing else stands in its way.
 */
#include "analysis/memprof/causes.h"

#include "analysis/memprof/code_facts.h"
#include "base/blake3.h"
#include "profile/llvm_names.h"

/* How far to look for the new place of a call that clang salvaged. */
enum { MAX_LINES_MOVED = 100 };

const struct cause_text cause_texts[CAUSES] = {
	[CAUSE_IN_CALLEE] = {"allocated-in-callee", "allocated inside a library or other callee",
			     "the allocator was called by code that has no frame in the profile, "
			     "such as libstdc++ or libc, and clang can give that call no hint; "
			     "build such code of your own with the profiler's flags"},
	[CAUSE_NOT_NEW] = {"not-operator-new", "not operator new",
			   "clang gives hints only to the standard operator new, not to malloc or "
			   "another allocator"},
	[CAUSE_INDIRECT] = {"indirect-call", "allocated behind an indirect call",
			    "clang gives hints only to direct calls of operator new; the raw "
			    "profile may show whether a library allocated"},
	[CAUSE_MERGED] = {"merged-calls", "merged calls",
			  "the profiled build made one call of several, or made the call up, so it "
			  "has no line or column; -mllvm -enable-tail-merge=false there keeps more "
			  "of them apart"},
	[CAUSE_LINE_OFFSET] = {"line-offset", "line offset over 65535",
			       "clang keeps 16 bits of a line's distance from its function's "
			       "start: remove the #line, or the macro or #include that causes it"},
	[CAUSE_NO_DEBUG_INFO] =
		{"no-debug-info", "no debug information",
		 "compile both builds with -gmlt -fdebug-info-for-profiling, or with -g"},
	[CAUSE_COLUMNS] = {"columns-missing", "columns missing",
			   "compile both builds without -gno-column-info, and audit the profile "
			   "that the build used"},
	[CAUSE_NOT_COMPILED] = {"not-compiled", "function not among those compiled",
				"clang may have inlined it everywhere before matching; else check "
				"that its log is given, that it still has this name, and that both "
				"builds or neither use -funique-internal-linkage-names"},
	[CAUSE_DRIFT] = {"source-drift", "source drift",
			 "profile this version of the source, or compile with -mllvm "
			 "-memprof-salvage-stale-profile"},
	[CAUSE_UNKNOWN] = {"unknown", "cause not known",
			   "for more evidence, give the profiled program with -b, and the whole "
			   "logs of a build with this profile and -mllvm "
			   "-memprof-print-function-guids"},
};

struct function_state {
	bool has_columns, has_match;
	bool is_compiled;    /* on its own, when clang matched, and its log is given */
	uint32_t lines_kept; /* up to the last that matched, from the function's start */
};

struct evidence {
	const struct match_logs *logs;
	const struct memprof *profile;
	struct code_facts facts;
	VEC(struct function_state) functions;
	/* A frame that is inlined here may have matched on its own there. */
	MAP(struct matched_id {
		uint64_t key;
		bool calls_new;
	}) matched_ids;
	MAP(struct { uint64_t key; }) logged_units;
	bool has_columns, has_unknown_ids, columns_are_missing;
	/* Without linkage names, only functions whose names are not mangled can match. */
	bool mangled_names_match;
	size_t mangled_functions;
	/* -funique-internal-linkage-names, in one build only, renames all static functions. */
	bool internal_names_match;
	size_t internal_functions;
};

static void evidence_deinit(struct evidence *evidence)
{
	code_facts_deinit(&evidence->facts);
	vec_deinit(&evidence->functions);
	map_deinit(&evidence->matched_ids);
	map_deinit(&evidence->logged_units);
}

static struct function_state *state_of(const struct evidence *evidence, uint64_t function)
{
	const struct memprof *profile = evidence->profile;
	return &evidence->functions
			.items[map_find(&profile->functions, &function) - profile->functions.items];
}

static bool may_be_mangled(const struct memprof *profile, uint64_t function)
{
	const char *name = memprof_name(profile, function);
	return name ? starts_with(name, "_Z") : function != llvm_name_hash("main");
}

static bool is_internal(const char *name)
{
	return name && (starts_with(name, "_ZL") || strstr(name, "_GLOBAL__N_"));
}

/* `start` is the key of the frames before `place` in its line, or 0. */
static const struct logged_slice *logged_after(const struct evidence *evidence, uint64_t start,
					       struct frame_place place)
{
	uint64_t key = slice_key(start, blake3_64(&place, sizeof(place)));
	return map_find(&evidence->logs->slices, &key);
}

/* As when the build used a profile of a binary without columns. */
static bool is_logged_without_columns(const struct evidence *evidence, const struct frame *frame)
{
	struct frame_place place = frame->key.place;
	place.column = 0;
	return frame->key.place.column != 0 && logged_after(evidence, 0, place);
}

/* -memprof-salvage-stale-profile logs the blamed frame at its new line, which the profile lacks. */
static bool is_logged_nearby(const struct evidence *evidence, const struct miss *miss,
			     const struct frame_list *list)
{
	uint64_t inlined = 0;
	for (size_t i = 0; i < miss->blamed; i++)
		inlined = slice_key(inlined, frame_at(evidence->profile, list, i)->id);
	struct frame_place place = frame_at(evidence->profile, list, miss->blamed)->key.place;
	uint32_t last = MIN(place.line_offset, (uint32_t)UINT16_MAX) + MAX_LINES_MOVED;
	place.line_offset -= MIN(place.line_offset, (uint32_t)MAX_LINES_MOVED);
	for (; place.line_offset <= last; place.line_offset++) {
		const struct logged_slice *slice =
			logged_after(evidence, inlined, place) ?: logged_after(evidence, 0, place);
		if (slice && !slice->is_in_profile)
			return true;
	}
	return false;
}

static enum allocator find_allocator(const struct evidence *evidence, const struct miss *miss,
				     const struct frame *leaf)
{
	const struct allocating_call *call = map_find(&evidence->facts.calls, &miss->key);
	const struct matched_id *matched = map_find(&evidence->matched_ids, &leaf->id);
	enum allocator in_code = call ? call->allocator : ALLOCATOR_UNKNOWN;
	if (in_code > ALLOCATOR_BY_POINTER)
		return in_code;
	if (matched && matched->calls_new)
		return ALLOCATOR_NEW;
	/* A raw profile's operator new proves nothing: std::string gets there by a tail call. */
	if (miss->allocator != ALLOCATOR_UNKNOWN && miss->allocator != ALLOCATOR_NEW)
		return miss->allocator;
	/* clang found this very call, and took it for one that leads to other frames. */
	if (logged_after(evidence, 0, leaf->key.place))
		return ALLOCATOR_IN_CALLEE;
	return in_code;
}

/* A place that no source could match, whether edited or not. Moves the blame to it. */
static enum cause find_bad_place(const struct evidence *evidence, struct miss *miss,
				 const struct frame_list *list)
{
	for (uint32_t i = miss->blamed; i < list->count; i++) {
		const struct frame *frame = frame_at(evidence->profile, list, i);
		const struct frame_place *place = &frame->key.place;
		/* Merging two lines gives line 0, and merging two calls of one line column 0. */
		bool is_merged = place->column == 0 &&
				 ((int32_t)place->line_offset < 0
					  ? evidence->has_columns
					  : state_of(evidence, place->function)->has_columns);
		if (map_find(&evidence->matched_ids, &frame->id) ||
		    !(is_merged || place->line_offset > UINT16_MAX))
			continue;
		miss->blamed = i;
		return is_merged ? CAUSE_MERGED : CAUSE_LINE_OFFSET;
	}
	return CAUSE_UNKNOWN;
}

/* The first frame from the blamed one whose function clang compiled, or the count of frames. */
static uint32_t find_holder(const struct evidence *evidence, const struct miss *miss,
			    const struct frame_list *list)
{
	uint32_t i = miss->blamed;
	while (i < list->count &&
	       !state_of(evidence, frame_at(evidence->profile, list, i)->key.place.function)
			->is_compiled)
		i++;
	return i;
}

/* What was inlined into a line that moved is lost with it, and so are the lines after it. */
static void blame_edit(const struct evidence *evidence, struct miss *miss,
		       const struct frame_list *list, uint32_t holder)
{
	for (uint32_t i = holder; i > miss->blamed; i--) {
		const struct frame_place *place = &frame_at(evidence->profile, list, i)->key.place;
		if (state_of(evidence, place->function)->lines_kept <= place->line_offset) {
			miss->blamed = i;
			return;
		}
	}
}

static bool is_in_silent_unit(const struct evidence *evidence, uint64_t function)
{
	const struct function_origin *origin = map_find(&evidence->facts.functions, &function);
	return origin && !map_find(&evidence->logged_units, &origin->unit);
}

static bool may_be_renamed(const struct evidence *evidence, const struct frame_list *list,
			   size_t first, size_t end)
{
	const struct memprof *profile = evidence->profile;
	if (evidence->internal_names_match || evidence->internal_functions < 2)
		return false;
	for (size_t i = first; i < end; i++)
		if (is_internal(
			    memprof_name(profile, frame_at(profile, list, i)->key.place.function)))
			return true;
	return false;
}

/* For a miss that could have matched. `is_hintable` is false if it may be a malloc. */
static enum cause explain_absence(const struct evidence *evidence, struct miss *miss,
				  const struct frame_list *list, bool is_hintable)
{
	const struct memprof *profile = evidence->profile;
	uint32_t holder = find_holder(evidence, miss, list);
	if (holder == list->count && evidence->logs->lines.function > 0)
		return evidence->logs->lines.garbled ? CAUSE_UNKNOWN : CAUSE_NOT_COMPILED;
	uint64_t blamed = frame_at(profile, list, miss->blamed)->key.place.function,
		 outermost = frame_at(profile, list, list->count - 1)->key.place.function;
	if (!evidence->mangled_names_match && may_be_mangled(profile, blamed)) {
		bool may_lack_log = holder == list->count && is_in_silent_unit(evidence, outermost);
		/* One function alone may as well have been edited. */
		return may_lack_log || evidence->mangled_functions < 2 ? CAUSE_UNKNOWN
								       : CAUSE_NO_DEBUG_INFO;
	}
	if (!is_hintable || evidence->logs->lines.garbled || evidence->logs->is_cut_short)
		return CAUSE_UNKNOWN;
	if (may_be_renamed(evidence, list, miss->blamed, holder))
		return CAUSE_UNKNOWN;
	if (holder < list->count)
		blame_edit(evidence, miss, list, holder);
	/* With unknown ids, the build may have used another profile, which lacks this call. */
	bool has_moved = evidence->has_unknown_ids ? is_logged_nearby(evidence, miss, list)
						   : holder < list->count;
	return has_moved ? CAUSE_DRIFT : CAUSE_UNKNOWN;
}

static enum cause find_cause(const struct evidence *evidence, struct miss *miss,
			     const struct frame_list *list)
{
	enum allocator allocator =
		miss->is_allocation
			? find_allocator(evidence, miss, frame_at(evidence->profile, list, 0))
			: ALLOCATOR_NEW;
	if (allocator != ALLOCATOR_NEW && allocator != ALLOCATOR_UNKNOWN) {
		miss->blamed = 0;
		return allocator == ALLOCATOR_IN_CALLEE ? CAUSE_IN_CALLEE
		       : allocator == ALLOCATOR_OTHER	? CAUSE_NOT_NEW
							: CAUSE_INDIRECT;
	}
	/* Of an unknown allocator, only the leaf is sure to matter. */
	struct miss placed = *miss;
	enum cause cause = find_bad_place(evidence, &placed, list);
	if (cause != CAUSE_UNKNOWN && (allocator == ALLOCATOR_NEW || placed.blamed == 0)) {
		*miss = placed;
		return cause;
	}
	if (evidence->columns_are_missing)
		return CAUSE_COLUMNS;
	return explain_absence(evidence, miss, list, allocator == ALLOCATOR_NEW);
}

/* The first frame that matched nowhere: those inlined into it are often lost only with it. */
static void place_blame(const struct evidence *evidence, struct miss *miss,
			const struct frame_list *list)
{
	for (size_t i = miss->blamed; i < list->count; i++) {
		if (!map_find(&evidence->matched_ids, &frame_at(evidence->profile, list, i)->id)) {
			miss->blamed = (uint32_t)i;
			return;
		}
	}
}

static struct error *weigh_frames(struct evidence *evidence, const uint8_t *frame_matches)
{
	const struct memprof *profile = evidence->profile;
	TRY_ALLOC(vec_reset(&evidence->functions, profile->functions.count));
	vec_each(frame, &profile->frames) {
		const struct frame_place *place = &frame->key.place;
		struct function_state *function = state_of(evidence, place->function);
		unsigned match = frame_matches[frame - profile->frames.items];
		function->has_columns |= place->column != 0;
		evidence->has_columns |= place->column != 0;
		if (!match)
			continue;
		struct matched_id *matched = map_insert(&evidence->matched_ids, &frame->id);
		TRY_ALLOC(matched);
		matched->calls_new |= (match & IS_MATCHED_LEAF) != 0;
		function->has_match = true;
		function->is_compiled |= (match & IS_MATCHED_AT_END) != 0;
		function->lines_kept = MAX(function->lines_kept, place->line_offset + 1);
	}
	return NULL;
}

/* Where the logs list no functions, a match vouches for the strong functions of its unit. */
static struct error *weigh_functions(struct evidence *evidence)
{
	const struct memprof *profile = evidence->profile;
	for (size_t i = 0; i < profile->functions.count; i++) {
		const struct heap_function *function = &profile->functions.items[i];
		struct function_state *state = &evidence->functions.items[i];
		const struct function_origin *origin =
			map_find(&evidence->facts.functions, &function->key);
		bool is_mangled = may_be_mangled(profile, function->key);
		evidence->internal_functions += is_internal(function->name);
		evidence->internal_names_match |= is_internal(function->name) && state->has_match;
		evidence->mangled_functions += is_mangled;
		evidence->mangled_names_match |= is_mangled && state->has_match;
		if (state->is_compiled && origin && origin->unit != NO_UNIT &&
		    (origin->is_strong || is_internal(function->name)))
			TRY_ALLOC(map_insert(&evidence->logged_units, &origin->unit));
		state->is_compiled |= evidence->logs->is_compiled.items[i];
	}
	if (evidence->logs->lines.function == 0)
		vec_each(origin, &evidence->facts.functions)
			state_of(evidence, origin->key)->is_compiled |=
				origin->is_strong && !is_in_silent_unit(evidence, origin->key);
	return NULL;
}

struct error *find_causes(struct audit *audit, const struct match_logs *logs,
			  const struct profiled_binary *binary, const uint8_t *frame_matches)
{
	SCOPED(evidence_deinit)
	struct evidence evidence = {
		.logs = logs,
		.profile = logs->profile,
		.has_unknown_ids = logs->unknown_contexts.count + audit->unknown_call_sites > 0};
	if (binary->path && audit->misses.count > 0)
		TRY(code_facts_read(&evidence.facts, binary, logs->profile, audit));
	TRY(weigh_frames(&evidence, frame_matches));
	TRY(weigh_functions(&evidence));
	struct frame_list list;
	size_t without_columns = 0;
	vec_each(miss, &audit->misses) {
		memprof_expand(logs->profile, miss->stack, &list);
		place_blame(&evidence, miss, &list);
		without_columns += is_logged_without_columns(
			&evidence, frame_at(logs->profile, &list, miss->blamed));
	}
	evidence.columns_are_missing =
		evidence.has_unknown_ids && without_columns > audit->misses.count / 4;
	vec_each(miss, &audit->misses) {
		memprof_expand(logs->profile, miss->stack, &list);
		miss->cause = find_cause(&evidence, miss, &list);
	}
	return NULL;
}
