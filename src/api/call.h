/* What every public function does on the way in and on the way out. */
#pragma once

#include "base/file_guard.h"

#include <pgokit/pgokit.h>

/* Copies the caller's options, of whatever release, over `ours`, which is zeroed. */
MUST_CHECK struct error *read_options(void *ours, size_t our_size, const void *given);
MUST_CHECK struct error *check_flags(uint64_t flags, uint64_t known);

RETURNS_ERROR struct error *missing_argument(const char *name);
/* Each refuses an argument that is NULL or empty. */
MUST_CHECK struct error *require_text(const char *text, const char *name);
MUST_CHECK struct error *require_texts(const char *const *texts, size_t count, const char *name);

/* Moves `warnings` into `findings`, which may be NULL, and gives `error` its public type. */
struct pgokit_error *finish_call(struct error *error, struct warnings *warnings,
				 struct pgokit_findings *findings);
