/*
 * Running other programs, and timing them.
 *
 * Each child gets a session of its own, so that all that it starts can be waited for and ended.
 * A watchdog process ends that session if pgokit dies, by whatever signal.
 */
#pragma once

#include "base/writer.h"

#include <signal.h>

/* Set the first three fields, and zero the rest. */
struct runner {
	/* Optional. Called a few times a second while a child runs. */
	void (*tick)(void *observer);
	void *observer;
	const char *scratch; /* optional: a folder that the watchdog removes in the end */

	pid_t watchdog;
	int link;
	sigset_t mask; /* the caller's, which children inherit */
};

/* Call runner_stop even after a failure. */
MUST_CHECK struct error *runner_start(struct runner *runner);
void runner_stop(struct runner *runner);

struct child {
	const char *const *words; /* ends with NULL */
	const char *folder;	  /* NULL for the current one */
	int log;		  /* gets standard error */
	bool logs_output;	  /* standard output too; else that is dropped */
	double time_limit;	  /* in seconds; 0 for none */
	/* As for a server that was told to stop, and has yet to write its profile. */
	bool awaits_descendants;
};

enum { STATUS_TIMED_OUT = -1, STATUS_SIGNAL_BASE = 128 };

struct outcome {
	int status; /* as a shell gives it */
	/* In seconds. CPU time is that of descendants too. */
	double wall, cpu;
	/* Of the first thread alone: how long it ran, and how long it waited for a processor. */
	double first_thread_cpu, first_thread_queued;
};

MUST_CHECK struct error *run_child(struct runner *runner, const struct child *child,
				   struct outcome *outcome);

/* "exited with 3", "was killed by SIGSEGV" and so on. */
struct status_text {
	char text[48];
};

struct status_text describe_status(int status);
/* Appends the last lines of the file `log` to a remedy of several lines. */
void put_log_tail(struct writer *lines, int log);
