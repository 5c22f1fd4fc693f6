/* What /proc says of a thread. It may end at any moment, so a failure to read is no error. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

enum { THREAD_NAME_SIZE = 16, MAX_CALL_ARGUMENTS = 6 };

/* Where exec placed a program. Another exec changes it, unless it gives the very same layout. */
struct image {
	uint64_t code_start, code_end, stack_start;
};

struct proc_stat {
	char name[THREAD_NAME_SIZE];
	char state; /* 'R' for running, 'Z' for zombie, ... */
	pid_t parent, session;
	bool has_execed; /* since it was forked */
	uint64_t thread_count;
	size_t cpu;	     /* where it last ran */
	uint64_t start_time; /* tells apart the threads that use an id in turn */
	struct image image;
};

struct proc_status {
	pid_t pid, tracer;
	uid_t user;
	bool is_running, has_seccomp_filter;
	uint64_t thread_count;
	uint64_t sleeps, preemptions; /* voluntary and involuntary context switches */
	/* Sets of signal_bit: the thread's own, and those together with its process's. */
	uint64_t pending_for_thread, pending_signals;
	uint64_t blocked_signals, ignored_signals, caught_signals;
};

/* In nanoseconds: exact for a stopped thread, and up to a tick behind for a running one. */
struct proc_schedstat {
	uint64_t run_time, wait_time;
	uint64_t turns; /* on a processor */
};

struct system_call {
	uint64_t number, arguments[MAX_CALL_ARGUMENTS];
};

struct proc_mapping {
	uint64_t start, end, offset, inode;
	uint32_t major, minor;
	uint32_t protection, flags; /* as for mmap */
	const char *path;	    /* "" for anonymous memory */
};

/* Mappings of a process, in order of address. */
struct proc_maps {
	VEC(struct proc_mapping) list;
	VEC(char) text; /* holds the paths */
};

struct proc_path {
	char text[64];
};

typedef VEC(pid_t) id_vec;

static inline bool proc_has_ended(const struct proc_stat *stat)
{
	return stat->state == 'Z' || stat->state == 'X';
}

static inline uint64_t signal_bit(int signal)
{
	return (uint64_t)1 << (signal - 1);
}

/* The signals that have no effect on the process, by its choice or by default. */
uint64_t proc_unheeded_signals(const struct proc_status *status);

/* Of a file in the thread's own folder. */
PRINTF_LIKE(2) struct proc_path proc_path(pid_t tid, const char *format, ...);
bool proc_read_stat(pid_t tid, struct proc_stat *stat);
bool proc_read_status(pid_t tid, struct proc_status *status);
bool proc_read_schedstat(pid_t tid, struct proc_schedstat *times);
/* The call in which a thread sleeps. False if it is running. */
bool proc_read_system_call(pid_t tid, struct system_call *call);
/* As for open; 0 if unknown. */
uint64_t proc_read_file_flags(pid_t tid, int fd);
/* An entry of the auxiliary vector, or 0. */
uint64_t proc_read_auxiliary(pid_t tid, uint64_t type);
/* The CPU time of a process and of the children that it has waited for, in nanoseconds. */
uint64_t proc_read_cpu_time(pid_t pid);
/* False for a process whose time namespace shifts its clocks from those of the caller. */
bool proc_has_same_clocks(pid_t pid);
/* Whether no process has this id, not even a zombie. */
bool proc_is_gone(pid_t pid);
/* The id that was last given to a thread or process, or 0. */
uint64_t proc_newest_id(void);
/* A file that holds one number, such as a sysctl. */
bool proc_read_number(const char *path, uint64_t *number);

/* These replace the content of their result, and leave it empty if the process is gone. */
MUST_CHECK struct error *proc_list_processes(id_vec *ids);
MUST_CHECK struct error *proc_list_threads(pid_t pid, id_vec *ids);
/* Keeps the mappings that allow all of `protection`. */
MUST_CHECK struct error *proc_read_maps(pid_t tid, uint32_t protection, struct proc_maps *maps);
const struct proc_mapping *proc_maps_find(const struct proc_maps *maps, uint64_t address);
void proc_maps_deinit(struct proc_maps *maps);
