#include "base/workers.h"

#include "base/file_guard.h"

#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

/* At some tens of nanoseconds each, so many items take longer than starting a thread. */
enum { STRETCH = 4096 };

static _Thread_local size_t limit; /* 0 for none */

size_t workers_limit(uint64_t workers)
{
	size_t former = limit;
	if (workers)
		limit = MIN(workers, MAX_WORKERS);
	return former;
}

void workers_restore(const size_t *former)
{
	limit = *former;
}

size_t workers_available(void)
{
	if (limit)
		return limit;
	cpu_set_t allowed;
	long count = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
			     ? CPU_COUNT(&allowed)
			     : sysconf(_SC_NPROCESSORS_ONLN);
	return count < 1 ? 1 : (size_t)MIN(count, MAX_WORKERS);
}

struct worker {
	struct error *(*work)(void *, size_t);
	void *shared;
	struct file_guard *guard;
	size_t number, limit;
	pthread_t thread;
	bool started;
};

static void *run_worker(void *argument)
{
	const struct worker *worker = argument;
	file_guard_begin(worker->guard);
	SCOPED(workers_restore) size_t former = workers_limit(worker->limit);
	return worker->work(worker->shared, worker->number);
}

struct error *workers_run(size_t workers, struct error *(*work)(void *, size_t), void *shared)
{
	struct worker team[MAX_WORKERS];
	size_t available = workers_available();
	for (size_t i = 0; i < workers; i++) {
		team[i] = (struct worker){.work = work,
					  .shared = shared,
					  .guard = file_guard_current(),
					  .number = i,
					  .limit = MAX(available / workers, 1)};
		team[i].started =
			i > 0 && pthread_create(&team[i].thread, NULL, run_worker, &team[i]) == 0;
	}

	struct error *first = NULL;
	for (size_t i = 0; i < workers; i++) {
		void *error = NULL;
		if (team[i].started)
			pthread_join(team[i].thread, &error);
		else
			error = run_worker(&team[i]);
		if (first)
			error_destroy(error);
		else
			first = error;
	}
	return first;
}

struct loop {
	struct error *(*work)(void *, size_t, size_t);
	void *shared;
	size_t count;
	atomic_size_t next;
};

static struct error *run_loop(void *shared, size_t worker)
{
	struct loop *loop = shared;
	for (size_t index; (index = atomic_fetch_add(&loop->next, 1)) < loop->count;) {
		struct error *error = loop->work(loop->shared, worker, index);
		if (error) {
			atomic_store(&loop->next, loop->count);
			return error;
		}
	}
	return NULL;
}

struct error *workers_for(size_t workers, size_t count,
			  struct error *(*work)(void *, size_t, size_t), void *shared)
{
	struct loop loop = {.work = work, .shared = shared, .count = count};
	return workers_run(MIN(workers, count), run_loop, &loop);
}

size_t workers_worth(size_t items)
{
	return items < 2 * (size_t)STRETCH ? 1 : MIN(items / STRETCH, workers_available());
}

static struct error *run_stretch(void *shared, UNUSED size_t worker, size_t index)
{
	const struct loop *loop = shared;
	return loop->work(loop->shared, index * STRETCH, MIN((index + 1) * STRETCH, loop->count));
}

struct error *workers_for_stretches(size_t count, struct error *(*work)(void *, size_t, size_t),
				    void *shared)
{
	struct loop loop = {.work = work, .shared = shared, .count = count};
	return workers_for(workers_worth(count), (count + STRETCH - 1) / STRETCH, run_stretch,
			   &loop);
}
