/* Command-line options, as tables that drive parsing, --help, the man pages and completion. */
#pragma once

#include "base/error.h"

enum option_type {
	OPTION_FLAG,	/* sets a bool */
	OPTION_TEXT,	/* sets a const char * */
	OPTION_NUMBER,	/* sets a uint64_t, from `minimum` to `maximum` */
	OPTION_NUMBERS, /* adds a list of those, with commas, to a number_vec */
	OPTION_PERCENT, /* sets a double */
	OPTION_CHANGE,	/* sets a double: a percentage that may be negative, or above 100 */
	OPTION_DECIMAL, /* sets a double, from 0 up */
	OPTION_WORDS,	/* adds to a word_vec, each time that it is given */
	OPTION_JSON,	/* a flag that sets the call's `json` */
};

typedef VEC(const char *) word_vec;

struct option {
	char letter; /* or 0 */
	const char *name;
	/* NULL for a flag. Shells complete FILE, DIR, FORMAT and others: see manual/main.c. */
	const char *value_name;
	const char *help;
	enum option_type type;
	size_t offset; /* of the field in the command's settings */
	uint64_t minimum, maximum;
};

/* One use of a command. */
struct call {
	const struct command *command;
	char *const *words;   /* as they were given; ends with NULL */
	VEC(char *) operands; /* the words that are not options; a NULL follows the last */
	void *settings;
	uint64_t given;	   /* a bit for each option that was, by its place in the table */
	struct json *json; /* the report, which is open; NULL without --json */
};

struct command {
	const char *name, *summary, *usage, *examples;
	const struct option *options; /* ends with a zeroed entry */
	void *settings; /* the defaults, which the options overwrite: a process runs one command */
	/* Optional: each value of its FORMAT option in turn, and NULL past the last. */
	const char *(*format_name)(size_t index);
	const char *actions; /* optional: what the first operand can be, with spaces between */
	/* The first operand starts another program's command line, which is left alone. */
	bool stops_at_operand;
	/* Refuses what the table cannot, and completes the settings. */
	struct error *(*check)(const struct call *call);
	/* Gives the exit status. */
	int (*run)(const struct call *call);
};

/* Parses `words`, which ends with NULL, and prints the help or runs. Gives the exit status. */
int run_command(const struct command *command, char *const *words);

/* An error in the command line, with the command's usage as the remedy. */
RETURNS_ERROR PRINTF_LIKE(2) struct error *usage_error(const struct call *call, const char *format,
						       ...);
bool was_given(const struct call *call, const char *name);
/* Refuses, as not being for `subject`, any option but those in `names`, between spaces. */
MUST_CHECK struct error *check_takes_only(const struct call *call, const char *names,
					  const char *subject);
/* For the value of a required -o. */
MUST_CHECK struct error *check_output(const struct call *call, const char *output);
