#include "profile/bolt/fdata_places.h"

#include <sys/mman.h>

enum { FIRST_SLOT_COUNT = 1024 };

void fdata_places_enter(struct fdata_places *places)
{
	pthread_mutex_lock(&places->gate);
	pthread_rwlock_rdlock(&places->use);
	pthread_mutex_unlock(&places->gate);
}

void fdata_places_leave(struct fdata_places *places)
{
	pthread_rwlock_unlock(&places->use);
}

static bool is_full(const struct fdata_places *places)
{
	return places->records.count >= places->mask / 8 * 5;
}

static struct place_slot *free_slot(struct place_slot *slots, size_t mask, size_t at)
{
	while (slots[at & mask].low)
		at++;
	return &slots[at & mask];
}

static void free_slots(struct fdata_places *places)
{
	if (places->slots)
		munmap(places->slots, (places->mask + 1) * sizeof(*places->slots));
	places->slots = NULL;
}

/* Not from malloc: slots are hit at random, and without huge pages each hit misses the TLB. */
static bool move_slots(struct fdata_places *places)
{
	size_t count = places->slots ? (places->mask + 1) * 2 : FIRST_SLOT_COUNT;
	size_t size = count * sizeof(struct place_slot);
	struct place_slot *slots = count > UINT32_MAX ? MAP_FAILED
						      : mmap(NULL, size, PROT_READ | PROT_WRITE,
							     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (slots == MAP_FAILED)
		return false;
	(void)madvise(slots, size, MADV_HUGEPAGE);
	for (size_t i = 0; places->slots && i <= places->mask; i++)
		if (places->slots[i].low)
			memcpy(free_slot(slots, count - 1, places->slots[i].high),
			       &places->slots[i], sizeof(*slots));
	free_slots(places);
	places->slots = slots;
	places->mask = count - 1;
	return true;
}

static bool make_room(struct fdata_places *places)
{
	fdata_places_leave(places);
	pthread_mutex_lock(&places->gate);
	pthread_rwlock_wrlock(&places->use);
	bool has_room = !is_full(places) || move_slots(places);
	pthread_rwlock_unlock(&places->use);
	pthread_mutex_unlock(&places->gate);
	fdata_places_enter(places);
	return has_room;
}

static struct place_slot *fill(struct fdata_places *places, struct place_hash hash,
			       const struct fdata_record_key *key)
{
	if (!vec_push(&places->records, (struct fdata_record){.key = *key}))
		return NULL;
	struct place_slot *slot = free_slot(places->slots, places->mask, hash.high);
	slot->high = hash.high;
	slot->record = (uint32_t)(places->records.count - 1);
	atomic_store_explicit(&slot->low, hash.low, memory_order_release);
	return slot;
}

struct place_slot *fdata_places_insert(struct fdata_places *places, struct place_hash hash,
				       const struct fdata_record_key *key)
{
	struct place_slot *slot = fdata_places_find(places, hash);
	for (bool goes_on = !slot; goes_on;) {
		pthread_mutex_lock(&places->filling);
		slot = fdata_places_find(places, hash);
		bool needs_room = !slot && is_full(places);
		if (!slot && !needs_room)
			slot = fill(places, hash, key);
		pthread_mutex_unlock(&places->filling);
		goes_on = needs_room && make_room(places);
	}
	return slot;
}

void fdata_places_close(struct fdata_places *places)
{
	for (size_t i = 0; places->slots && i <= places->mask; i++) {
		const struct place_slot *slot = &places->slots[i];
		if (!slot->low)
			continue;
		places->records.items[slot->record].mispredicted = slot->mispredicted;
		places->records.items[slot->record].count = slot->count;
	}
	free_slots(places);
}

void fdata_places_deinit(struct fdata_places *places)
{
	free_slots(places);
	vec_deinit(&places->records);
}
