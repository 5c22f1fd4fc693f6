/* Another tool's command line, as a table of the native words that its options stand for. */
#pragma once

#include "base/string_pool.h"
#include "base/text.h"
#include "cli/options.h"

/* In place of a native word: what was asked for is not implemented. */
#define REFUSED "(refused)"
/* The start of a native word that is an operand, and not an option. */
#define OPERAND ""

struct choice {
	const char *value;
	const char *native; /* NULL if no word is needed */
	const char *note;   /* to print, if the result is not quite what was asked for */
};

/* An option replaces the words of its earlier uses, and those of the same native option. */
struct tool_option {
	const char *names; /* without dashes, and separated by spaces */
	/* A boolean has no `value_name`. Either of its words may be NULL or REFUSED. */
	const char *on, *off;

	const char *value_name;
	const struct choice *choices; /* optional; ends with a zeroed entry */
	/* What goes before any other value, or REFUSED. With NULL it is accepted and unused. */
	const char *prefix;
	bool repeats, splits_at_commas;
	bool is_required;
	bool overrules; /* no other option replaces its word, and `settle` drops those that would */
};

#define CHOICES(...) .choices = ((const struct choice[]){__VA_ARGS__, {0}})

/* For a --format of LLVM sample profiles. */
#define SAMPLE_FORMATS                                                                      \
	{"text", .native = "--format=llvm-text"}, {"extbinary", .native = "--format=llvm"}, \
		{"binary", "--format=llvm",                                                 \
		 "--format=binary gives extbinary, which LLVM reads in its place"}

struct native_word {
	const struct tool_option *source; /* or NULL */
	const char *text, *note;
	bool is_operand;
};

/* A zeroed one is empty. */
struct translation {
	VEC(struct native_word) words;
	struct string_pool texts;
	bool wants_help, wants_version;
};

enum tool_operands { NO_OPERANDS, ONE_BINARY, INPUT_FILES };

struct tool {
	const char *name, *usage;
	const char *subcommand;			     /* if it has any; each is a tool of its own */
	const struct tool *const *other_subcommands; /* optional; up to a NULL */
	const struct command *command;
	const struct tool_option *options;	  /* ends with a zeroed entry */
	const struct tool_option *shared_options; /* optional */
	enum tool_operands operands;
	/* It also takes --noNAME, and - for _ in a name. */
	bool uses_gflags; /* and no response files */
	/* Optional, each up to a NULL: the tool's own leading words, and pgokit's. */
	const char *const *defaults, *const *implied;
	/* Optional, for options that depend on each other. */
	struct error *(*settle)(struct translation *translation);
};

extern const struct tool perf2bolt_tool, merge_fdata_tool, llvm_profgen_tool, llvm_profdata_tool,
	profile_merger_tool, create_llvm_prof_tool, create_gcov_tool,
	generate_propeller_profiles_tool;

/* `words` ends with NULL. */
MUST_CHECK struct error *translate(const struct tool *tool, const char *const *words,
				   struct translation *translation);
void translation_deinit(struct translation *translation);
bool translation_has(const struct translation *translation, const char *native);
MUST_CHECK struct error *translation_add_operand(struct translation *translation, const char *text,
						 size_t length);
/* Removes the native option that `native` names, whatever its value, unless it overrules. */
void translation_drop(struct translation *translation, const char *native);
