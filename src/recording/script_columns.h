/*
 * The columns of one line of `perf script`. Whatever the order of -F, perf prints those that were
 * asked for in an order and at widths of its own, which is all that tells them apart:
 *
 *     server   7/9     [003]  51.200013:     500009 cycles:u:      55d0c0f4 main (/bin/server)
 * 0x... command  process CPU    time           period event          address  symbol and file
 * branches
 */
#pragma once

#include "recording/format.h"

enum { MAX_ADDRESS_COLUMNS = 4, MAX_EVENT_NAME = 255 };

struct script_columns {
	const char *branches; /* where they start in the line, or NULL */
	/* The sample's own is among these: those of data and a weight look the same. */
	uint64_t addresses[MAX_ADDRESS_COLUMNS];
	size_t address_count;
	uint64_t period;  /* or 0 */
	uint32_t process; /* or 0. Unless `is_pid`, it may be a thread */
	bool is_pid, has_time;
	bool is_lone_number; /* nothing else comes before the branches, or the end */
	uint64_t lone_number;
	char event[MAX_EVENT_NAME + 1];
};

void script_read_columns(const char *line, struct script_columns *columns);
/* Whether the word at `at` is meant as a branch. */
bool script_has_branch(const char *at);
MUST_CHECK bool script_scan_branch(const char **at, struct perf_branch *branch);
