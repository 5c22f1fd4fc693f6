/* The summary that an indexed profile stores, and that llvm-profdata shows. */
#pragma once

#include "profile/llvm_instr/profile.h"
#include "profile/summary.h"

struct instr_summary {
	struct summary counters;
	uint64_t functions, max_first, max_internal;
};

/* Of the context-sensitive records, or of the others. */
MUST_CHECK struct error *instr_summarise(const struct instr_profile *profile,
					 bool context_sensitive, struct instr_summary *summary);
