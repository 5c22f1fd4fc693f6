/*
 * Where perf events are forbidden: look at each thread's run time now and then, and interrupt one
 * that is due while it is running. Threads that live or run for a short time are easily missed.
 */
#include "base/clock.h"
#include "record/tracers.h"

/* The run time of a running thread is up to a tick behind. */
#define LONGEST_TICK (10 * MILLISECOND)
#define LONGEST_PAUSE (4 * MILLISECOND)
/* A thread that has not run for so many looks gets only one in as many. */
enum { IDLE_LOOKS = 16 };

static void meet(struct recorder *recorder, struct thread *thread)
{
	struct proc_schedstat times = {0};
	proc_read_schedstat(thread->tid, &times);
	thread->account = pace_open_account(&recorder->pace, thread->is_new ? 0 : times.run_time,
					    thread->is_new);
	/* A new thread may end before the next scan, so this look covers that time. */
	if (thread->is_new)
		thread->account.wait -= MIN(thread->account.wait, recorder->scan_gap);
}

static void resume(struct recorder *recorder, struct thread *thread)
{
	/* A visit that made no probe leaves the thread due. */
	if (thread->account.run_time >= thread->seen_run_time && !thread->account.first_weight)
		pace_plan_probe(&recorder->pace, &thread->account);
}

static void look_at(struct recorder *recorder, struct thread *thread)
{
	struct proc_schedstat times;
	struct proc_stat stat;
	if (thread->is_visited ||
	    (++thread->idle_looks > IDLE_LOOKS && thread->idle_looks % IDLE_LOOKS) ||
	    !proc_read_schedstat(thread->tid, &times))
		return;
	if (times.run_time != thread->seen_run_time)
		thread->idle_looks = 0;
	thread->seen_run_time = times.run_time;
	const struct pace_account *account = &thread->account;
	bool is_due = times.run_time >= account->run_time + account->wait ||
		      times.run_time < account->run_time || recorder->pace.interval < LONGEST_TICK;
	if (is_due && proc_read_stat(thread->tid, &stat) && stat.state == 'R') {
		thread->idle_looks = 0;
		tracers_send(recorder, thread);
	}
}

/* That of the processes that have ended is with their parents. */
static void measure_cpu_time(struct recorder *recorder)
{
	const struct family *family = &recorder->family;
	uint64_t sum = family->keeper ? proc_read_cpu_time(family->keeper) : 0;
	vec_each(member, &family->processes)
		sum += proc_read_cpu_time(member->process->pid);
	recorder->cpu_time = MAX(recorder->cpu_time, sum);
}

/* Looking takes about a twentieth of a processor at most, at the usual rates. */
static struct error *tick(struct recorder *recorder)
{
	uint64_t last_scan = recorder->last_scan;
	TRY(recorder_scan_if_due(recorder));
	if (recorder->last_scan != last_scan && !recorder->family.keeper)
		measure_cpu_time(recorder);
	recorder_meet_and_part(recorder);

	uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
	vec_each(member, &recorder->family.threads)
		look_at(recorder, member->thread);
	uint64_t spent = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
	uint64_t interval = recorder->pace.interval;
	uint64_t mean =
		interval < LONGEST_TICK ? MAX(interval, 4 * spent) : MAX(LONGEST_PAUSE, 20 * spent);
	recorder->next_tick =
		clock_nanoseconds() + mean / 2 + pace_random_below(&recorder->pace, mean);
	return NULL;
}

static void begin(struct recorder *recorder)
{
	measure_cpu_time(recorder);
	recorder->first_cpu_time = recorder->cpu_time;
}

/* The kernel's total shows how much ran between the looks. Probes lag by up to an interval. */
static void end(struct recorder *recorder)
{
	struct pace *pace = &recorder->pace;
	measure_cpu_time(recorder);
	uint64_t total = recorder->cpu_time - recorder->first_cpu_time;
	pace->missed += pace_user_time(pace, total - MIN(total, pace->cpu_time + pace->interval));
}

const struct watch watch_by_polling = {
	.meet = meet, .resume = resume, .tick = tick, .begin = begin, .end = end};
