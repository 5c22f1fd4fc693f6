/* Recording a program's taken branches, without branch hardware. */
#pragma once

#include "base/error.h"
#include "record/ending.h"

#include <sys/types.h>

struct sink;

enum { DEFAULT_RECORD_FREQUENCY = 200 };

struct record_options {
	char **command; /* ends with NULL; NULL to record `pid` */
	pid_t pid;
	uint64_t frequency;    /* samples for each second of user time; 0 for the default */
	uint64_t duration;     /* in seconds; 0 for no limit */
	const char *technique; /* "interpret", "step" or "plain"; NULL for the best that works */
	bool call_chains;
	bool spares_stdout; /* the command's standard output goes to standard error */
	/* Optional: the program has ended, and the recording goes on with one that it has left. */
	void (*on_daemon)(const char *name);
	/*
	 * Optional, for a recording that is meant to last: hears of a failure at once. A recorder
	 * that is killed is then followed by another, on a fresh copy of the sink.
	 */
	void (*on_trouble)(const struct error *finding);
};

struct record_result {
	uint64_t samples, missed_samples, branches, processes;
	uint64_t stops, calls, endings[ENDING_COUNT]; /* `calls` are the system calls followed */
	uint64_t nanoseconds_held;		      /* while samples were worked out */
	uint64_t own_nanoseconds;		      /* the recorder's CPU time */
	bool has_timers;
	int exit_status; /* of the command, as a shell gives it */
};

/*
 * Records until the program ends, the time is up, or SIGINT, SIGTERM, SIGQUIT or SIGHUP arrives. A
 * command is waited for in any case, and gets the signals that come meanwhile. A forked process
 * does the work, on its copy of `sink`: call this from a process with one thread.
 */
MUST_CHECK struct error *record(const struct record_options *options, struct sink *sink,
				struct record_result *result, struct warnings *warnings);
