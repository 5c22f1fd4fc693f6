/* Follows a trace of a rewritten function through the original's code. For original.c. */
#pragma once

#include "binary/bat.h"
#include "flow/graph.h"

/* Set the first four fields, and zero the rest. */
struct retracer {
	struct flow_function *original;
	const struct bat_function *table;
	struct bat *bat;   /* that it is from */
	trace_vec *traces; /* gets the original's */

	struct trace open; /* its `to` is 0 if there is none, and its `end` until code has run */
	/* Instructions: the last that ran, and the next within its block. Or NO_INSTRUCTION. */
	size_t last, next;
};

/* Marks the original's blocks. Adds up the table's entries, and those that do not fit its code. */
void retracer_start(struct retracer *retracer, struct share *misfits);
/* `branch` is `trace` with the original's source, for the case that it comes from elsewhere. */
MUST_CHECK struct error *retrace(struct retracer *retracer, const struct trace *trace,
				 struct trace branch);
/* The original instruction that is nearest to a plain sample, within its block; or 0. */
uint64_t retrace_point(const struct retracer *retracer, uint64_t address);
