#pragma once

#include "analysis/memprof/symbolize.h"
#include "cli/options.h"

#define PGOKIT_SUMMARY "record, convert and compare profiles for profile-guided optimisation"

/* For a command whose settings have a struct debug_paths at offset `at`. */
// clang-format off
#define DEBUG_PATH_OPTIONS(at) \
	{0, "debug-file", "FILE", "the binary's separate debug file", \
	 OPTION_TEXT, .offset = (at) + offsetof(struct debug_paths, file)}, \
	{0, "debug-dir", "DIR", "where to search for one (default: " DEFAULT_DEBUG_FOLDER ")", \
	 OPTION_TEXT, .offset = (at) + offsetof(struct debug_paths, folder)}, \
	{0, "dwp", "FILE", "the package of its .dwo files (default: BINARY.dwp)", \
	 OPTION_TEXT, .offset = (at) + offsetof(struct debug_paths, package)}

/* For a command whose settings have a struct profiled_binary at offset `at`. */
#define PROFILED_BINARY_OPTIONS(at) \
	{'b', "binary", "FILE", "MemProf: the profiled program, for addresses and names", \
	 OPTION_TEXT, .offset = (at) + offsetof(struct profiled_binary, path)}, \
	DEBUG_PATH_OPTIONS((at) + offsetof(struct profiled_binary, debug))
// clang-format on

extern const struct command record_command, convert_command, doctor_command, show_command,
	merge_command, overlap_command, coverage_command, report_command, memprof_command;

/* In the order of --help. Ends with NULL. */
extern const struct command *const commands[];

/* Refuses the options that were given and do nothing for this format of `convert`. */
MUST_CHECK struct error *check_options_suit_format(const struct call *call, const char *format);
