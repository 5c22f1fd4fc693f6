/* The tally of instrumentation profiles. */
#pragma once

#include "profile/llvm_instr/profile.h"

/* Only its counts change once other threads can find it, and those under its lock. */
struct tallied_function {
	struct instr_function sum;
	/* The one that came next in the first file that had it, and so likely in others. */
	_Atomic(struct tallied_function *) follower;
	size_t name_length;
	pthread_mutex_t *lock;
};

struct instr_tally {
	struct string_pool shapes; /* the value of each is its tallied_function */
	/* Of the lists of names that were checked and added: each run of a program repeats its own.
	 */
	struct string_pool fingerprints;
	pthread_mutex_t lock; /* of the next two */
	struct arena functions;
	struct instr_profile kept; /* its names and its arenas */
	union shard_lock locks[TALLY_SHARDS];
};

/* One file's way into the tally. Set the first two, and zero the rest. */
struct instr_adder {
	struct instr_tally *tally;
	const struct addition *addition;
	struct tallied_function *last;
	pthread_mutex_t *held; /* kept from one function to the next, which mostly shares it */
};

struct tallied_function *instr_tally_look_up(struct instr_adder *adder,
					     const struct instr_shape *shape);

/* Not by memcmp, whose wide loads would wait for the narrow stores that have just made a shape. */
static ALWAYS_INLINE bool instr_same_shape(const struct instr_shape *a, const struct instr_shape *b)
{
	uint32_t sizes = (a->counter_count ^ b->counter_count) | (a->bitmap_size ^ b->bitmap_size) |
			 (a->is_marked ^ b->is_marked) |
			 (a->site_counts[CALL_TARGET] ^ b->site_counts[CALL_TARGET]) |
			 (a->site_counts[MEMOP_SIZE] ^ b->site_counts[MEMOP_SIZE]) |
			 (a->site_counts[VTABLE_TARGET] ^ b->site_counts[VTABLE_TARGET]);
	return ((a->name_md5 ^ b->name_md5) | (a->hash ^ b->hash) | sizes) == 0;
}

/* The function that is likely to come after `last`, or NULL. */
static ALWAYS_INLINE struct tallied_function *instr_tally_follower(struct tallied_function *last)
{
	/* Followers mostly lie in a row. */
	enum { AHEAD = 8 };
	if (!last)
		return NULL;
	__builtin_prefetch(last + AHEAD);
	__builtin_prefetch(&last[AHEAD].follower);
	return atomic_load_explicit(&last->follower, memory_order_acquire);
}

/* NULL if the tally lacks it. */
static ALWAYS_INLINE struct tallied_function *instr_tally_find(struct instr_adder *adder,
							       const struct instr_shape *shape)
{
	struct tallied_function *next = instr_tally_follower(adder->last);
	if (!LIKELY(next && instr_same_shape(&next->sum.key, shape)))
		return instr_tally_look_up(adder, shape);
	return adder->last = next;
}

/* Adds a function without counts, as the adder's last, unless the tally has it by now. */
MUST_CHECK struct error *instr_tally_insert(struct instr_adder *adder,
					    const struct instr_shape *shape, const char *name);
/* These two scale what they are given, in place. */
MUST_CHECK struct error *instr_tally_add(struct instr_adder *adder,
					 struct tallied_function *function,
					 struct instr_function *record);
MUST_CHECK struct error *instr_tally_add_values(struct instr_adder *adder,
						struct tallied_function *function,
						instr_values *values);
/* Call it before waiting for input, and at the end. */
void instr_adder_unlock(struct instr_adder *adder);

/* Adds the profile's names from the index `first` on. */
MUST_CHECK struct error *instr_tally_add_names(struct instr_tally *tally,
					       const struct instr_profile *profile, size_t first);
/* NULL if the tally does not have it. */
const char *instr_tally_name_of(struct instr_tally *tally, uint64_t md5);

MUST_CHECK struct error *instr_tally_collect(void *self, void *model, struct merging *merging);
void instr_tally_deinit(void *self);
