#include "analysis/memprof/audit.h"

#include "analysis/memprof/causes.h"

#define NO_MISS UINT32_MAX

/* A byte for each frame stays in the cache, and spares most calls of most contexts a search. */
enum frame_fact { IS_INLINED = 1, IS_IN_SITE = 2, IS_IN_LOST_SITE = 4 };

struct site_result {
	uint32_t matched_from_leaf; /* frames, up to the first that did not match */
	uint32_t allocation_frames; /* that an allocation's line matched */
	uint32_t miss;
	uint32_t last_context; /* that was added to the miss, plus 1: recursion counts once */
};

struct allocation_miss {
	uint64_t key;
	uint32_t miss;
};

struct auditor {
	struct audit *audit;
	struct match_logs *logs;
	const struct memprof *profile;
	const struct audit_options *options;
	VEC(struct site_result) sites;
	byte_vec frame_matches; /* see enum frame_match */
	byte_vec frame_facts;
	MAP(struct allocation_miss) allocation_misses;
	uint64_t typed_otherwise;
};

static void auditor_deinit(struct auditor *self)
{
	vec_deinit(&self->sites);
	vec_deinit(&self->frame_matches);
	vec_deinit(&self->frame_facts);
	map_deinit(&self->allocation_misses);
}

static uint64_t key_of_call(const struct memprof *profile, const struct frame_list *list,
			    size_t first, size_t count)
{
	uint64_t key = 0;
	for (size_t i = first; i < first + count; i++)
		key = slice_key(key, frame_at(profile, list, i)->id);
	return key;
}

/* NULL if the profile does not list this call. An allocation alone is never a call site. */
static struct site_result *result_of(const struct auditor *self, const struct frame_list *list,
				     size_t first, size_t count)
{
	if (first == 0 && count <= 1)
		return NULL;
	uint64_t key = key_of_call(self->profile, list, first, count);
	const struct call_site *site = map_find(&self->profile->call_sites, &key);
	return site ? &self->sites.items[site - self->profile->call_sites.items] : NULL;
}

/* The compiler may have inlined further than the profiled build, or less far. */
static size_t frames_matched_at_allocation(const struct auditor *self, size_t context,
					   const struct frame_list *list)
{
	size_t frames = self->logs->contexts.items[context].frames;
	return frames == ALL_INLINED_FRAMES ? frames_of_call(self->profile, list, 0)
					    : MIN(frames, list->count);
}

/* An inline stack that starts at an allocation gets no line of its own. */
static void credit_allocations(struct auditor *self)
{
	const struct memprof *profile = self->profile;
	for (size_t i = 0; i < profile->contexts.count; i++) {
		size_t logged = self->logs->contexts.items[i].frames;
		struct stack stack = profile->contexts.items[i].stack;
		struct frame_list list;
		if (logged == 0)
			continue;
		/* Only as far as the call that matching ends in. */
		uint32_t length = (uint32_t)MIN(logged, stack.length);
		memprof_expand(profile, (struct stack){stack.start, length}, &list);
		if (self->frame_facts.items[list.items[length - 1]] & IS_INLINED)
			memprof_expand(profile, stack, &list);
		size_t matched = frames_matched_at_allocation(self, i, &list);
		for (size_t j = 0; j < matched; j++)
			self->frame_matches.items[list.items[j]] |= IS_MATCHED;
		self->frame_matches.items[list.items[0]] |= IS_MATCHED_LEAF;
		if (logged != ALL_INLINED_FRAMES || matched == 1)
			self->frame_matches.items[list.items[matched - 1]] |= IS_MATCHED_AT_END;
		for (size_t first = 0, count; first < matched; first += count) {
			count = frames_of_call(profile, &list, first);
			struct site_result *site = result_of(self, &list, first, count);
			if (site)
				site->allocation_frames = (uint32_t)MAX(
					site->allocation_frames, MIN(count, matched - first));
		}
	}
}

/* The length of the longest logged list that starts at `first`. It must lie within the stack. */
static size_t longest_slice(struct auditor *self, const struct frame_list *list, size_t first)
{
	size_t longest = 0;
	uint64_t key = 0;
	for (size_t i = first; i < list->count; i++) {
		key = slice_key(key, frame_at(self->profile, list, i)->id);
		struct logged_slice *slice = map_find(&self->logs->slices, &key);
		if (!slice)
			break;
		slice->is_in_profile = true;
		longest = slice->is_whole ? i - first + 1 : longest;
	}
	return longest;
}

static struct error *add_miss(struct auditor *self, struct miss miss, uint32_t *index)
{
	*index = (uint32_t)self->audit->misses.count;
	TRY_ALLOC(vec_push(&self->audit->misses, miss));
	return NULL;
}

static struct error *judge_site(struct auditor *self, const struct call_site *site,
				struct site_result *result)
{
	struct frame_list list;
	memprof_expand(self->profile, site->stack, &list);
	size_t reach = result->allocation_frames, matched = 0;
	bool is_exact = reach == list.count;
	for (size_t i = 0; i < list.count; i++) {
		size_t length = longest_slice(self, &list, i);
		is_exact |= length == list.count;
		reach = MAX(reach, i + length);
		if (i >= reach)
			continue;
		self->frame_matches.items[list.items[i]] |= IS_MATCHED;
		if (length > 0)
			self->frame_matches.items[list.items[i + length - 1]] |= IS_MATCHED_AT_END;
		result->matched_from_leaf += result->matched_from_leaf == i;
		matched++;
	}
	enum site_state state = is_exact		? SITE_EXACT
				: matched == list.count ? SITE_IN_PIECES
				: matched		? SITE_PARTIAL
							: SITE_UNMATCHED;
	self->audit->call_sites[state]++;
	for (size_t i = 0; i < list.count; i++)
		self->frame_facts.items[list.items[i]] |=
			state < SITE_PARTIAL ? IS_IN_SITE : IS_IN_LOST_SITE;
	/* If its allocation did not match, that is the miss. */
	bool is_allocation_miss = !site->is_in_leaf && result->allocation_frames == 0;
	if (state < SITE_PARTIAL || is_allocation_miss)
		return NULL;
	return add_miss(self,
			(struct miss){.key = site->key,
				      .stack = site->stack,
				      .is_partial = state == SITE_PARTIAL,
				      .blamed = result->matched_from_leaf},
			&result->miss);
}

static void add_weight(struct weight_of_contexts *sum, struct weight_of_contexts weight)
{
	sum->contexts += weight.contexts;
	add_to(&sum->bytes, weight.bytes);
	add_to(&sum->cold_bytes, weight.cold_bytes);
}

static struct error *blame_allocation(struct auditor *self, const struct heap_context *context,
				      const struct frame_list *list,
				      struct weight_of_contexts weight)
{
	size_t count = frames_of_call(self->profile, list, 0),
	       known = self->allocation_misses.count;
	uint64_t key = key_of_call(self->profile, list, 0, count);
	struct allocation_miss *entry = map_insert(&self->allocation_misses, &key);
	TRY_ALLOC(entry);
	if (self->allocation_misses.count > known)
		TRY(add_miss(self,
			     (struct miss){.key = key,
					   .stack = {context->stack.start, (uint32_t)count},
					   .is_allocation = true},
			     &entry->miss));
	struct miss *miss = &self->audit->misses.items[entry->miss];
	miss->allocator = MAX(miss->allocator, context->allocator);
	add_weight(&miss->weight, weight);
	return NULL;
}

/* Sets `*count` to the frames of the call at `first`. True if only matched sites have them. */
static bool is_surely_matched(const struct auditor *self, const struct frame_list *list,
			      size_t first, size_t *count)
{
	bool is_sure = true;
	size_t at = first;
	for (unsigned facts = IS_INLINED; (facts & IS_INLINED) && at < list->count; at++) {
		facts = self->frame_facts.items[list->items[at]];
		is_sure &= (facts & ~(unsigned)IS_INLINED) == IS_IN_SITE;
	}
	*count = at - first;
	return is_sure;
}

/* Adds the context to each miss on its way, and gives how many frames match from its leaf. */
static size_t follow_callers(struct auditor *self, size_t index, const struct frame_list *list,
			     struct weight_of_contexts weight)
{
	size_t matched = frames_matched_at_allocation(self, index, list);
	for (size_t first = 0, count; first < list->count; first += count) {
		if (is_surely_matched(self, list, first, &count)) {
			matched = matched >= first && matched > 0 ? MAX(matched, first + count)
								  : matched;
			continue;
		}
		struct site_result *site = result_of(self, list, first, count);
		if (!site)
			continue;
		if (matched >= first && matched > 0)
			matched = MAX(matched, first + site->matched_from_leaf);
		if (site->miss != NO_MISS && site->last_context != index + 1) {
			site->last_context = (uint32_t)index + 1;
			add_weight(&self->audit->misses.items[site->miss].weight, weight);
		}
	}
	return matched;
}

static struct error *judge_context(struct auditor *self, size_t index)
{
	struct audit *audit = self->audit;
	const struct heap_context *context = &self->profile->contexts.items[index];
	struct logged_context logged = self->logs->contexts.items[index];
	bool cold = is_cold(&context->use, &self->options->coldness);
	struct weight_of_contexts weight = {1, context->use.bytes, cold ? context->use.bytes : 0};
	struct frame_list list;
	memprof_expand(self->profile, context->stack, &list);
	self->typed_otherwise += logged.has_type && logged.is_cold != cold;
	add_weight(&audit->all, weight);
	if (logged.frames > 0)
		add_weight(&audit->allocation_matched, weight);
	else
		TRY(blame_allocation(self, context, &list, weight));

	size_t wanted = self->options->depth ? MIN(self->options->depth, list.count) : list.count;
	if (logs_have_call_sites(self->logs) &&
	    follow_callers(self, index, &list, weight) >= wanted)
		add_weight(&audit->context_matched, weight);
	return NULL;
}

static int compare_misses(const void *left, const void *right)
{
	const struct miss *a = left, *b = right;
	int order = COMPARE(b->weight.cold_bytes, a->weight.cold_bytes);
	order = order ?: COMPARE(b->weight.bytes, a->weight.bytes);
	return order ?: COMPARE(a->key, b->key) ?: COMPARE(b->is_allocation, a->is_allocation);
}

static struct error *explain_lack_of_matches(const struct match_logs *logs)
{
	return error_fix(
		error_new(FINDING_NO_MATCH_LINES, "%s no line on what MemProf matched%s",
			  logs->files == 1 ? "the log has" : "the logs have",
			  logs->lines.garbled ? " that is not garbled"
			  : logs->lines.hint
				  ? "; those on hints come later, and leave some contexts out"
				  : ""),
		"compile with -fmemory-profile-use=PROFILE -mllvm -memprof-print-match-info, and "
		"keep standard error. "
		"clang matches nothing, and says nothing, at -O0, without debug information "
		"(-gmlt -fdebug-info-for-profiling), or with columns missing (-gno-column-info)");
}

static struct error *warn_of_doubts(const struct auditor *self, struct warnings *warnings)
{
	const struct match_logs *logs = self->logs;
	size_t contexts = logs->unknown_contexts.count, sites = self->audit->unknown_call_sites;
	if (!logs_have_call_sites(logs))
		TRY(warn(warnings,
			 error_fix(note_new(FINDING_NO_CALL_SITE_LINES,
					    "the logs do not say which call sites matched, as "
					    "with clang 19, so only allocations are judged"),
				   "for call sites and whole contexts, compile with clang 22 and "
				   "-mllvm -memprof-print-match-info")));
	if (contexts + sites > 0)
		TRY(warn(warnings,
			 error_fix(error_new(FINDING_UNKNOWN_IDS,
					     "the profile lacks %zu context%s and %zu call site%s "
					     "of the logs",
					     contexts, plural(contexts), sites, plural(sites)),
				   "give the profile that the build used; "
				   "-memprof-salvage-stale-profile also logs new ids, for the "
				   "places that it moves")));
	if (logs->lines.garbled)
		TRY(warn(warnings,
			 error_fix(error_new(FINDING_GARBLED_LINES,
					     "%" PRIu64
					     " line%s garbled, so a match may look like a miss",
					     logs->lines.garbled,
					     logs->lines.garbled == 1 ? " is" : "s are"),
				   "give each compiler its own log, or build with ninja or `make "
				   "-O`")));
	if (self->typed_otherwise == 0)
		return NULL;
	return warn(warnings,
		    error_fix(error_new(FINDING_OTHER_THRESHOLDS,
					"the compiler judged the coldness of %" PRIu64
					" context%s otherwise",
					self->typed_otherwise, plural(self->typed_otherwise)),
			      "give --cold-lifetime and --cold-density the values of the build's "
			      "-memprof-ave-lifetime-cold-threshold and "
			      "-memprof-lifetime-access-density-cold-threshold"));
}

struct error *audit_matches(struct audit *audit, struct match_logs *logs,
			    const struct audit_options *options, struct warnings *warnings)
{
	const struct memprof *profile = logs->profile;
	if (logs->lines.context + logs->lines.call_site == 0)
		return explain_lack_of_matches(logs);
	SCOPED(auditor_deinit)
	struct auditor self = {
		.audit = audit, .logs = logs, .profile = profile, .options = options};
	TRY_ALLOC(vec_reset(&self.sites, profile->call_sites.count) &&
		  vec_reset(&self.frame_matches, profile->frames.count));
	vec_each(site, &self.sites)
		site->miss = NO_MISS;
	vec_each(frame, &profile->frames)
		TRY_ALLOC(vec_push(&self.frame_facts,
				   frame->key.kind == FRAME_INLINED ? IS_INLINED : 0));

	credit_allocations(&self);
	for (size_t i = 0; i < self.sites.count && logs_have_call_sites(logs); i++)
		TRY(judge_site(&self, &profile->call_sites.items[i], &self.sites.items[i]));
	for (size_t i = 0; i < profile->contexts.count; i++)
		TRY(judge_context(&self, i));
	vec_each(slice, &logs->slices)
		audit->unknown_call_sites += slice->is_whole && !slice->is_in_profile;

	TRY(find_causes(audit, logs, &options->binary, self.frame_matches.items));
	vec_sort(&audit->misses, compare_misses);
	return warn_of_doubts(&self, warnings);
}

void audit_deinit(struct audit *audit)
{
	vec_deinit(&audit->misses);
}

double audit_score(const struct audit *audit, bool has_call_sites)
{
	const struct weight_of_contexts *matched =
		has_call_sites ? &audit->context_matched : &audit->allocation_matched;
	return audit->all.cold_bytes ? percent(matched->cold_bytes, audit->all.cold_bytes)
				     : percent(matched->bytes, audit->all.bytes);
}
