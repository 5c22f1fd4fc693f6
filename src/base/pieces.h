/*
 * Output that all threads make, a piece at a time, and that comes out in order. The caller decides
 * where pieces end, so the bytes do not depend on the threads. Only a few are held at a time.
 */
#pragma once

#include "base/writer.h"

/* Puts the content of one piece in `piece`, which is empty. `worker` is below workers_available. */
typedef struct error *piece_maker(void *self, size_t worker, size_t index, struct writer *piece);
/* Takes the pieces in order, one at a time. An error ends the work. */
typedef struct error *piece_taker(void *self, const byte_vec *piece);

MUST_CHECK struct error *make_pieces(size_t count, piece_maker *make, void *maker,
				     piece_taker *take, void *taker);
/* The same, into `out`. */
MUST_CHECK struct error *put_pieces(struct writer *out, size_t count, piece_maker *make,
				    void *self);

static inline size_t pieces_of(size_t items, size_t items_per_piece)
{
	return (items + items_per_piece - 1) / items_per_piece;
}
