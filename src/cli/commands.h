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

/* For a struct source_options at offset `at`. */
#define SOURCE_OPTIONS(at) \
	{0, "source", "DIR", "include the lines of functions, from files below DIR, with their counts", \
	 OPTION_TEXT, .offset = (at) + offsetof(struct source_options, folder)}, \
	COVERAGE_SOURCE_OPTIONS((at) + offsetof(struct source_options, coverage))

/* For a struct coverage_sources at offset `at`. */
#define COVERAGE_SOURCE_OPTIONS(at) \
	{0, "classpath", "PATHS", ".iprof: the program's folders, jars and FOLDER/*, with colons between", \
	 OPTION_TEXT, .offset = (at) + offsetof(struct coverage_sources, classpath)}, \
	{0, "gcno-dir", "DIR", ".gcda: where the .gcno files are (default: beside them)", \
	 OPTION_TEXT, .offset = (at) + offsetof(struct coverage_sources, notes_folder)}

/* Those of `convert` that `doctor` takes too, for a struct convert_options at offset `at`. */
#define TRIAL_OPTIONS(at) \
	{0, "original", "FILE", "if BOLT rewrote the binary: the file that it was given", \
	 OPTION_TEXT, .offset = (at) + offsetof(struct convert_options, original)}, \
	{'j', "jobs", "N", "threads to use (default: one for each processor)", \
	 OPTION_NUMBER, (at) + offsetof(struct convert_options, workers), 1, UINT32_MAX}, \
	{0, "pid", "PID", "count only this process, or these: 7,9", \
	 OPTION_NUMBERS, (at) + offsetof(struct convert_options, pids), 1, INT32_MAX}, \
	{0, "event", "EVENT", "use this event (default: the one that best tells how often code ran)", \
	 OPTION_TEXT, .offset = (at) + offsetof(struct convert_options, event)}, \
	{0, "ignore-build-id", NULL, "match the binary by name though it seems to be another build", \
	 OPTION_FLAG, .offset = (at) + offsetof(struct convert_options, ignore_build_id)}, \
	{0, "ip-samples", NULL, "count where the samples fell, for a recording without branches", \
	 OPTION_FLAG, .offset = (at) + offsetof(struct convert_options, ip_samples)}, \
	{0, "ignore-probes", NULL, "llvm: count by lines though the binary has pseudo probes", \
	 OPTION_FLAG, .offset = (at) + offsetof(struct convert_options, ignore_probes)}, \
	{0, "ignore-call-chains", NULL, "llvm: make a flat profile though there are call chains", \
	 OPTION_FLAG, .offset = (at) + offsetof(struct convert_options, contexts.ignore_chains)}, \
	DEBUG_PATH_OPTIONS((at) + offsetof(struct convert_options, debug))
// clang-format on

extern const struct command optimize_command, compare_command, record_command, convert_command,
	doctor_command, show_command, merge_command, overlap_command, rebase_command,
	coverage_command, report_command, memprof_command;

/* In the order of --help. Ends with NULL. */
extern const struct command *const commands[];

/* Refuses the options that were given and do nothing for this format of `convert`. */
MUST_CHECK struct error *check_options_suit_format(const struct call *call, const char *format);
