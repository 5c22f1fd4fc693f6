/* Adding up any number of profiles of one kind. */
#pragma once

#include "analysis/memprof/symbolize.h"
#include "analysis/merge_inputs.h"

struct merge_options {
	const char *output;
	const char *format; /* NULL for that of the inputs */
	struct write_options write;
	/* For raw MemProf profiles, which are symbolized once, as a sum. */
	struct profiled_binary binary;
	/* Optional: the binary or debug file that describes raw profiles with counters alone. */
	const char *correlate;
	uint64_t trace_length; /* of temporal traces; 0 for no limit */
	uint64_t workers;      /* 0 for one for each processor */
	/* Scale each input to the largest one's total, before its weight is applied. */
	bool normalize;
	/* In seconds, to weigh periods of counts by their age; or 0. */
	uint64_t half_life;
	/* Skip the inputs that cannot be read. */
	bool keep_going;
	/* Leave out the functions that never ran. */
	bool sparse;
	/* Write an order of functions, from the temporal traces, in place of the sum. */
	bool order;
	/* Refuse inputs that llvm-profdata does not take with the option of that name. */
	bool only_instr, only_sample;
	/* Write a sum without functions. That of empty files is of LLVM's instrumentation. */
	bool allow_empty;

	/* Optional. Called on the caller's thread. */
	void (*progress)(void *observer, const char *label, uint64_t done, uint64_t total);
	void *observer;
};

struct skipped_input {
	const char *path;
	struct error *cause;
};

/* A zeroed one is ready for use. It borrows the inputs' paths. */
struct merge_report {
	size_t merged, functions;
	VEC(struct skipped_input) skipped;
	struct merging merging; /* its conflicts are in order of name */
	struct warnings warnings;
};

MUST_CHECK struct error *merge(const struct merge_inputs *inputs,
			       const struct merge_options *options, struct merge_report *report);
void merge_report_deinit(struct merge_report *report);
