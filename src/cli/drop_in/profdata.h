/* llvm-profdata's reports on instrumentation profiles, as LLVM 22 prints them. */
#pragma once

#include "cli/options.h"
#include "profile/llvm_instr/profile.h"

extern const struct command profdata_show_command, profdata_overlap_command;

/* With `as_stored`, see instr_read_as_stored. Any other kind of file is unsupported. */
MUST_CHECK struct error *open_counters(const char *path, bool as_stored,
				       struct instr_profile *profile, struct warnings *warnings);
/* Saves what `put` writes as `output`, unless it fails. Gives the exit status. */
int run_profdata_report(const struct call *call, const char *output,
			struct error *(*put)(const struct call *call, struct writer *out,
					     struct warnings *warnings));
