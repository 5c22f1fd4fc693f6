/* The ways to get samples from a stopped thread. */
#pragma once

#include "record/burst.h"
#include "record/tracee.h"

struct stop {
	struct tracee *tracee;
	struct regions *regions;
	struct burst *burst;
	bool has_other_threads;

	struct registers last; /* where the path ended */
	bool ignores_sigtrap;  /* and so cannot be stepped */
};

struct technique {
	const char *name;
	bool has_branches, runs_the_thread;
	uint64_t usual_samples_per_stop, most_samples_per_stop, longest_skip;
	/* Optional. A state serves one stop at a time. Call `destroy` even after a failure. */
	struct error *(*create)(void **state);
	void (*destroy)(void *state);
	/* Adds to the burst until that is complete, or gives the reason why not. */
	enum ending (*follow)(void *state, struct stop *stop);
};

extern const struct technique stepping, plain_sampling;
#ifdef __x86_64__
extern const struct technique interpreting;
#endif
