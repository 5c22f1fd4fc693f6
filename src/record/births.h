/* The kernel's word of each thread that a family starts or ends, and of each exec. */
#pragma once

#include "record/family.h"

#include <linux/perf_event.h>

struct ring {
	int fd;
	struct perf_event_mmap_page *page; /* NULL for a processor that is offline */
};

/* A zeroed one tells of nothing. */
struct births {
	VEC(struct ring) rings; /* one for each processor */
	VEC(int) events;	/* one for each of those, in each thread that was there at first */
	VEC(struct task_event) news;
};

/*
 * Follows a thread, and all that it starts from now on, with `signal` to the calling thread at each
 * event. What fails or passes a limit is left to scans of /proc.
 */
void births_follow(struct births *births, pid_t tid, int signal);
/* Brings the family up to date. `has_gap` is set if the kernel has dropped some news. */
MUST_CHECK struct error *births_apply(struct births *births, struct family *family, bool *has_gap);
void births_deinit(struct births *births);

struct task_event {
	uint64_t time;
	uint32_t type;
	pid_t pid, parent, tid;
};
