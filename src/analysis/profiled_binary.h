/* The binary that a user gives beside a profile. */
#pragma once

#include "base/writer.h"
#include "binary/debug_file.h"
#include "profile/memprof/profile.h"
#include "profile/profile.h"

struct profiled_binary {
	const char *path; /* or NULL */
	struct debug_paths debug;
};

/* Refuses the options for finding a binary's debug information, if there is no binary. */
MUST_CHECK static inline struct error *check_debug_paths(const struct profiled_binary *binary)
{
	const struct debug_paths *debug = &binary->debug;
	const char *option = debug->file ? "--debug-file" : debug->folder ? "--debug-dir" : "--dwp";
	if (binary->path || !(debug->file || debug->folder || debug->package))
		return NULL;
	return error_fix(error_new(FINDING_USAGE, "%s is for a binary, and none is given", option),
			 "name the binary with -b, or leave it out");
}

/* For the commands that read a binary only to name the frames of a heap profile. */
MUST_CHECK static inline struct error *check_binary_applies(const struct profiled_binary *binary,
							    const struct profile_kind *kind)
{
	if (binary->path && kind != &memprof_kind)
		return option_of_other_kinds("-b (--binary)", "MemProf profiles", kind);
	return check_debug_paths(binary);
}

/* Refuses an output that would replace the binary, or a debug file that was named. */
MUST_CHECK static inline struct error *check_is_not_binary(const char *output,
							   const struct profiled_binary *binary)
{
	TRY(writer_check_is_not_input(output, binary->path));
	TRY(writer_check_is_not_input(output, binary->debug.file));
	return writer_check_is_not_input(output, binary->debug.package);
}
