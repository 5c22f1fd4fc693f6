/*
 * The mapping records that still hold, for each process that still runs. A batch of samples needs
 * no more than these of all that came before it.
 */
#pragma once

#include "base/writer.h"
#include "recording/events.h"

struct live_process {
	uint32_t key;		       /* its pid */
	struct mapping_list *mappings; /* shared after a fork; may be NULL */
	unsigned sweeps_since_end;
};

/* A zeroed one is empty. */
struct live_mappings {
	MAP(struct live_process) processes;
};

/* `record` is a whole MMAP or MMAP2 record, which is copied. Call these three in order of time. */
MUST_CHECK struct error *live_mappings_add(struct live_mappings *live, uint32_t pid,
					   struct cursor record);
MUST_CHECK struct error *live_mappings_fork(struct live_mappings *live, uint32_t pid,
					    uint32_t parent);
void live_mappings_exec(struct live_mappings *live, uint32_t pid);

/* Writes the records of a process to a writer in memory. */
void live_mappings_put(const struct live_mappings *live, uint32_t pid, struct writer *out);
/* Call it after each batch. Forgets the processes whose last samples must have come. */
MUST_CHECK struct error *live_mappings_sweep(struct live_mappings *live);
void live_mappings_deinit(struct live_mappings *live);
