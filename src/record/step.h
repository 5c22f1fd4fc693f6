/* A thread's real path, found by running it one instruction at a time. */
#pragma once

#include "record/tracee.h"

#include <sched.h>

struct stepper {
	struct path path; /* ends before an instruction that must run freely */
	struct tracee *tracee;
	size_t repeats;

	/* What stepping changes for a while. */
	bool has_unblocked_trap, is_pinned;
	uint64_t blocked_signals;
	cpu_set_t own_cpus, thread_cpus, shared_cpu;
};

struct stepper stepper_on(struct tracee *tracee);
/* Advance only after this has given true. Call stepper_end in any case. */
bool stepper_begin(struct stepper *stepper, bool *ignores_sigtrap);
void stepper_end(struct stepper *stepper);
