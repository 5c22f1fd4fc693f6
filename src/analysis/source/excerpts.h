/* The lines of a function with their counts, which are those of `coverage`. */
#pragma once

#include "analysis/profiled_binary.h"

/* A report is passed around, and is no way to copy a source tree. */
enum { MAX_EXCERPT_LINES = 10000, MAX_EXCERPT_LINE_LENGTH = 400 };
#define MAX_EXCERPTS_SIZE (4 * MIB)

struct source_options {
	const char *folder; /* NULL if no source text is wanted */
	struct coverage_sources coverage;
};

struct excerpt_line {
	const char *text; /* without tabs */
	bool has_count;
	uint64_t count;
};

/* The functions that start on one line, such as the instances of a template, share one. */
struct excerpt {
	struct covered_line_key key; /* the path within the folder, and the first line */
	VEC(struct excerpt_line) lines;
	uint64_t lines_left_out; /* at its end */
	size_t last_label;	 /* that uses it, plus one */
};

/* A zeroed one is empty. */
struct excerpts {
	const char *meaning; /* of a line's count, for people; NULL until they are made */
	MAP(struct excerpt) list;
	/* In order of label. Namesakes in several files give a label several excerpts. */
	VEC(struct excerpt_use {
		uint64_t label;
		uint64_t excerpt;
	}) uses;
	text_vec labels;
	struct string_pool texts;
};

struct excerpt_request {
	const struct source_options *options;
	const struct profile *profile;
	const char *path; /* of the profile */
	const struct profiled_binary *binary;
};

/* Refuses a folder that is none, and the options for finding lines without a folder. */
MUST_CHECK struct error *check_source_options(const struct source_options *options);
/*
 * Finds the lines of `excerpts->labels`, which the caller has filled from the most wanted down.
 * Only functions in which a line ran get any.
 */
MUST_CHECK struct error *excerpts_make(struct excerpts *excerpts, struct excerpt_request request,
				       struct warnings *warnings);
void excerpts_deinit(struct excerpts *excerpts);
