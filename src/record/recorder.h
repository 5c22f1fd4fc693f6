/*
 * The recorder's own process. Its first thread watches the family, and says which thread is due; a
 * tracing thread then visits that one.
 */
#pragma once

#include "record/births.h"
#include "record/command.h"
#include "record/modules.h"
#include "record/record.h"
#include "record/sink.h"
#include "record/technique.h"

#include <stdatomic.h>

struct recorder;

/* A way to learn which threads there are, and when each is due. All run under the lock. */
struct watch {
	/* For a thread that has just been found, has just been visited, or (optional) has ended. */
	void (*meet)(struct recorder *recorder, struct thread *thread);
	void (*resume)(struct recorder *recorder, struct thread *thread);
	void (*part)(struct recorder *recorder, struct thread *thread);
	/* Optional: for the signals that it has asked for. */
	struct error *(*take_signal)(struct recorder *recorder, int signal, int fd);
	/* Is called at `next_tick`, and sets that. */
	struct error *(*tick)(struct recorder *recorder);
	/* Before and after the recording. The second is optional, and adds to what was missed. */
	void (*begin)(struct recorder *recorder);
	void (*end)(struct recorder *recorder);
};

/* By timers, which takes perf events; and by looking at /proc now and then. */
extern const struct watch watch_by_timers, watch_by_polling;

/* Why a process is left alone. */
enum exemption { EXEMPT_LEAK_CHECK, EXEMPT_32_BIT, EXEMPT_IGNORES_SIGTRAP, EXEMPTION_COUNT };

struct recorder {
	const struct record_options *options;
	struct sink *sink;
	const struct watch *watch;
	const struct technique *technique;
	pid_t first_pid, watcher;
	struct modules modules;
	atomic_bool must_end;

	pthread_mutex_t lock; /* over all below, and calls of the sink */
	bool is_finished, is_suspended;
	uint64_t next_look_at_user;
	struct record_result result;
	struct family family;
	struct pace pace;
	struct error *failure, *refusal; /* the first of each */
	char exempt_names[EXEMPTION_COUNT][THREAD_NAME_SIZE];

	/* Of the watches. */
	struct births births;
	thread_vec by_timer;  /* by descriptor */
	thread_vec timerless; /* until their `needs_timer_at` */
	uint64_t next_tick, next_retry, next_review;
	uint64_t last_scan, next_scan, last_check, scan_gap, newest_ids[2];
	uint64_t first_cpu_time, cpu_time;

	/* Of the tracing threads. */
	struct thread *first_to_visit, *last_to_visit;
	size_t waiting_visits, tracers, idle_tracers, visits;
	pthread_cond_t has_visit, has_changed;
	VEC(void *) spare_states; /* of the technique */
	size_t state_count;
};

/* What the recorder's process is given, and tells the one that the user started. */
struct recorder_links {
	struct recorded_command *command; /* NULL for a process that is running */
	int user; /* a socket for a struct report; its end ends the recording */
};

struct report {
	enum { REPORT_WARNING, REPORT_FAILURE, REPORT_BEGUN, REPORT_DAEMON, REPORT_RESULT } kind;
	pid_t pid; /* of the program, once the recording has begun */
	enum finding_id id;
	char message[8 * KIB], fix[KIB];
	struct record_result result;
	bool lingers; /* to finish a system call of the program's */
};

/* For a process of the recorder's, such as "tracing". */
RETURNS_ERROR struct error *was_killed(const char *whom);
/* `error` may be NULL, and stays the caller's. */
void send_report(int user, struct report *report, struct error *error);

/* Runs in a process of its own, with all signals blocked but those of faults. */
struct recording_job {
	void (*run)(const struct record_options *options, void *self, struct recorder_links links);
	void *self;
};

/* Like `record`, whose job is recorder_run on its sink. */
MUST_CHECK struct error *record_by(const struct record_options *options, struct recording_job job,
				   struct record_result *result, struct warnings *warnings);
void recorder_run(const struct record_options *options, void *sink, struct recorder_links links);

/* The rest is for the watches and visits, under the lock. */

/* Looks for new threads and processes, as often as that is cheap. */
MUST_CHECK struct error *recorder_scan_if_due(struct recorder *recorder);
/* Passes the family's changes on to the watch. */
void recorder_meet_and_part(struct recorder *recorder);
/* Keeps the first failure, which ends the recording. Takes NULL too. */
void recorder_fail(struct recorder *recorder, struct error *error);
/* Notes that the kernel keeps the recorder from a thread. */
void recorder_refused(struct recorder *recorder, struct thread *thread);
