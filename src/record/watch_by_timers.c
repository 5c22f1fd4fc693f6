/*
 * Each thread has a timer of its own user time, which tells the recorder when it is due. Until
 * then nothing is attached to it.
 *
 * Any perf event adds a microsecond or two to each of a thread's context switches. At low rates, a
 * thread that switches often therefore has its timer only when it is all but due.
 */
#include "base/clock.h"
#include "record/timer.h"
#include "record/tracers.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define TIMER_SIGNAL SIGRTMIN
/* Not a real-time signal, so that any number of births queue as one. */
#define BIRTH_SIGNAL SIGURG
/* Scans find what births do not tell of, such as an exit among very many threads. */
#define SCAN_INTERVAL NANOSECONDS_PER_SECOND
#define RETRY_INTERVAL (250 * MILLISECOND)
/* Even on a busy machine, usually. */
#define TIME_TO_START_TIMER (4 * MILLISECOND)
#define FIRST_WAIT (50 * MICROSECOND)
#define SHORT_TURN (200 * MICROSECOND)
#define SHORTEST_LOOK_INTERVAL (10 * MILLISECOND)
#define UNHEARD_SCAN_INTERVAL (50 * MILLISECOND)
enum { MAX_EARLY_VISITS = 32, MANY_TURNS = 100 };

/* An empty recording is a failure, so unless the rate is low, the first sample is taken early. */
static bool wants_first_sample(const struct recorder *recorder, const struct thread *thread)
{
	return recorder->result.samples == 0 && recorder->visits < MAX_EARLY_VISITS &&
	       thread->is_new &&
	       recorder->pace.period <= NANOSECONDS_PER_SECOND / DEFAULT_RECORD_FREQUENCY;
}

static void stop_timer(struct recorder *recorder, struct thread *thread)
{
	if (thread->timer < 0)
		return;
	recorder->by_timer.items[thread->timer] = NULL;
	close(thread->timer);
	thread->timer = -1;
}

static void start_timer(struct recorder *recorder, struct thread *thread)
{
	struct pace_account *account = &thread->account;
	if (wants_first_sample(recorder, thread)) {
		account->wait = FIRST_WAIT;
		account->first_weight = 0;
	}
	int timer = timer_start(thread->tid, account->wait, recorder->watcher, TIMER_SIGNAL);
	if (timer < 0) {
		if (errno == EACCES || errno == EPERM)
			recorder_refused(recorder, thread);
		return;
	}
	while (recorder->by_timer.count <= (size_t)timer)
		if (!vec_add(&recorder->by_timer)) {
			close(timer);
			recorder_fail(recorder, error_no_memory());
			return;
		}
	recorder->by_timer.items[timer] = thread;
	thread->timer = timer;
}

static uint64_t run_time_of(const struct thread *thread)
{
	struct proc_schedstat times;
	if (!proc_read_schedstat(thread->tid, &times))
		return 0;
	/* One that has been running since its birth has yet to be charged for it. */
	if (!thread->born_at || times.turns == 0 || times.run_time > 0)
		return times.run_time;
	uint64_t age = clock_nanoseconds() - thread->born_at;
	return age - MIN(age, times.wait_time);
}

static void put_off_timer(struct recorder *recorder, struct thread *thread, uint64_t pause)
{
	if (!thread->needs_timer_at && !vec_push(&recorder->timerless, thread)) {
		start_timer(recorder, thread);
		return;
	}
	thread->needs_timer_at = clock_nanoseconds() + pause;
	recorder->next_tick = MIN(recorder->next_tick, thread->needs_timer_at);
}

static void meet(struct recorder *recorder, struct thread *thread)
{
	thread->account = pace_open_account(&recorder->pace, run_time_of(thread), thread->is_new);
	if (births_meet(&recorder->births, &recorder->family, thread))
		recorder->next_review = recorder->next_tick = 0;
	/* Many threads end long before they are due, and are spared a timer. */
	if (thread->born_at && thread->account.wait > 2 * TIME_TO_START_TIMER &&
	    !wants_first_sample(recorder, thread))
		put_off_timer(recorder, thread, thread->account.wait - TIME_TO_START_TIMER);
	else if (!thread->has_ended)
		start_timer(recorder, thread);
}

static bool is_better_without_timer(const struct thread *thread)
{
	return thread->switches_often && !thread->account.first_weight &&
	       thread->account.wait > TIME_TO_START_TIMER;
}

/* Tells whether it goes on without one. It cannot run for longer than the time that passes. */
static bool look_at_timerless(struct recorder *recorder, struct thread *thread)
{
	struct pace_account *account = &thread->account;
	if (account->first_weight) {
		pace_run_without_probe(account, run_time_of(thread));
	} else if (!pace_run_without_timer(&recorder->pace, account, run_time_of(thread)) &&
		   thread->switches_often) {
		put_off_timer(recorder, thread, MAX(account->wait, SHORTEST_LOOK_INTERVAL));
		return true;
	}
	thread->needs_timer_at = 0;
	start_timer(recorder, thread);
	return false;
}

static void start_due_timers(struct recorder *recorder, uint64_t now)
{
	size_t kept = 0;
	vec_each(each, &recorder->timerless) {
		struct thread *thread = *each;
		if (thread->needs_timer_at > now || look_at_timerless(recorder, thread)) {
			recorder->timerless.items[kept++] = thread;
			recorder->next_tick = MIN(recorder->next_tick, thread->needs_timer_at);
		}
	}
	recorder->timerless.count = kept;
}

static void resume(struct recorder *recorder, struct thread *thread)
{
	pace_plan_probe(&recorder->pace, &thread->account);
	if (is_better_without_timer(thread))
		put_off_timer(recorder, thread, thread->account.wait);
	else
		start_timer(recorder, thread);
}

static void part(struct recorder *recorder, struct thread *thread)
{
	struct pace *pace = &recorder->pace;
	struct pace_account *account = &thread->account;
	uint64_t lifetime =
		thread->born_at ? thread->ended_at - MIN(thread->born_at, thread->ended_at) : 0;
	/* It was due, but had ended before it could be given a timer. */
	if (thread->timer < 0 && lifetime > account->run_time + account->wait)
		account->credit += (int64_t)pace_user_time(pace, account->first_weight);
	stop_timer(recorder, thread);
	for (size_t i = recorder->timerless.count; thread->needs_timer_at && i-- > 0;)
		if (recorder->timerless.items[i] == thread)
			vec_remove(&recorder->timerless, i, 1);

	struct traced_process *starter = family_find_starter(&recorder->family, thread);
	if (starter && thread->is_new && account->run_time < 2 * pace->usual_interval) {
		starter->unpaid += account->credit;
		account->credit = 0;
	}
}

static void take_strike(struct recorder *recorder, struct thread *thread)
{
	uint64_t elapsed = timer_read(thread->timer);
	/* The signal may be from an earlier timer with this descriptor. */
	if (elapsed < thread->account.wait / 2)
		return;
	pace_timer_struck(&recorder->pace, &thread->account, elapsed);
	stop_timer(recorder, thread);
	if (pace_samples_due(&recorder->pace, &thread->account) > 0 ||
	    wants_first_sample(recorder, thread))
		tracers_send(recorder, thread);
	else
		resume(recorder, thread);
}

static struct error *take_signal(struct recorder *recorder, int signal, int fd)
{
	const thread_vec *threads = &recorder->by_timer;
	if (signal == TIMER_SIGNAL && (size_t)fd < threads->count && threads->items[fd])
		take_strike(recorder, threads->items[fd]);
	/* This stands in for any real-time signals that the user's quota had no room for. */
	for (size_t i = 0; signal == SIGIO && i < threads->count; i++)
		if (threads->items[i])
			take_strike(recorder, threads->items[i]);
	if (signal != BIRTH_SIGNAL)
		return NULL;
	bool has_gap = false;
	TRY(births_apply(&recorder->births, &recorder->family, &has_gap));
	return has_gap ? family_scan(&recorder->family) : NULL;
}

/* For want of descriptors or permission. What it has run meanwhile is missed. */
static void retry_timer(struct recorder *recorder, struct thread *thread)
{
	struct pace_account *account = &thread->account;
	uint64_t run_time = run_time_of(thread);
	if (run_time <= account->run_time)
		return;
	recorder->pace.missed += pace_user_time(&recorder->pace, run_time - account->run_time);
	account->run_time = run_time;
	start_timer(recorder, thread);
}

static void review_turns(struct recorder *recorder, struct thread *thread)
{
	struct proc_schedstat times;
	if (!proc_read_schedstat(thread->tid, &times))
		return;
	uint64_t turns = times.turns - thread->seen_turns;
	thread->switches_often =
		turns >= MANY_TURNS && times.run_time - thread->seen_run_time < turns * SHORT_TURN;
	thread->seen_turns = times.turns;
	thread->seen_run_time = times.run_time;
	if (thread->timer < 0 || !is_better_without_timer(thread))
		return;
	pace_timer_stopped(&recorder->pace, &thread->account, timer_read(thread->timer));
	stop_timer(recorder, thread);
	put_off_timer(recorder, thread, 0);
}

/* However many threads there are, this takes a hundredth of a processor at most. */
static struct error *review_threads(struct recorder *recorder, uint64_t now)
{
	uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
	vec_each(member, &recorder->family.threads)
		review_turns(recorder, member->thread);
	TRY(births_review(&recorder->births, &recorder->family, BIRTH_SIGNAL));
	recorder->next_review =
		now + MAX(RETRY_INTERVAL, 100 * (clock_read(CLOCK_THREAD_CPUTIME_ID) - start));
	return NULL;
}

static struct error *tick(struct recorder *recorder)
{
	recorder_meet_and_part(recorder);
	uint64_t now = clock_nanoseconds();
	if (now >= recorder->next_retry) {
		recorder->next_retry = now + RETRY_INTERVAL;
		vec_each(member, &recorder->family.threads) {
			struct thread *thread = member->thread;
			if (thread->timer < 0 && !thread->is_visited && !thread->needs_timer_at)
				retry_timer(recorder, thread);
		}
	}
	recorder->next_tick = recorder->next_retry;
	if (now >= recorder->next_review && pace_is_low(&recorder->pace))
		TRY(review_threads(recorder, now));
	start_due_timers(recorder, now);

	uint64_t scan_interval =
		recorder->births.has_unheard ? UNHEARD_SCAN_INTERVAL : SCAN_INTERVAL;
	recorder->next_tick = MIN(recorder->next_tick, now + scan_interval);
	return now >= recorder->last_check + scan_interval ? recorder_scan_if_due(recorder) : NULL;
}

static void begin(struct recorder *recorder)
{
	vec_each(member, &recorder->family.threads)
		births_follow(&recorder->births, member->thread->tid, BIRTH_SIGNAL);
}

const struct watch watch_by_timers = {.meet = meet,
				      .resume = resume,
				      .part = part,
				      .take_signal = take_signal,
				      .tick = tick,
				      .begin = begin};
