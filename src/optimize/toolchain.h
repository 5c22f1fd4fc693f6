/* The tools that wrapper.sh stands in for, and which of them a build used. */
#pragma once

#include "base/string_pool.h"
#include "optimize/files.h"
#include "timing/child.h"

/* As wrapper.sh knows them. The first are the compilers. */
enum family {
	FAMILY_GCC,
	FAMILY_CLANG,
	FAMILY_RUSTC,
	FAMILY_GO,
	COMPILERS,
	FAMILY_C = COMPILERS, /* a C compiler that has yet to be asked, or is none of ours */
	FAMILY_STRIP,
	FAMILY_CACHE,
};

struct tool {
	const char *name; /* first, to sort by */
	const char *real; /* the name again, or the path by which the user chose it */
	enum family family;
	bool is_chosen; /* by a variable such as CC */
	bool has_run, has_compiled;
};

/* A zeroed one is empty. */
struct toolchain {
	VEC(struct tool) tools;
	text_vec variables; /* NAME=VALUE: those of the user's that shape a build */

	/* From here on, set by learn_toolchain. */
	unsigned releases[COMPILERS]; /* 0 for one that compiled nothing; Go 1.21 is 21 */
	const struct tool *compilers[COMPILERS];
	unsigned llvm;	   /* the oldest among clang's and rustc's */
	uint64_t versions; /* a hash of what the compilers say of themselves */
	bool optimises;
	struct string_pool outputs; /* the names of the objects and crates that were compiled */
};

const char *family_name(enum family family);
/* Finds the tools on PATH, and those that the environment chooses. */
MUST_CHECK struct error *find_tools(struct toolchain *toolchain, struct texts *texts);
/*
 * For a compiler's command such as "/usr/bin/gcc -m64": stands in for that program, and gives the
 * command by its bare name. Gives any other back as it is.
 */
const char *choose_tool(struct toolchain *toolchain, struct texts *texts, const char *command);
/* The first word of `text` that is the absolute path of a compiler, or NULL. */
const char *find_compiler_path(struct texts *texts, const char *text);

/* Reads wrapper.sh's list of calls, and asks each compiler in it, in `folder`, what it is. */
MUST_CHECK struct error *learn_toolchain(struct toolchain *toolchain, struct texts *texts,
					 struct runner *runner, const char *calls,
					 const char *folder);
/* Undoes that. */
void forget_toolchain(struct toolchain *toolchain);
void toolchain_deinit(struct toolchain *toolchain);

/* What a shell command prints, whatever its status. */
MUST_CHECK struct error *ask_shell(struct texts *texts, struct runner *runner, const char *folder,
				   const char *command, const char **answer);
/* The number that follows `label` in `text`, or 0. */
unsigned number_after(const char *text, const char *label);
