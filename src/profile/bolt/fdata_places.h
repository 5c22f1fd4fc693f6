/* Counts of branches by a hash of their places, which many threads add to at once. */
#pragma once

#include "profile/bolt/fdata_profile.h"

/* 95 bits. The odds that two of a hundred million places share them are 1 in 10^12. */
struct place_hash {
	uint64_t low; /* never 0 */
	uint32_t high;
};

struct place_slot {
	_Atomic uint64_t low; /* 0 while the slot is free; it is set last */
	uint32_t high, record;
	_Atomic uint64_t mispredicted, count;
};

/* A zeroed one is empty. */
struct fdata_places {
	struct place_slot *slots; /* open addressing */
	size_t mask;
	char apart[64]; /* those are read all the time, and the locks are written */
	/* Shared by the threads that use the slots, but for one that moves them. */
	pthread_rwlock_t use;
	pthread_mutex_t gate;	  /* keeps new users out while that one waits */
	pthread_mutex_t filling;  /* of free slots, and of the next */
	fdata_record_vec records; /* their keys alone */
};

/* Call the next three between these two. */
void fdata_places_enter(struct fdata_places *places);
void fdata_places_leave(struct fdata_places *places);

static inline void fdata_places_prefetch(const struct fdata_places *places, struct place_hash hash)
{
	if (!places->slots)
		return;
	const struct place_slot *slot = &places->slots[hash.high & places->mask];
	/* For writing, or adding would wait for the core that added last. */
#ifdef __x86_64__
	__asm__("prefetchw %0" : : "m"(*slot)); /* the builtin needs -mprfchw for that */
#else
	__builtin_prefetch(slot, 1);
#endif
}

/* NULL if there is none. */
static inline struct place_slot *fdata_places_find(const struct fdata_places *places,
						   struct place_hash hash)
{
	for (size_t at = hash.high; places->slots; at++) {
		struct place_slot *slot = &places->slots[at & places->mask];
		uint64_t low = atomic_load_explicit(&slot->low, memory_order_acquire);
		if (LIKELY(low == hash.low && slot->high == hash.high))
			return slot;
		if (low == 0)
			break;
	}
	return NULL;
}

/* Finds it, or adds it with this key. Other slots may move. NULL without memory. */
MUST_CHECK struct place_slot *fdata_places_insert(struct fdata_places *places,
						  struct place_hash hash,
						  const struct fdata_record_key *key);

/* Gives each of `records` its counts. Nothing can be added after that. */
void fdata_places_close(struct fdata_places *places);
void fdata_places_deinit(struct fdata_places *places);
