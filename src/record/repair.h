/*
 * Undoing what tracing does to a system call. The kernel takes a tracer's interrupt for a signal,
 * and wakes a traced thread even for a signal that it ignores. Most calls then start again by
 * themselves, but some fail with EINTR, and a long transfer returns what it has done so far.
 */
#pragma once

#include "record/tracee.h"

#ifdef __x86_64__

enum { CAN_REPAIR = true };

/* Whether a signal could make the call, in which the thread sleeps, return a short count. */
bool may_be_cut_short(pid_t tid, const struct system_call *call);
/*
 * For any stop that is not at a call's entry. True if the thread was leaving a call that had been
 * disturbed; it may then be at another stop, or gone.
 */
bool repair_call(struct tracee *tracee);
/* At STOP_EXEC: a setuid program gains nothing while traced, so this has it start again. */
void repair_exec(struct tracee *tracee);

#else

/* By the time of a stop, AArch64 has lost the first argument of a call that failed. */
enum { CAN_REPAIR = false };
#define may_be_cut_short(tid, call) false
#define repair_call(tracee) false
#define repair_exec(tracee) ((void)0)

#endif
