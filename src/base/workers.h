/* Running work on several threads. */
#pragma once

#include "base/error.h"

#include <pthread.h>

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

/* How many threads a job of so many cheap items is worth. */
size_t workers_worth(size_t items);

/* For cheap items: calls `work(shared, first, end)` for stretches that make up those below `count`.
 */
MUST_CHECK struct error *
workers_for_stretches(size_t count, struct error *(*work)(void *, size_t, size_t), void *shared);

/* For what is held so briefly that a thread should spin for its turn before it sleeps. */
#define BRIEF_LOCK ((pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP)

/* As in `SCOPED(release_lock) pthread_mutex_t *held = take_lock(&lock);`. */
static inline pthread_mutex_t *take_lock(pthread_mutex_t *lock)
{
	pthread_mutex_lock(lock);
	return lock;
}

static inline void release_lock(pthread_mutex_t **held)
{
	pthread_mutex_unlock(*held);
}
