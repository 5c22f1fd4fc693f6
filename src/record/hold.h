/* Taking hold of a thread and letting it go, so that the program notices neither. */
#pragma once

#include "record/timer.h"
#include "record/tracee.h"

#include <stdatomic.h>

struct hold {
	struct tracee tracee;
	struct stop_timer *timer; /* NULL where perf events are forbidden */
	const atomic_bool *must_end;
	/* A signal that the process ignores has come while it was traced, so more are likely. */
	bool gets_ignored_signals;
	bool awaits_children; /* its process does */
	bool is_repaired;
	bool is_before_call; /* it was resumed, and has not reached the call yet */
};

enum catch_result {
	CATCH_IN_OWN_CODE,
	CATCH_IN_KERNEL, /* stopped, but at a system call */
	CATCH_MISSED,
	CATCH_REFUSED,
};

/*
 * Stops a thread: by its timer, after `delay` more of its CPU time, or else by an interrupt if it
 * is running. It gives up on one that sleeps for long. Call hold_release in any case.
 */
enum catch_result hold_catch(struct hold *hold, uint64_t delay);
/* Lets a stopped thread run to its next system call, and through it. False if it is not back. */
bool hold_run_through_call(struct hold *hold);
/* False if the thread is still attached. It is then undisturbed, and its tracer must exit soon. */
bool hold_release(struct hold *hold);
