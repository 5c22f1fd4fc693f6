#include "record/tracers.h"

#include "base/clock.h"
#include "record/visit.h"

#include <errno.h>

/* Most of so many would be waiting for a thread that sleeps. */
enum { MAX_TRACERS = 128 };

static struct error *cannot_trace(int failure)
{
	return error_fix(
		error_new(FINDING_LIMIT, "cannot start a tracing thread: %s", strerror(failure)),
		"raise the limits on processes, signals and open files (ulimit -u, -i, -n)");
}

/* NULL at the end. */
static struct thread *take_visit(struct recorder *recorder)
{
	while (!recorder->first_to_visit && !recorder->must_end)
		pthread_cond_wait(&recorder->has_visit, &recorder->lock);
	struct thread *thread = recorder->must_end ? NULL : recorder->first_to_visit;
	if (thread) {
		recorder->first_to_visit = thread->next_to_visit;
		recorder->waiting_visits--;
	}
	return thread;
}

static void start_tracer(struct recorder *recorder);

/* Returns, and so lets go, when a visit has left its thread attached. */
static void *trace(void *shared)
{
	struct recorder *recorder = shared;
	struct tracer tracer;
	bool is_free = tracer_init(&tracer, recorder);
	int failure = errno;
	pthread_mutex_lock(&recorder->lock);
	/* If there are others, they will do. */
	if (!is_free && recorder->tracers == 1)
		recorder_fail(recorder, cannot_trace(failure));
	bool is_usable = is_free;
	for (struct thread *thread; is_free && (thread = take_visit(recorder));) {
		recorder->idle_tracers--;
		is_free = visit(&tracer, thread);
		recorder->idle_tracers++;
		thread->is_visited = false;
		if (!thread->has_ended && !recorder->must_end)
			recorder->watch->resume(recorder, thread);
	}
	tracer_deinit(&tracer);
	recorder->idle_tracers--;
	recorder->tracers--;
	if (is_usable && recorder->waiting_visits > recorder->idle_tracers && !recorder->must_end)
		start_tracer(recorder);
	pthread_cond_broadcast(&recorder->has_changed);
	pthread_mutex_unlock(&recorder->lock);
	return NULL;
}

static void start_tracer(struct recorder *recorder)
{
	if (recorder->tracers == MAX_TRACERS)
		return;
	pthread_t thread;
	int failure = pthread_create(&thread, NULL, trace, recorder);
	if (failure && recorder->tracers == 0)
		recorder_fail(recorder, cannot_trace(failure));
	if (failure)
		return;
	pthread_detach(thread);
	recorder->tracers++;
	recorder->idle_tracers++;
}

void tracers_keep_a_spare(struct recorder *recorder)
{
	if (recorder->idle_tracers <= recorder->waiting_visits)
		start_tracer(recorder);
}

void tracers_send(struct recorder *recorder, struct thread *thread)
{
	tracers_keep_a_spare(recorder);
	recorder->visits++;
	thread->is_visited = true;
	thread->next_to_visit = NULL;
	*(recorder->waiting_visits++ ? &recorder->last_to_visit->next_to_visit
				     : &recorder->first_to_visit) = thread;
	recorder->last_to_visit = thread;
	pthread_cond_signal(&recorder->has_visit);
}

bool tracers_end(struct recorder *recorder, uint64_t deadline)
{
	struct timespec time = timespec_of(deadline);
	recorder->must_end = true;
	pthread_cond_broadcast(&recorder->has_visit);
	while (recorder->tracers > 0 &&
	       pthread_cond_clockwait(&recorder->has_changed, &recorder->lock, CLOCK_MONOTONIC,
				      &time) == 0)
		continue;
	return recorder->tracers == 0;
}
