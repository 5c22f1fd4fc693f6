/* What is mapped at an address of a stopped thread. */
#pragma once

#include "base/string_pool.h"
#include "record/proc.h"

/*
 * Linux 6.11 answers for one address at a time. Older kernels can only list every mapping, which
 * for a JVM takes longer than the rest of a stop.
 */
struct regions {
	pid_t pid, tid;
	int fd;
	bool is_complete;
	struct proc_maps known; /* those looked up so far, in order of address */
	struct string_pool paths;
};

void regions_open(struct regions *regions, pid_t pid, pid_t tid);
/* For when the thread may have changed its mappings. */
void regions_forget(struct regions *regions);
/* NULL if nothing is mapped there. The result lasts until the next call. */
const struct proc_mapping *regions_find(struct regions *regions, uint64_t address);
void regions_close(struct regions *regions);
void regions_deinit(struct regions *regions);
