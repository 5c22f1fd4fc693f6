/*
 * An IR profile calls a local function "file:name" up to LLVM 17, and "file;name" since. A
 * front-end profile has always used the colon. Renaming also covers call targets and traces.
 */
#pragma once

#include "profile/llvm_instr/profile.h"

/* From the MD5 of one name to that of another, which the profile has too. */
struct instr_renaming {
	uint64_t key, new_md5;
};

typedef MAP(struct instr_renaming) instr_renamings;

MUST_CHECK struct error *instr_rename(struct instr_profile *profile,
				      const instr_renamings *renamings, struct merging *merging);
/* Where a function has both spellings, adds the older to the newer. */
MUST_CHECK struct error *instr_unite_local_names(struct instr_profile *profile,
						 struct merging *merging);
/* Gives every local function `separator`. The profile is finished. */
MUST_CHECK struct error *instr_spell_local_names(struct instr_profile *profile, char separator);
