#include "analysis/memprof/causes.h"

#include "base/blake3.h"

const struct cause_text cause_texts[CAUSES] = {
	[CAUSE_LINE_OFFSET] = {"line-offset", "line offset over 65535",
			       "clang keeps 16 bits of a line's distance from its function's "
			       "start: remove the #line, or the macro or #include that causes it"},
	[CAUSE_NO_DEBUG_INFO] =
		{"no-debug-info", "no debug information",
		 "compile both builds with -gmlt -fdebug-info-for-profiling, or with -g"},
	[CAUSE_COLUMNS] = {"columns-missing", "columns missing",
			   "compile both builds without -gno-column-info, and audit the profile "
			   "that the build used"},
	[CAUSE_NOT_COMPILED] = {"not-compiled", "function never compiled",
				"check that its log is given, that it still has this name, and "
				"that both builds or neither use -funique-internal-linkage-names"},
	[CAUSE_NOT_NEW] =
		{"not-operator-new", "not operator new",
		 "clang gives hints only to operator new, not to malloc or another allocator"},
	[CAUSE_DRIFT] = {"source-drift", "source drift",
			 "profile this version of the source, or compile with -mllvm "
			 "-memprof-salvage-stale-profile"},
};

struct function_state {
	bool has_columns, has_match, has_lost_call;
};

struct evidence {
	const struct match_logs *logs;
	const struct memprof *profile;
	VEC(struct function_state) functions;
	/* A frame that is inlined here may have matched on its own there. */
	MAP(struct { uint64_t key; }) matched_ids;
};

static void evidence_deinit(struct evidence *evidence)
{
	vec_deinit(&evidence->functions);
	map_deinit(&evidence->matched_ids);
}

static size_t function_index(const struct memprof *profile, const struct frame *frame)
{
	return (size_t)(map_find(&profile->functions, &frame->key.place.function) -
			profile->functions.items);
}

/* Needs logs that list the compiled functions. An inlined one may be in any of its callers. */
static bool is_never_compiled(const struct evidence *evidence, const struct frame_list *list,
			      size_t first)
{
	for (size_t i = first; i < list->count; i++)
		if (evidence->logs->is_compiled.items[function_index(
			    evidence->profile, frame_at(evidence->profile, list, i))])
			return false;
	return evidence->logs->lines.function > 0;
}

static bool is_internal(const char *name)
{
	return name && (starts_with(name, "_ZL") || strstr(name, "_GLOBAL__N_") ||
			strstr(name, ".__uniq."));
}

/* As when the build used a profile of a binary without columns. */
static bool is_logged_without_columns(const struct evidence *evidence, const struct frame *frame)
{
	struct frame_place place = frame->key.place;
	place.column = 0;
	uint64_t key = slice_key(0, blake3_64(&place, sizeof(place)));
	return frame->key.place.column != 0 && map_find(&evidence->logs->slices, &key);
}

static enum cause find_cause(const struct evidence *evidence, const struct miss *miss,
			     const struct frame_list *list, bool columns_are_missing)
{
	const struct frame *frame = frame_at(evidence->profile, list, miss->blamed);
	const struct function_state *function =
		&evidence->functions.items[function_index(evidence->profile, frame)];
	if (frame->key.place.line_offset > UINT16_MAX)
		return CAUSE_LINE_OFFSET;
	if (miss->allocator == ALLOCATOR_OTHER)
		return CAUSE_NOT_NEW;
	if (columns_are_missing || (frame->key.place.column == 0 && function->has_columns))
		return CAUSE_COLUMNS;
	if (is_never_compiled(evidence, list, miss->blamed))
		return CAUSE_NOT_COMPILED;
	/* Without linkage names, only functions whose names are not mangled match. */
	if (evidence->logs->lines.context == 0)
		return CAUSE_NO_DEBUG_INFO;
	if (!function->has_match && evidence->logs->lines.function == 0 &&
	    is_internal(memprof_name(evidence->profile, frame->key.place.function)))
		return CAUSE_NOT_COMPILED;
	/* A leaf that matched elsewhere is an operator new. */
	bool may_not_be_new =
		miss->is_allocation && miss->allocator == ALLOCATOR_UNKNOWN &&
		!map_find(&evidence->matched_ids, &frame_at(evidence->profile, list, 0)->id);
	return may_not_be_new && !function->has_lost_call ? CAUSE_NOT_NEW : CAUSE_DRIFT;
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

static struct error *weigh_frames(struct evidence *evidence, const bool *frame_is_matched)
{
	const struct memprof *profile = evidence->profile;
	TRY_ALLOC(vec_reset(&evidence->functions, profile->functions.count));
	vec_each(frame, &profile->frames) {
		struct function_state *function =
			&evidence->functions.items[function_index(profile, frame)];
		function->has_columns |= frame->key.place.column != 0;
		if (frame_is_matched[frame - profile->frames.items]) {
			function->has_match = true;
			TRY_ALLOC(map_insert(&evidence->matched_ids, &frame->id));
		}
	}
	return NULL;
}

struct error *find_causes(struct audit *audit, const struct match_logs *logs,
			  const bool *frame_is_matched)
{
	SCOPED(evidence_deinit) struct evidence evidence = {.logs = logs, .profile = logs->profile};
	TRY(weigh_frames(&evidence, frame_is_matched));
	struct frame_list list;
	size_t without_columns = 0;
	vec_each(miss, &audit->misses) {
		memprof_expand(logs->profile, miss->stack, &list);
		place_blame(&evidence, miss, &list);
		const struct frame *frame = frame_at(logs->profile, &list, miss->blamed);
		without_columns += is_logged_without_columns(&evidence, frame);
		evidence.functions.items[function_index(logs->profile, frame)].has_lost_call |=
			!miss->is_allocation && frame->key.place.line_offset <= UINT16_MAX;
	}
	vec_each(miss, &audit->misses) {
		memprof_expand(logs->profile, miss->stack, &list);
		miss->cause = find_cause(&evidence, miss, &list,
					 without_columns > audit->misses.count / 4);
	}
	return NULL;
}
