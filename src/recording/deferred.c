#include "recording/deferred.h"

/* Some tens of thousands of chains. */
#define GENERATION_SIZE (4 * MIB)
#define WORD sizeof(uint64_t)

/* Far above kernel.perf_event_max_stack's usual 127. Each sample of a cookie gets a copy. */
enum { MAX_FRAMES = 1024 };

/* Its chain is without the marker and the cookie. */
struct waiting_sample {
	struct waiting_sample *next;
	struct perf_sample sample;
};

static uint64_t word_from_end(const struct perf_sample *sample, size_t place)
{
	return load_number(sample->chain + (sample->chain_length - place) * WORD, WORD);
}

bool is_deferred(const struct perf_sample *sample)
{
	return sample->chain_length >= 2 && word_from_end(sample, 2) == PERF_CHAIN_DEFERRED;
}

/* Moves what the sample points to into `arena`, with the frames of `rest` after its own. */
static struct error *copy_parts(struct perf_sample *sample, const struct deferred_chain *rest,
				struct arena *arena)
{
	uint8_t *chain = arena_alloc(arena, (sample->chain_length + rest->length) * WORD);
	sample->branches = arena_copy(
		arena, sample->branches,
		sample->branches ? sample->branch_count * sizeof(struct perf_branch) : 0);
	TRY_ALLOC(chain && sample->branches);
	memcpy(chain, sample->chain, sample->chain_length * WORD);
	if (rest->frames)
		memcpy(chain + sample->chain_length * WORD, rest->frames, rest->length * WORD);
	sample->chain = chain;
	sample->chain_length += rest->length;
	return NULL;
}

static struct error *release(struct perf_sample sample, const struct deferred_chain *rest,
			     struct record_block *block)
{
	TRY(copy_parts(&sample, rest, &block->arena));
	TRY_ALLOC(vec_push(&block->samples, sample));
	return NULL;
}

static struct error *release_waiting(struct deferred_chains *deferred, struct deferred_chain *chain,
				     struct record_block *block)
{
	for (; chain->waiting; chain->waiting = chain->waiting->next) {
		deferred->incomplete += !chain->frames;
		TRY(release(chain->waiting->sample, chain, block));
	}
	return NULL;
}

static void generation_deinit(struct deferred_generation *generation)
{
	map_deinit(&generation->chains);
	arena_deinit(&generation->arena);
}

static struct error *give_up_older(struct deferred_chains *deferred, struct record_block *block)
{
	vec_each(chain, &deferred->older.chains)
		TRY(release_waiting(deferred, chain, block));
	generation_deinit(&deferred->older);
	deferred->older = deferred->newer;
	deferred->newer = (struct deferred_generation){0};
	return NULL;
}

/* Gives the cookie's entry, and the arena that lasts as long, in which `size` is to be used. */
static struct error *find_chain(struct deferred_chains *deferred, uint64_t cookie, size_t size,
				struct record_block *block, struct deferred_chain **chain,
				struct arena **arena)
{
	if (deferred->newer.size > GENERATION_SIZE)
		TRY(give_up_older(deferred, block));
	deferred->newer.size += sizeof(**chain) + size;
	struct deferred_generation *home =
		map_find(&deferred->older.chains, &cookie) ? &deferred->older : &deferred->newer;
	*arena = &home->arena;
	TRY_ALLOC(*chain = map_insert(&home->chains, &cookie));
	return NULL;
}

struct error *deferred_add_sample(struct deferred_chains *deferred,
				  const struct perf_sample *sample, struct record_block *block)
{
	struct deferred_chain *chain;
	struct arena *arena;
	struct waiting_sample own = {.sample = *sample};
	own.sample.chain_length -= 2;
	size_t size = sizeof(own) + sample->chain_length * WORD +
		      sample->branch_count * sizeof(struct perf_branch);
	TRY(find_chain(deferred, word_from_end(sample, 1), size, block, &chain, &arena));
	if (chain->frames)
		return release(own.sample, chain, block);
	TRY(copy_parts(&own.sample, chain, arena));
	own.next = chain->waiting;
	TRY_ALLOC(chain->waiting = arena_copy(arena, &own, sizeof(own)));
	return NULL;
}

struct error *deferred_add_frames(struct deferred_chains *deferred, struct cursor body,
				  struct record_block *block)
{
	uint64_t cookie = cursor_u64(&body), length = cursor_u64(&body);
	const uint8_t *frames = cursor_skip_array(&body, length, WORD);
	TRY(cursor_error(&body, "a deferred call chain"));
	length = MIN(length, MAX_FRAMES);

	struct deferred_chain *chain;
	struct arena *arena;
	TRY(find_chain(deferred, cookie, length * WORD, block, &chain, &arena));
	TRY_ALLOC(chain->frames = arena_copy(arena, frames, length * WORD));
	chain->length = (uint32_t)length;
	return release_waiting(deferred, chain, block);
}

struct error *deferred_finish(struct deferred_chains *deferred, struct record_block *block)
{
	TRY(give_up_older(deferred, block));
	return give_up_older(deferred, block);
}

void deferred_deinit(struct deferred_chains *deferred)
{
	generation_deinit(&deferred->newer);
	generation_deinit(&deferred->older);
}
