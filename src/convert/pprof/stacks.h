/*
 * Writes counts at places, in calling contexts, as a pprof file's samples. Each has its whole stack
 * there, so they are made a chunk at a time, and not kept.
 */
#pragma once

#include "base/gzip.h"
#include "convert/pprof/callers.h"

struct stack_options {
	uint64_t mean_period; /* 0 if periods are not to be used */
	bool has_times;	      /* a second sample type, which gets the periods */
};

/* Marks the places that it uses. */
MUST_CHECK struct error *put_stacks(struct gzip_writer *gzip, const struct callers *callers,
				    struct stack_options options);
