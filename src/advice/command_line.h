/* The command that made a recording, with some options changed, as text for a shell. */
#pragma once

#include "base/writer.h"
#include "recording/recording_info.h"

enum record_option {
	RECORD_EVENT = 1 << 0,
	RECORD_RATE = 1 << 1,	  /* -c or -F */
	RECORD_BRANCHES = 1 << 2, /* -b or -j */
	RECORD_CALL_GRAPH = 1 << 3,
	RECORD_METHOD = 1 << 4, /* of `pgokit record` */
	RECORD_ALL_CPUS = 1 << 5,
	RECORD_MAPPINGS = 1 << 6, /* how those of running processes are listed */
};

/* A zeroed one changes nothing. */
struct command_edit {
	unsigned dropped; /* enum record_option */
	char added[128];  /* each word after a space */
	/* If either is set, it replaces the rate. */
	uint64_t period, frequency;
	/* Only where there is no command to start from. */
	const char *event;
	bool is_software;
};

/* An interrupt costs thousands of cycles, so below this period perf mostly measures itself. */
enum { TINY_PERIOD = 10000 };

/* The next prime number, which as a period keeps step with no loop. */
uint64_t prime_from(double least);

/* `words` need no quoting. */
void edit_replace(struct command_edit *edit, unsigned dropped, const char *words);
/* Samples `factor` times as often as `event` did, at a rate that is a prime number. */
void edit_rate(struct command_edit *edit, const struct perf_event *event, double factor);

bool is_record_command(const text_vec *command);
bool is_pgokit(const text_vec *command);
bool is_simpleperf(const text_vec *command);
bool command_has_option(const text_vec *command, enum record_option option);
/* The name of the program that the command starts, or NULL. */
const char *command_workload(const text_vec *command);

void put_command(struct writer *out, const text_vec *command);
/* A command that records nothing stands for `perf record -- COMMAND`. */
void put_edited_command(struct writer *out, const text_vec *command,
			const struct command_edit *edit);
/* The same workload or process under pgokit's own recorder. */
void put_software_command(struct writer *out, const text_vec *command);
