/* The threads of a process and of its descendants. */
#pragma once

#include "base/map.h"
#include "record/pace.h"
#include "record/proc.h"

struct traced_process {
	pid_t pid, parent;   /* the first process has parent 0 */
	uint64_t start_time; /* 0 until /proc has been read */
	uint64_t found_at;   /* of clock_nanoseconds; 0 if it was there from the start */
	size_t live_threads, references;
	bool gets_ignored_signals;
	size_t live_children;
	uint64_t child_ended_at; /* of clock_nanoseconds, or 0 */
	/* What its short-lived threads and children were owed when they ended. */
	int64_t unpaid;
	uint64_t sampled_steps, sample_count; /* instructions, and the samples that they were in */
	uint64_t cpu_time;		      /* when it was last looked at */
	uint64_t keeps_births_until;	      /* one of its threads has started another unheard */

	/* What the recording says of it so far. */
	bool is_announced, has_samples, checks_for_leaks;
	struct image image;
	struct proc_maps maps;
};

struct thread {
	pid_t tid;
	struct traced_process *process;
	bool is_new;		    /* it was not there from the start */
	uint64_t born_at, ended_at; /* of clock_nanoseconds, or 0 if unknown */
	struct pace_account account;
	int timer;		 /* -1 if none is running */
	uint64_t needs_timer_at; /* if it goes without one until then */
	uint64_t seen_run_time, seen_turns, idle_looks;
	bool switches_often, has_started_others;
	bool is_unheard; /* no event tells of the threads that it starts */

	bool is_visited, was_missed, has_ended;
	unsigned refusals; /* in a row */
	struct thread *next_to_visit;

	char announced_name[THREAD_NAME_SIZE];
	bool is_announced;
};

struct family_member {
	uint64_t id;
	union {
		struct traced_process *process;
		struct thread *thread;
	};
};

struct known_process {
	pid_t key, parent;
};

typedef VEC(struct family_member) member_vec;
typedef VEC(struct thread *) thread_vec;

struct family {
	pid_t keeper;		       /* adopts orphans, and is not one of the family; or 0 */
	member_vec processes, threads; /* the live ones, in order of id */
	/* Since they were last dealt with. Free those that have ended with family_free_thread. */
	thread_vec born, ended;
	MAP(struct known_process) everyone; /* at the last scan, related or not */
	bool has_begun;			    /* the threads found from now on are new */
};

struct traced_process *family_find_process(const struct family *family, pid_t pid);
struct thread *family_find_thread(const struct family *family, pid_t tid);
/* The process that started a thread: its own, or for a first thread the parent. May be NULL. */
struct traced_process *family_find_starter(const struct family *family,
					   const struct thread *thread);
/* Whether a SIGCHLD is likely: it has children, or has just had one. */
bool family_awaits_children(const struct traced_process *process);
/* Does nothing if the thread is known. `parent` is that of its process. */
MUST_CHECK struct error *family_add(struct family *family, pid_t parent, pid_t pid, pid_t tid,
				    uint64_t born_at);
MUST_CHECK struct error *family_end_thread(struct family *family, struct thread *thread);
void family_free_thread(struct thread *thread);
/* Looks through /proc for threads and processes that are new, or have ended. */
MUST_CHECK struct error *family_scan(struct family *family);
/* The same for the threads of one process. */
MUST_CHECK struct error *family_scan_threads(struct family *family, pid_t pid);
void family_deinit(struct family *family);
