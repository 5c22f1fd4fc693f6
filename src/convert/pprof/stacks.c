#include "convert/pprof/stacks.h"

#include "profile/pprof/encode.h"

/* One caller, and those that it takes to get past Go's wrappers. */
enum { MAX_INFERRED_CALLERS = 4 };
/* Rough numbers of bytes, for cutting chunks. */
enum { SAMPLE_SIZE = 14, FRAME_SIZE = 2 };
enum { MAX_REMEMBERED_SHARERS = 16384 };

struct amount {
	uint64_t samples, periods;
};

struct chain_link {
	struct place *place;
	uint32_t id, depth;
};

struct chunk_start {
	size_t group, leaf;
};

struct stacks {
	const struct callers *callers;
	const struct places *places;
	const struct call_context *contexts;
	struct stack_options options;
	VEC(struct chain_link) links; /* for each context */
	VEC(struct chunk_start) starts;
};

struct sharer {
	struct known_place call;
	uint64_t so_far; /* its weight, and that of those before it */
};

struct sharing {
	struct caller_question key;
	size_t first, end; /* among the sharers */
};

/* The making of one chunk. */
struct stack_writer {
	const struct stacks *stacks;
	struct writer *out;
	MAP(struct sharing) sharings;
	VEC(struct sharer) sharers;
	likely_caller_vec likely;

	/* The leaf in hand, and the frames that come before those of its context. */
	struct known_place leaf, frames[1 + MAX_INFERRED_CALLERS];
	size_t frame_count;
	uint32_t context;
	bool has_hash;
	uint64_t hash;

	/* The ids of one context's frames, packed. */
	uint32_t chain_context;
	struct writer chain;
	size_t other_code_size; /* of the first id, if that is other code */
};

static void stacks_deinit(struct stacks *stacks)
{
	vec_deinit(&stacks->links);
	vec_deinit(&stacks->starts);
}

static void stack_writer_deinit(struct stack_writer *writer)
{
	map_deinit(&writer->sharings);
	vec_deinit(&writer->sharers);
	vec_deinit(&writer->likely);
	writer_deinit(&writer->chain);
}

/* Reads first, so that threads do not fight over the cache lines of common callers. */
static void mark_used(struct place *place)
{
	if (!atomic_load_explicit(&place->is_used, memory_order_relaxed))
		atomic_store_explicit(&place->is_used, true, memory_order_relaxed);
}

/* Any number of frames of other code in a row count as one. */
static bool is_left_out(const struct place *place, const struct place *before)
{
	return place->is_hidden || (!place->address && place == before);
}

static struct error *pack_chain(struct stack_writer *writer)
{
	const struct stacks *stacks = writer->stacks;
	const struct place *before = NULL;
	writer->chain_context = writer->context;
	writer->chain.buffer.count = writer->other_code_size = 0;
	for (uint32_t at = writer->context; at != NO_CALLERS; at = stacks->contexts[at].parent) {
		const struct chain_link *link = &stacks->links.items[at];
		if (is_left_out(link->place, before))
			continue;
		mark_used(link->place);
		put_uleb(&writer->chain, link->id);
		if (!before && !link->place->address)
			writer->other_code_size = writer->chain.buffer.count;
		before = link->place;
	}
	return writer_error(&writer->chain);
}

static struct error *put_sample(struct stack_writer *writer, struct amount amount)
{
	if (writer->chain_context != writer->context)
		TRY(pack_chain(writer));
	uint8_t ids[ARRAY_SIZE(writer->frames) * MAX_ULEB_SIZE], *end = ids;
	const struct place *before = NULL;
	for (size_t i = 0; i < writer->frame_count; i++) {
		const struct known_place *frame = &writer->frames[i];
		if (is_left_out(frame->place, before))
			continue;
		mark_used(frame->place);
		end = store_uleb(end, frame->id);
		before = frame->place;
	}
	struct cursor chain =
		cursor_over(writer->chain.buffer.items, writer->chain.buffer.count, 0);
	if (!before && cursor_left(&chain) == 0) {
		mark_used(writer->leaf.place);
		end = store_uleb(end, writer->leaf.id);
	}
	if (before && !before->address)
		cursor_skip(&chain, writer->other_code_size);

	uint64_t values[] = {MIN(amount.samples, PPROF_MAX_VALUE),
			     MIN(amount.periods, PPROF_MAX_VALUE)};
	pprof_put_sample(
		writer->out,
		&(struct encoded_sample){cursor_over(ids, (size_t)(end - ids), 0), chain, values,
					 .value_count = 1U + writer->stacks->options.has_times});
	return NULL;
}

/* Of the addresses in the stack in hand: a fixed but arbitrary number, for rounding. */
static uint64_t stack_hash(struct stack_writer *writer)
{
	const struct call_context *contexts = writer->stacks->contexts;
	if (writer->has_hash)
		return writer->hash;
	writer->has_hash = true;
	writer->hash = hash_mix(1, writer->leaf.place->address);
	for (uint32_t at = writer->context; at != NO_CALLERS; at = contexts[at].parent)
		writer->hash = hash_mix(writer->hash, contexts[at].call);
	return writer->hash;
}

static uint64_t part_of(uint64_t amount, uint64_t part, uint64_t whole, uint64_t phase)
{
	return (uint64_t)(((__uint128_t)amount * part + phase) / whole);
}

/* The likely callers of a place. Those of its neighbours are the same, and so are remembered. */
static struct error *find_sharers(struct stack_writer *writer, struct known_place callee,
				  uint64_t call, struct sharing *found)
{
	const struct callers *callers = writer->stacks->callers;
	struct caller_question question = callers_question(callers, callee, call);
	const struct sharing *known = map_find(&writer->sharings, &question);
	if (known) {
		*found = *known;
		return NULL;
	}
	TRY(callers_find(callers, callee, call, &writer->likely));
	*found = (struct sharing){question, .first = writer->sharers.count};
	uint64_t so_far = 0;
	vec_each(caller, &writer->likely) {
		add_to(&so_far, caller->weight);
		if (caller->weight)
			TRY_ALLOC(vec_push(
				&writer->sharers,
				(struct sharer){place_at(callers->places, caller->call), so_far}));
	}
	found->end = writer->sharers.count;
	struct sharing *sharing = map_insert(&writer->sharings, &question);
	TRY_ALLOC(sharing);
	*sharing = *found;
	return NULL;
}

/* The first from `at` on for which `amount` times the weight so far reaches `needed`. */
static size_t next_to_get_any(const struct sharer *sharers, size_t at, size_t end, uint64_t amount,
			      __uint128_t needed)
{
	for (size_t middle = at; at < end; middle = at + (end - at) / 2) {
		if ((__uint128_t)amount * sharers[middle].so_far >= needed)
			end = middle;
		else
			at = middle + 1;
	}
	return at;
}

/*
 * Shares `amount` out among the likely callers. Rounding keeps the sum, and starts at another point
 * for each leaf, so that the many counts of 1 do not all go to one caller.
 */
static struct error *add_with_callers(struct stack_writer *writer, struct known_place frame,
				      struct amount amount, size_t inferred)
{
	writer->frames[inferred] = frame;
	writer->frame_count = inferred + 1;
	uint64_t call = writer->context ? writer->stacks->contexts[writer->context].call : 0;
	bool wants_caller = inferred == 0 || (!writer->context && frame.place->is_hidden &&
					      inferred < MAX_INFERRED_CALLERS);
	struct sharing sharing = {0};
	if (wants_caller && (call || !writer->context))
		TRY(find_sharers(writer, frame, call, &sharing));
	if (sharing.first == sharing.end)
		return put_sample(writer, amount);
	if (sharing.first + 1 == sharing.end)
		return add_with_callers(writer, writer->sharers.items[sharing.first].call, amount,
					inferred + 1);

	uint64_t total = writer->sharers.items[sharing.end - 1].so_far;
	uint64_t phase =
		amount.samples ? hash_mix(stack_hash(writer), frame.place->address) % total : 0;
	uint64_t whole = amount.samples ?: amount.periods, given = 0, periods_given = 0;
	for (size_t at = sharing.first; given < whole; at++) {
		at = next_to_get_any(writer->sharers.items, at, sharing.end, whole,
				     (__uint128_t)(given + 1) * total - phase);
		struct sharer sharer = writer->sharers.items[at];
		uint64_t due = part_of(whole, sharer.so_far, total, phase);
		uint64_t periods_due = amount.periods ? part_of(amount.periods, due, whole, 0) : 0;
		struct amount own = {amount.samples ? due - given : 0, periods_due - periods_given};
		TRY(add_with_callers(writer, sharer.call, own, inferred + 1));
		given = due;
		periods_given = periods_due;
	}
	return NULL;
}

static struct error *add_leaf(struct stack_writer *writer, const struct place_group *group,
			      size_t index)
{
	const struct stacks *stacks = writer->stacks;
	const struct leaf *leaf = &group->leaves.list.items[index];
	struct amount amount = {
		leaf->count, group->leaves.periods.count ? group->leaves.periods.items[index] : 0};
	if (writer->sharers.count > MAX_REMEMBERED_SHARERS) {
		map_clear(&writer->sharings);
		writer->sharers.count = 0;
	}
	writer->leaf = place_in(group, leaf->place);
	writer->context = leaf->context;
	writer->has_hash = false;
	if (leaf->context != NO_CALLERS &&
	    callers_is_later_call(stacks->callers, writer->leaf,
				  stacks->contexts[leaf->context].call))
		writer->context = stacks->contexts[leaf->context].parent;
	/* Go's compiler reads only the number of samples, so that too must go by their periods. */
	uint64_t mean = stacks->options.mean_period;
	if (mean)
		amount.samples = part_of(amount.periods, 1, mean, stack_hash(writer) % mean);
	if (!stacks->options.has_times)
		amount.periods = 0;
	return amount.samples || amount.periods ? add_with_callers(writer, writer->leaf, amount, 0)
						: NULL;
}

static struct error *make_samples(void *self, UNUSED size_t worker, size_t index,
				  struct writer *chunk)
{
	const struct stacks *stacks = self;
	SCOPED(stack_writer_deinit) struct stack_writer writer = {stacks, .out = chunk};
	struct chunk_start at = stacks->starts.items[index], end = stacks->starts.items[index + 1];
	for (; at.group <= end.group && at.group < stacks->places->groups.count; at.group++) {
		const struct place_group *group = &stacks->places->groups.items[at.group];
		for (; at.leaf < (at.group == end.group ? end.leaf : group->leaves.list.count);
		     at.leaf++)
			TRY(add_leaf(&writer, group, at.leaf));
		at.leaf = 0;
	}
	return NULL;
}

static struct error *link_contexts(struct stacks *stacks)
{
	TRY_ALLOC(vec_reset(&stacks->links,
			    MAX(stacks->places->conversion->counts.contexts.count, 1)));
	for (size_t i = 1; i < stacks->links.count; i++) {
		struct known_place call = place_at(stacks->places, stacks->contexts[i].call);
		stacks->links.items[i] = (struct chain_link){
			call.place, (uint32_t)call.id,
			stacks->links.items[stacks->contexts[i].parent].depth + 1};
	}
	return NULL;
}

static struct error *cut_chunks(struct stacks *stacks)
{
	const struct places *places = stacks->places;
	size_t size = GZIP_CHUNK_SIZE;
	for (size_t group = 0; group < places->groups.count; group++) {
		const struct leaves *leaves = &places->groups.items[group].leaves;
		size_t callers = callers_count(stacks->callers, places->groups.items[group].entry);
		for (size_t i = 0; i < leaves->list.count; i++) {
			if (size >= GZIP_CHUNK_SIZE) {
				TRY_ALLOC(
					vec_push(&stacks->starts, (struct chunk_start){group, i}));
				size = 0;
			}
			const struct leaf *leaf = &leaves->list.items[i];
			size += leaf->context || !callers
					? SAMPLE_SIZE +
						  FRAME_SIZE *
							  stacks->links.items[leaf->context].depth
					: SAMPLE_SIZE * MIN(leaf->count, callers);
		}
	}
	TRY_ALLOC(vec_push(&stacks->starts, (struct chunk_start){places->groups.count, 0}));
	return NULL;
}

struct error *put_stacks(struct gzip_writer *gzip, const struct callers *callers,
			 struct stack_options options)
{
	const struct places *places = callers->places;
	SCOPED(stacks_deinit)
	struct stacks stacks = {callers, places, places->conversion->counts.contexts.items,
				.options = options};
	TRY(link_contexts(&stacks));
	TRY(cut_chunks(&stacks));
	return gzip_put_chunks(gzip, stacks.starts.count - 1, make_samples, &stacks);
}
