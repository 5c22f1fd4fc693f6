/* The kinds of project that `optimize` builds without being told how. */
#pragma once

#include "optimize/files.h"

struct build_system {
	const char *name;
	const char *marks[4]; /* a project has one of these files */
	const char *command;  /* for the shell; it builds for release, from clean */
	/* Optional: prints a line NAME=VALUE for each compiler. `command` takes such words. */
	const char *ask_compilers;
};

MUST_CHECK struct error *find_build_system(struct texts *texts, const char *root,
					   const struct build_system **found);
