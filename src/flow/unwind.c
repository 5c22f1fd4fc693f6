#include "flow/unwind.h"

_Static_assert(NO_CALL == OUTSIDE, "a return to after no call leaves the callers unknown");

struct error *unwinder_start(struct unwinder *unwinder, const struct image *image)
{
	return known_code_init(&unwinder->code, &image->elf, &image->symbols);
}

void unwinder_deinit(struct unwinder *unwinder)
{
	known_code_deinit(&unwinder->code);
}

struct open_call {
	uint32_t call;	  /* OUTSIDE for any number of frames in other code */
	uint32_t context; /* of its callee */
};

/* One thread's. */
struct unwinding {
	struct code_map code;
	VEC(struct open_call) calls; /* outermost first */
	VEC(struct range_end) ends;  /* for each branch */
	size_t known_depth;
};

/* The unwinding of one sample. */
struct replay {
	struct code_map *code;
	struct counts_cache *cache;
	const struct sample *sample;
	struct range_end *ends;
	struct open_call *calls;
	size_t depth;
	/* Up to here, calls that have ended are still in place: the same often comes again. */
	size_t known_depth;
	/* The depth of the chain's nearest caller, until a branch has confirmed it. */
	size_t untested_depth;
	bool leaf_is_framed;
};

#define NOTHING_TO_TEST SIZE_MAX

static void note(const struct replay *replay, enum chain_outcome outcome)
{
	replay->cache->chains[outcome] += replay->sample->weight;
}

/* PLT stubs and other code without a symbol count as outside. */
static ALWAYS_INLINE unsigned look_up(const struct replay *replay, uint32_t *offset)
{
	unsigned facts = code_map_facts(replay->code, *offset);
	if (facts & FACT_INSTRUCTION)
		return facts;
	*offset = OUTSIDE;
	return 0;
}

static uint32_t current_context(const struct replay *replay)
{
	return replay->depth ? replay->calls[replay->depth - 1].context : NO_CALLERS;
}

/* The compiler cannot inline through other code, so a context starts afresh after it. */
static ALWAYS_INLINE struct error *push_call(struct replay *replay, uint32_t call)
{
	struct open_call *open = &replay->calls[replay->depth];
	if (replay->depth >= replay->known_depth || open->call != call) {
		*open = (struct open_call){call, NO_CALLERS};
		replay->known_depth = replay->depth + 1;
		if (call != OUTSIDE)
			TRY(cache_enter(replay->cache,
					(struct context_key){current_context(replay), call},
					&open->context));
	}
	replay->depth++;
	return NULL;
}

/* Sampling skid can leave the chain in another function than the newest branch. */
static bool chain_meets_branches(const struct replay *replay, uint32_t leaf)
{
	uint32_t target = replay->sample->branches[0].to;
	look_up(replay, &target);
	if (leaf == OUTSIDE || target == OUTSIDE)
		return leaf == target;
	return code_map_is_range(replay->code, target, leaf) ||
	       code_map_function(replay->code, target) == code_map_function(replay->code, leaf);
}

/* From outside, only the target tells a return from a callback. */
static uint32_t call_returned_to(const struct replay *replay, uint32_t target)
{
	uint32_t call = code_map_call_before(replay->code, target);
	/* A call that never returns can end right where the next function starts. */
	bool is_entry =
		call != NO_CALL && (code_map_facts(replay->code, target) & FACT_FRAME_EDGE) &&
		code_map_function(replay->code, call) != code_map_function(replay->code, target);
	return is_entry ? NO_CALL : call;
}

/* The call that the branches show to be still open, or NO_CALL. */
static uint32_t find_open_call(const struct replay *replay)
{
	size_t returns = 0;
	for (size_t i = 0; i < replay->sample->branch_count; i++) {
		struct branch branch = replay->sample->branches[i];
		unsigned facts = look_up(replay, &branch.from);
		look_up(replay, &branch.to);
		bool comes_in = branch.from == OUTSIDE && branch.to != OUTSIDE;
		if ((facts & FACT_RETURN) ||
		    (comes_in && call_returned_to(replay, branch.to) != NO_CALL))
			returns++;
		else if (((facts & FACT_CALL) || comes_in) && returns-- == 0)
			return branch.from;
	}
	return NO_CALL;
}

/* `hidden` is the nearest call, if the chain lacks it, and otherwise NO_CALL. */
static struct error *push_chain(struct replay *replay, uint32_t leaf, uint32_t hidden,
				size_t max_depth)
{
	const struct sample *sample = replay->sample;
	uint32_t calls[MAX_CHAIN_DEPTH], previous = leaf;
	size_t depth = 0;
	if (hidden != NO_CALL)
		calls[depth++] = hidden;
	for (size_t i = 1; i < sample->chain_length; i++) {
		uint32_t place = sample->chain[i];
		uint32_t call = code_map_call_before(replay->code, place);
		if (depth == max_depth || (call == NO_CALL && look_up(replay, &place))) {
			note(replay, CHAINS_TRUNCATED);
			break;
		}
		/* The cold part of a function can look like a leaf, and yet be within its frame. */
		bool is_repeat =
			i == 1 && hidden != NO_CALL && call == hidden && !replay->leaf_is_framed;
		if ((call != OUTSIDE || previous != OUTSIDE) && !is_repeat)
			calls[depth++] = call;
		previous = call;
	}
	while (depth > 0)
		TRY(push_call(replay, calls[--depth]));
	/* Other code need not keep a frame pointer, and then hides its caller. */
	if (leaf != OUTSIDE && hidden == NO_CALL)
		replay->untested_depth = replay->depth;
	return NULL;
}

static void undo_call(struct replay *replay, uint32_t call)
{
	bool is_nearest = replay->depth > 0 && replay->calls[replay->depth - 1].call == call;
	if (replay->depth == replay->untested_depth) {
		replay->untested_depth = NOTHING_TO_TEST;
		note(replay, CHAINS_CHECKED);
		if (!is_nearest)
			note(replay, CHAINS_MISSING_CALLER);
		if (!is_nearest && !replay->leaf_is_framed)
			note(replay, CHAINS_WITHOUT_FRAME);
	}
	/* A function without a frame hides its caller; the ones beyond are still right. */
	replay->depth -= is_nearest;
}

static ALWAYS_INLINE struct error *undo_branch(struct replay *replay, struct branch branch,
					       unsigned facts)
{
	if (facts & FACT_CALL) {
		undo_call(replay, branch.from);
	} else if (facts & FACT_RETURN) {
		TRY(push_call(replay, code_map_call_before(replay->code, branch.to)));
	} else if (branch.from == OUTSIDE) {
		uint32_t call = call_returned_to(replay, branch.to);
		if (call != NO_CALL)
			return push_call(replay, call);
		undo_call(replay, OUTSIDE);
	}
	return NULL;
}

static struct error *replay_branches(struct replay *replay)
{
	const struct sample *sample = replay->sample;
	uint32_t end = OUTSIDE;
	bool is_newest = true, is_derailed = false;
	for (size_t i = 0; i < sample->branch_count; i++) {
		struct branch branch = sample->branches[i];
		unsigned facts = look_up(replay, &branch.from);
		unsigned reach = look_up(replay, &branch.to) >> FACT_REACH_SHIFT;
		if ((branch.from & branch.to) == OUTSIDE) {
			/* Kept: branches at no instruction are what shows a wrong binary. */
			replay->ends[i] = (struct range_end){OUTSIDE, NO_CALLERS};
			continue;
		}

		bool is_possible = LIKELY(end - branch.to <= reach) ||
				   (branch.to == OUTSIDE || end == OUTSIDE
					    ? is_newest
					    : code_map_is_range(replay->code, branch.to, end));
		if (!is_possible && !is_derailed) {
			note(replay, CHAINS_DERAILED);
			is_derailed = true;
			replay->depth = 0;
		}
		replay->ends[i] = (struct range_end){end, current_context(replay)};
		if (!is_derailed)
			TRY(undo_branch(replay, branch, facts));
		end = branch.from;
		is_newest = false;
	}
	return cache_add_ranges(replay->cache, sample, replay->ends);
}

static struct error *unwind(struct replay *replay, const struct unwinder *unwinder)
{
	size_t chain_depth = MIN(unwinder->chain_depth, MAX_CHAIN_DEPTH);
	uint32_t leaf = replay->sample->chain[0];
	unsigned facts = look_up(replay, &leaf);
	replay->leaf_is_framed = facts & FACT_FRAMED;
	note(replay, CHAINS_SEEN);
	if (chain_depth == 0)
		return replay_branches(replay);

	/* A chain that lacks a caller would make contexts that never ran. */
	bool hides_caller = facts & FACT_HIDES_CALLER;
	if ((facts & FACT_FRAME_EDGE) && !hides_caller && !unwinder->keeps_frame_edges) {
		note(replay, CHAINS_AT_FRAME_EDGE);
		return NULL;
	}
	uint32_t hidden = hides_caller ? find_open_call(replay) : NO_CALL;
	if (!chain_meets_branches(replay, leaf))
		note(replay, CHAINS_INCONSISTENT);
	else if (hides_caller && hidden == NO_CALL)
		note(replay, CHAINS_TRUNCATED);
	else
		TRY(push_chain(replay, leaf, hidden, chain_depth));
	return replay_branches(replay);
}

static void end_unwinding(void *self)
{
	struct unwinding *unwinding = self;
	code_map_deinit(&unwinding->code);
	vec_deinit(&unwinding->calls);
	vec_deinit(&unwinding->ends);
	free(unwinding);
}

struct error *unwinder_count(const struct unwinder *unwinder, struct counting *counting,
			     const struct sample *sample)
{
	struct unwinding *own = counting->unwinding;
	if (!own) {
		TRY_ALLOC(own = counting->unwinding = malloc(sizeof(*own)));
		*own = (struct unwinding){.code = code_map_of(&unwinder->code)};
		counting->end_unwinding = end_unwinding;
	}
	TRY_ALLOC(vec_reserve(&own->calls, MAX_CHAIN_DEPTH + sample->branch_count) &&
		  vec_reserve(&own->ends, sample->branch_count));

	struct replay replay = {.code = &own->code,
				.cache = &counting->cache,
				.sample = sample,
				.ends = own->ends.items,
				.calls = own->calls.items,
				.known_depth = own->known_depth,
				.untested_depth = NOTHING_TO_TEST};
	TRY(unwind(&replay, unwinder));
	own->known_depth = replay.known_depth;
	return take_error(&own->code.error);
}
