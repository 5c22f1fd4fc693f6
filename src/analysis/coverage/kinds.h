/* The kinds of profile that get their files and lines from a binary. */
#pragma once

#include "analysis/program.h"
#include "profile/profile.h"

/* Adds what `profile` says of `program`. */
typedef struct error *binary_coverer(const struct profile *profile, struct program *program,
				     struct coverage *coverage, struct warnings *warnings);

MUST_CHECK binary_coverer cover_samples, cover_counters, cover_fdata, cover_bolt_yaml, cover_stacks;
