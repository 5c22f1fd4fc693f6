/* What ran, by source file and line. Counts given twice for the same thing add up. */
#pragma once

#include "base/error.h"
#include "base/string_pool.h"

/* What the user gave to find lines with. Each may be NULL. */
struct coverage_sources {
	const char *classpath;	  /* folders and jars, with colons between */
	const char *notes_folder; /* of .gcno files, where they are not beside the .gcda files */
};

struct covered_function {
	struct covered_function_key {
		const char *file, *name;
	} key;
	uint32_t line;
	uint64_t count;
};

struct covered_line {
	struct covered_line_key {
		const char *file;
		uint64_t line;
	} key;
	uint64_t count;
};

struct covered_branch {
	struct covered_branch_key {
		const char *file;
		uint64_t line;
		uint32_t block,
			arm; /* any numbers that tell a line's decisions, and their arms, apart */
	} key;
	uint64_t count;
};

/* Where the functions that start on a line end. LCOV has no use for it. */
struct covered_extent {
	struct covered_line_key key;
	uint64_t last_line;
};

/* A zeroed one is empty. */
struct coverage {
	struct string_pool names;
	MAP(struct covered_function) functions;
	MAP(struct covered_line) lines;
	MAP(struct covered_branch) branches;
	MAP(struct covered_extent) extents;
};

/* `line` is 0 if it is not known. `name` is the linker's or, for Java, has the signature. */
MUST_CHECK struct error *cover_function(struct coverage *coverage, const char *file, uint32_t line,
					const char *name, uint64_t count);
MUST_CHECK struct error *cover_line(struct coverage *coverage, const char *file, uint32_t line,
				    uint64_t count);
MUST_CHECK struct error *cover_branch(struct coverage *coverage, const char *file, uint32_t line,
				      uint32_t block, uint32_t arm, uint64_t count);
/* Notes that the function which starts on `first_line` reaches at least to `last_line`. */
MUST_CHECK struct error *cover_extent(struct coverage *coverage, const char *file,
				      uint64_t first_line, uint64_t last_line);
void coverage_deinit(struct coverage *coverage);

/* For coverage that lacks what did not run. `cause` says why it does. */
MUST_CHECK struct error *warn_of_hits_only(struct warnings *warnings, const char *cause,
					   const char *remedy);
