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
	bool has_unheard; /* some threads have been spared their events */
};

/*
 * Follows a thread, and all that it starts from now on, with `signal` to the calling thread at each
 * event. What fails or passes a limit is left to scans of /proc.
 */
void births_follow(struct births *births, pid_t tid, int signal);
/* Brings the family up to date. `has_gap` is set if the kernel has dropped some news. */
MUST_CHECK struct error *births_apply(struct births *births, struct family *family, bool *has_gap);
/* Notes a new thread. Tells whether its birth went unheard, so that a review is urgent. */
bool births_meet(const struct births *births, struct family *family, struct thread *thread);
/*
 * Takes the events off threads that switch often and start no others, and puts them back where
 * that was wrong. What the former start is left to scans.
 */
MUST_CHECK struct error *births_review(struct births *births, struct family *family, int signal);
void births_deinit(struct births *births);

struct task_event {
	uint64_t time;
	uint32_t type;
	pid_t pid, parent, tid, parent_tid;
};
