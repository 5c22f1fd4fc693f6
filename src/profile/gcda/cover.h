/* Functions, lines and branches, counted as gcov counts them, or for clang as llvm-cov does. */
#pragma once

#include "profile/gcda/races.h"

/* Whether the counters are those of `function`, which may be NULL. */
bool gcda_fits_notes(const struct gcda_function *counted, const struct gcno_function *function);
/* Sets `*is_solved` if the notes fit the function, and its graph is sound. */
MUST_CHECK struct error *gcda_try_to_solve(struct flow *flow, const struct gcda_function *function,
					   const struct gcno_notes *notes, bool *is_solved);
/* Adds to `*stale` the functions that the notes do not fit, and leaves those out. */
MUST_CHECK struct error *gcda_cover_object(const struct gcda_object *object,
					   const struct gcno_notes *notes,
					   struct coverage *coverage, size_t *stale,
					   struct gcda_races *races);

/* pairing.c */
MUST_CHECK struct error *gcda_cover(const void *model, const struct coverage_sources *sources,
				    struct coverage *coverage, struct warnings *warnings);
