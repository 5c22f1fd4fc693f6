#include "record/hold.h"

#include "base/clock.h"
#include "record/repair.h"

#include <errno.h>
#include <signal.h>

/*
 * How long to stay with a thread that sleeps. If an ignored signal wakes it meanwhile, its call is
 * started again, and so a timeout comes that much late.
 */
#define LONG_PATIENCE (100 * MILLISECOND)
#define SHORT_PATIENCE MILLISECOND
/* Beyond this, a thread that has not come to the expected system call has gone another way. */
#define TIME_TO_REACH_CALL (20 * MILLISECOND)
enum { MAX_TRIES = 4, MAX_SIGNALS_PASSED = 256 };

/*
 * SIGSTOP cannot be blocked or caught, but sending it discards a SIGCONT that is pending. So a
 * program that wants SIGCONT gets a signal that it ignores, if there is one. 0 for none.
 */
static int choose_signal(const struct proc_status *status)
{
	uint64_t usable = proc_unheeded_signals(status) & ~status->blocked_signals;
	if (usable & signal_bit(SIGCONT) & ~status->pending_signals)
		return SIGSTOP;
	if (usable & signal_bit(SIGURG))
		return SIGURG;
	if (usable & signal_bit(SIGWINCH))
		return SIGWINCH;
	return (status->pending_signals | ~proc_unheeded_signals(status)) & signal_bit(SIGCONT)
		       ? 0
		       : SIGSTOP;
}

/*
 * Stays on while the thread is busy in the kernel, and while it sleeps in a long transfer: an
 * ignored signal that came just as the tracer left would cut that short for good.
 */
static enum stop_kind wait_patiently(struct hold *hold, bool is_brief)
{
	struct tracee *tracee = &hold->tracee;
	uint64_t patience = is_brief || hold->gets_ignored_signals ? SHORT_PATIENCE : LONG_PATIENCE;
	uint64_t now = clock_nanoseconds(), limit = now + NANOSECONDS_PER_SECOND;
	while (tracee_wait(tracee, now + patience) == STOP_NONE && !*hold->must_end) {
		struct system_call call;
		now = clock_nanoseconds();
		if (!proc_read_system_call(tracee->tid, &call)) {
			if (now > limit)
				break;
		} else if (may_be_cut_short(tracee->tid, &call)) {
			patience = LONG_PATIENCE;
		} else {
			break;
		}
	}
	return tracee->stop;
}

static bool stopped_for_ignored_signal(struct hold *hold)
{
	struct proc_status status;
	const struct tracee *tracee = &hold->tracee;
	bool is_ignored = tracee->stop == STOP_SIGNAL && proc_read_status(tracee->tid, &status) &&
			  (proc_unheeded_signals(&status) & signal_bit(tracee->signal));
	hold->gets_ignored_signals |= is_ignored;
	return is_ignored;
}

/* A program may take signals, such as its own faults, far more often than the timer strikes. */
static void wait_past_signals(struct hold *hold, bool is_brief)
{
	for (size_t i = 0; wait_patiently(hold, is_brief) == STOP_SIGNAL &&
			   i < MAX_SIGNALS_PASSED && !stopped_for_ignored_signal(hold);
	     i++)
		tracee_resume(&hold->tracee, RESUME_FREELY);
}

static enum catch_result refusal(void)
{
	return errno == EPERM || errno == EACCES ? CATCH_REFUSED : CATCH_MISSED;
}

/* If a sibling takes the signal that woke the first thread, no stop tells of it. */
static bool may_be_woken_unseen(const struct hold *hold, const struct proc_status *status)
{
	return status->pid == hold->tracee.tid && status->thread_count > 1;
}

static enum catch_result catch_by_timer(struct hold *hold, const struct proc_status *status,
					uint64_t delay)
{
	struct tracee *tracee = &hold->tracee;
	if (!tracee_seize(tracee))
		return refusal();
	tracee->stop = STOP_NONE;
	bool is_brief = !CAN_REPAIR || may_be_woken_unseen(hold, status);
	for (size_t tries = 1;; tries++) {
		if (!stop_timer_start(hold->timer, tracee->tid, delay, tracee->timer_signal))
			return CATCH_MISSED;
		tracee->has_had_timer_signal = false;
		if (tracee->stop == STOP_TIMER)
			tracee_resume(tracee, RESUME_FREELY);
		wait_past_signals(hold, is_brief);
		stop_timer_cancel(hold->timer);
		if (tracee->stop != STOP_TIMER)
			return CATCH_MISSED;
		if (tracee_is_at_call(tracee))
			return CATCH_IN_KERNEL;
		/* A timer that expires while the kernel returns, interrupts off, fires here. */
		if (tries == MAX_TRIES || !tracee_has_just_left_call(tracee))
			break;
	}
	stop_timer_unguard(hold->timer);
	return CATCH_IN_OWN_CODE;
}

/*
 * Whether any wait that the thread is in has only just begun, so that starting it again changes
 * nothing. /proc also shows as running one that was woken, and has yet to leave its call.
 */
static bool is_busy(pid_t tid)
{
	const uint64_t time_to_leave_call = 20 * MICROSECOND, pause = 100 * MICROSECOND;
	struct proc_schedstat before, after;
	struct proc_status first, second;
	if (!proc_read_schedstat(tid, &before) || !proc_read_status(tid, &first) ||
	    !first.is_running)
		return false;
	bool is_on_processor = before.turns > first.sleeps + first.preemptions;
	if (!is_on_processor) {
		struct timespec time = timespec_of(pause);
		nanosleep(&time, NULL);
		if (!proc_read_schedstat(tid, &after) ||
		    after.run_time < before.run_time + time_to_leave_call)
			return false;
	}
	return proc_read_status(tid, &second) && second.is_running &&
	       second.sleeps == first.sleeps &&
	       (!is_on_processor || second.preemptions == first.preemptions);
}

static enum catch_result catch_by_interrupt(struct hold *hold)
{
	struct tracee *tracee = &hold->tracee;
	if (!is_busy(tracee->tid))
		return CATCH_MISSED;
	if (!tracee_seize(tracee))
		return refusal();
	tracee->stop = STOP_NONE;
	tracee_interrupt(tracee);
	if (tracee_await(tracee) != STOP_INTERRUPT)
		return CATCH_MISSED;
	return tracee_is_at_call(tracee) ? CATCH_IN_KERNEL : CATCH_IN_OWN_CODE;
}

enum catch_result hold_catch(struct hold *hold, uint64_t delay)
{
	hold->tracee.stop = STOP_GONE;
	struct proc_status status = {0};
	if (hold->timer && !proc_read_status(hold->tracee.tid, &status))
		return CATCH_MISSED;
	/* While it waits for the timer, a thread is traced and yet its calls are not seen. */
	bool is_at_risk = CAN_REPAIR && hold->awaits_children && may_be_woken_unseen(hold, &status);
	hold->tracee.timer_signal = hold->timer && !is_at_risk ? choose_signal(&status) : 0;
	return hold->tracee.timer_signal ? catch_by_timer(hold, &status, delay)
					 : catch_by_interrupt(hold);
}

/* Unless the tracer asked for the stop, it takes a signal to disturb a call. */
static bool repair(struct hold *hold)
{
	hold->is_repaired = repair_call(&hold->tracee);
	hold->gets_ignored_signals |= hold->is_repaired && !hold->tracee.was_interrupted;
	return hold->is_repaired;
}

bool hold_run_through_call(struct hold *hold)
{
	struct tracee *tracee = &hold->tracee;
	hold->is_before_call = true;
	do
		tracee_resume(tracee, RESUME_TO_CALL);
	while (tracee_wait(tracee, clock_nanoseconds() + TIME_TO_REACH_CALL) == STOP_SIGNAL &&
	       stopped_for_ignored_signal(hold));
	if (tracee->stop != STOP_CALL_ENTRY)
		return false;
	hold->is_before_call = false;
	tracee_resume(tracee, RESUME_TO_CALL);
	return wait_patiently(hold, false) == STOP_CALL_EXIT && !repair(hold);
}

/* If it is left behind, SIGSTOP stops the whole process. */
static bool awaits_timer_signal(const struct tracee *tracee)
{
	struct proc_status status;
	return tracee->timer_signal && !tracee->has_had_timer_signal &&
	       proc_read_status(tracee->tid, &status) &&
	       (status.pending_for_thread & ~status.blocked_signals &
		signal_bit(tracee->timer_signal));
}

/* For a thread that is not stopped. False if it is best left so. */
static bool get_a_stop(struct hold *hold)
{
	struct tracee *tracee = &hold->tracee;
	while (awaits_timer_signal(tracee))
		if (tracee_wait(tracee, clock_nanoseconds() + SHORT_PATIENCE) != STOP_NONE)
			return true;
	if (tracee_wait(tracee, 0) != STOP_NONE)
		return true;
	/* The thread could come to a call's entry, or get a signal, just as the tracer exits. */
	if (!hold->is_before_call && !(CAN_REPAIR && hold->gets_ignored_signals))
		return false;
	tracee_interrupt(tracee);
	return tracee_await(tracee) != STOP_NONE;
}

static bool let_go(struct hold *hold)
{
	struct tracee *tracee = &hold->tracee;
	while (tracee->stop != STOP_GONE) {
		if (tracee->stop == STOP_NONE && !get_a_stop(hold))
			return false;
		hold->is_before_call = false;
		if (tracee->stop == STOP_CALL_ENTRY) {
			/* A call that begins as its tracer leaves acts as if a signal had come. */
			tracee_resume(tracee, RESUME_TO_CALL);
			wait_patiently(hold, true);
			continue;
		}
		if (tracee->stop == STOP_EXEC) {
			repair_exec(tracee);
		} else if (tracee->stop != STOP_GONE && !hold->is_repaired) {
			stopped_for_ignored_signal(hold);
			repair(hold);
		}
		if (tracee->stop == STOP_GONE || tracee->stop == STOP_NONE)
			continue;
		if (awaits_timer_signal(tracee))
			tracee_resume(tracee, RESUME_FREELY);
		else
			tracee_detach(tracee);
	}
	return true;
}

bool hold_release(struct hold *hold)
{
	bool is_detached = let_go(hold);
	if (hold->timer)
		stop_timer_unguard(hold->timer);
	alarm_cancel(hold->tracee.alarm);
	return is_detached;
}
