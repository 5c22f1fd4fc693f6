/*
 * One-shot timers of a thread's CPU time, as software perf events. They need no counters. An expiry
 * that falls in the kernel is dropped, and tried again a period later, so one strikes only in the
 * thread's own code. A signal from it therefore never disturbs a system call.
 */
#pragma once

#include "base/common.h"

#include <linux/perf_event.h>
#include <sys/types.h>

/*
 * Opens an event of user code only, which sends `signal` to the thread `receiver`. Gives a
 * descriptor, or -1 with errno.
 */
int software_event_open(struct perf_event_attr attr, pid_t tid, int cpu, pid_t receiver,
			int signal);

bool timer_is_allowed(void);
int timer_start(pid_t tid, uint64_t period, pid_t receiver, int signal);
/* The thread's CPU time from the start until the timer struck, or until now. */
uint64_t timer_read(int timer);

/*
 * A timer that signals the thread itself. Should the recorder be killed just as that signal is
 * SIGSTOP, the kernel sends SIGCONT as it closes these pipes. One must close after the timer, and
 * the order differs between kernels, so the timer's descriptor lies between them.
 */
struct stop_timer {
	int below[2], slot, above[2];
	pid_t guarded;
};

/* False on failure, with errno. Call stop_timer_deinit in any case. */
bool stop_timer_init(struct stop_timer *timer);
void stop_timer_deinit(struct stop_timer *timer);
bool stop_timer_start(struct stop_timer *timer, pid_t tid, uint64_t period, int signal);
/* After this it sends nothing, though its signal may be pending. */
void stop_timer_cancel(struct stop_timer *timer);
/* For when the thread can no longer receive the signal. */
void stop_timer_unguard(struct stop_timer *timer);
