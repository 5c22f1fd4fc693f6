/*
 * The mappings in the text of `perf script`. Samples need not name their process, and forks are not
 * shown, so all of the targets' mappings also go into one address space that anyone may share.
 */
#pragma once

#include "recording/reading.h"
#include "recording/script_columns.h"
#include "recording/script_lines.h"

/* Set `reading`, and zero the rest. */
struct script_spaces {
	struct reading *reading;
	MAP(struct { uint32_t key; }) processes; /* those that have mappings of their own */
	bool has_mappings, has_other_processes;
	bool are_assumed; /* the text has no mappings, and the target lies where it was linked */
	bool has_doubtful_samples; /* which --pid may or may not want */
	uint64_t lowest_code; /* the address of any user code, wanted or not; 0 before the first */
	bool has_process_alone; /* as the only column before an address */
};

/* `record` is the place of "PERF_RECORD_MMAP" in `line`. */
MUST_CHECK struct error *script_read_mapping(struct script_spaces *spaces,
					     const struct script_lines *lines, const char *line,
					     const char *record);
bool script_knows_process(const struct script_spaces *spaces, uint64_t pid);
/* Whether --pid lets the sample count. */
bool script_wants_sample(struct script_spaces *spaces, const struct script_columns *columns);
/* Sets the sample's address spaces. */
MUST_CHECK struct error *script_place_sample(struct script_spaces *spaces,
					     const struct script_columns *columns,
					     size_t line_number, struct perf_sample *sample);
/* For a sample that is still being read. Empty if nothing wanted is mapped. */
MUST_CHECK struct error *script_find_space(struct script_spaces *spaces,
					   const struct script_columns *columns,
					   struct address_space *space);
MUST_CHECK struct error *script_warn_of_processes(const struct script_spaces *spaces);
void script_spaces_deinit(struct script_spaces *spaces);
