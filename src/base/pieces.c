#include "base/pieces.h"

#include "base/workers.h"

/* How far the others may get ahead of a slow piece, for each worker. */
enum { SLOTS_PER_WORKER = 4 };

struct slot {
	byte_vec bytes;
	bool is_ready;
};

struct production {
	size_t count;
	piece_maker *make;
	void *maker;
	piece_taker *take;
	void *taker;
	VEC(struct slot) slots; /* a ring */

	pthread_mutex_t lock; /* over the rest, and each `is_ready` */
	pthread_cond_t has_room;
	size_t begun, taken;
	bool is_taking, has_failed;
};

static void production_deinit(struct production *production)
{
	vec_each(slot, &production->slots)
		vec_deinit(&slot->bytes);
	vec_deinit(&production->slots);
}

static struct slot *slot_of(const struct production *production, size_t index)
{
	return &production->slots.items[index % production->slots.count];
}

/* It waits only for pieces that running threads have begun. */
static bool begin_piece(struct production *production, size_t *index)
{
	SCOPED(release_lock) pthread_mutex_t *held = take_lock(&production->lock);
	while (!production->has_failed &&
	       production->begun - production->taken == production->slots.count)
		pthread_cond_wait(&production->has_room, &production->lock);
	bool has_work = !production->has_failed && production->begun < production->count;
	*index = production->begun;
	production->begun += has_work;
	return has_work;
}

/* Hands on all pieces that are ready, unless another thread is at that. */
static struct error *end_piece(struct production *production, size_t index, struct error *error)
{
	SCOPED(release_lock) pthread_mutex_t *held = take_lock(&production->lock);
	slot_of(production, index)->is_ready = !error;
	for (struct slot *next; !error && !production->is_taking && !production->has_failed &&
				(next = slot_of(production, production->taken))->is_ready;) {
		production->is_taking = true;
		pthread_mutex_unlock(held);
		error = production->take(production->taker, &next->bytes);
		pthread_mutex_lock(held);
		production->is_taking = next->is_ready = false;
		production->taken++;
		pthread_cond_broadcast(&production->has_room);
	}
	production->has_failed |= error != NULL;
	pthread_cond_broadcast(&production->has_room);
	return error;
}

static struct error *produce(void *shared, size_t worker)
{
	struct production *production = shared;
	for (size_t index; begin_piece(production, &index);) {
		/* Apart from its slot, since neighbours share a cache line. */
		struct writer piece = {.buffer = slot_of(production, index)->bytes};
		piece.buffer.count = 0;
		struct error *error = production->make(production->maker, worker, index, &piece);
		slot_of(production, index)->bytes = piece.buffer;
		TRY(end_piece(production, index, error ? error : writer_error(&piece)));
	}
	return NULL;
}

struct error *make_pieces(size_t count, piece_maker *make, void *maker, piece_taker *take,
			  void *taker)
{
	size_t workers = MIN(workers_available(), count);
	SCOPED(production_deinit)
	struct production production = {count, make, maker, take, taker, .lock = BRIEF_LOCK};
	TRY_ALLOC(vec_reset(&production.slots, workers * SLOTS_PER_WORKER));
	return workers_run(workers, produce, &production);
}

static struct error *put_piece(void *out, const byte_vec *piece)
{
	put_bytes(out, piece->items, piece->count);
	return writer_error(out);
}

struct error *put_pieces(struct writer *out, size_t count, piece_maker *make, void *self)
{
	return make_pieces(count, make, self, put_piece, out);
}
