/* Running work on several threads. */
#pragma once

#include "base/error.h"

enum { MAX_WORKERS = 256 };

/*
 * How many threads the caller's work may use: one for each processor that this process may use, or
 * else its limit. Workers share out that of the thread that runs them, so nested work adds none.
 */
size_t workers_available(void);

/* Sets the calling thread's limit, unless `workers` is 0. Gives the former one, to be restored. */
MUST_CHECK size_t workers_limit(uint64_t workers);
/* Suits SCOPED. */
void workers_restore(const size_t *former);

/*
 * Calls `work(shared, worker)` once for each worker from 0 to `workers` - 1, at the same time,
 * and gives the error of the lowest that failed. Where a thread cannot be started, its call is
 * made after the others, so workers must not wait for each other.
 */
MUST_CHECK struct error *workers_run(size_t workers, struct error *(*work)(void *, size_t),
				     void *shared);

/* Calls `work(shared, worker, index)` for each index below `count`, until one call fails. */
MUST_CHECK struct error *workers_for(size_t workers, size_t count,
				     struct error *(*work)(void *, size_t, size_t), void *shared);
