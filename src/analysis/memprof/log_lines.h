/* The lines of one piece of a build log. */
#pragma once

#include "analysis/memprof/logs.h"

struct context_line {
	uint64_t id;
	struct logged_context said;
};

struct slice_line {
	uint64_t key;
	bool is_whole;
};

struct function_line {
	const struct heap_function *function;
	const char *name; /* within the text, up to the line's end */
};

/* Set `profile`, which is only read, and zero the rest. */
struct log_lines {
	const struct memprof *profile;
	VEC(struct context_line) contexts;
	VEC(struct slice_line) slices;	     /* each start of each call site */
	VEC(struct function_line) functions; /* of the profile */
	struct line_counts counts;
};

/* Replaces the lines. `text` has whole ones, and a zero follows it. It loses its colour codes. */
MUST_CHECK struct error *log_lines_parse(struct log_lines *lines, char *text, size_t size);
void log_lines_deinit(struct log_lines *lines);
