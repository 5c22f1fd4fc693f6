/* A sample profile that has MD5 hashes in place of names. */
#pragma once

#include "profile/llvm_sample/profile.h"
#include "rebase/revision.h"

/* Gives it the names back that the revision's binary has. The others stay numbers. */
MUST_CHECK struct error *restore_names(struct sample_profile *profile, const struct revision *old);
