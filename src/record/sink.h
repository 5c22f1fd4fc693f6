/*
 * Where a recording goes. The recorder calls these in its own process, one at a time, and tells of
 * a thread and its mappings before its samples. All but `flush` and `finish` may be called while a
 * thread of the program is stopped, and so must not block.
 */
#pragma once

#include "base/build_id.h"
#include "record/proc.h"
#include "record/sample.h"

struct sample_layout {
	uint64_t period; /* the nanoseconds of user time that a usual sample stands for */
	bool branches, call_chains;
};

struct sink {
	void (*begin)(struct sink *sink, struct sample_layout layout);
	void (*add_thread)(struct sink *sink, pid_t parent, pid_t pid, pid_t tid);
	void (*name_thread)(struct sink *sink, pid_t pid, pid_t tid, const char *name,
			    bool is_exec);
	void (*add_mapping)(struct sink *sink, pid_t pid, const struct proc_mapping *mapping,
			    const struct build_id *id, uint64_t fingerprint);
	/* Those of one stop, which resemble each other. */
	void (*add_samples)(struct sink *sink, pid_t pid, pid_t tid,
			    const struct recorded_sample *samples, size_t count);
	/*
	 * Passes on what has come, or reports a failure. Others may be called meanwhile. So far,
	 * `missed` samples were due and not taken.
	 */
	struct error *(*flush)(struct sink *sink, uint64_t missed);
	/* A recording that failed is not finished. */
	struct error *(*finish)(struct sink *sink, uint64_t missed);
	/* For the recorder's copy of the sink, and again for the caller's. */
	void (*deinit)(struct sink *sink);
	/* When it wants a flush even without new samples, by clock_nanoseconds; or UINT64_MAX. */
	uint64_t flush_by;
};
