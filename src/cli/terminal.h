/* Messages on standard error. Control characters from files never reach the terminal. */
#pragma once

#include "base/error.h"

enum exit_status { EXIT_DONE = 0, EXIT_CHECK_FAILED = 1, EXIT_NOT_DONE = 2 };

PRINTF_LIKE(1) void print_note(const char *format, ...);
void print_finding(const struct error *finding);
void print_warnings(const struct warnings *warnings);
/* The same as part of a report, on standard output. */
void print_findings(const struct warnings *findings);
const char *severity_name(enum severity severity);
const char *verdict_name(enum severity worst);
/* Prints and destroys `error`, if there is one, and gives the exit status. */
int finish(struct error *error);
/* `finish` first shows its error to `rescue`, which may replace the process. */
void before_failing(void (*rescue)(const struct error *error));

/* A bar that shows on a terminal only, and only once the work has lasted a moment. */
struct progress_bar {
	double started, drawn;
};

/* Takes a zeroed struct progress_bar. */
void progress_bar_update(void *bar, const char *label, uint64_t done, uint64_t total);
/* For work of unknown length. */
void progress_bar_show_seconds(struct progress_bar *bar, double seconds);
void progress_bar_clear(struct progress_bar *bar);
