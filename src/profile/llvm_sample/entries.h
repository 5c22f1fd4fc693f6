/*
 * Finding and adding a function's entries, which may come in any order and any number of times.
 * Its lists stay in order while that is cheap. Where an insertion would move much, the function
 * gets an index, and new entries go to the ends. So close the indexes before any other use.
 */
#pragma once

#include "profile/llvm_sample/profile.h"

/* Entries mostly come in order: try so many from the last one found, before a search. */
enum { NEARBY_ENTRIES = 8 };

/* These add an entry without counts if need be, which lasts until the next. NULL without memory. */
MUST_CHECK struct body_sample *samples_search_line(struct function_samples *samples,
						   uint64_t location);
MUST_CHECK struct call_target *samples_target(struct function_samples *samples,
					      struct body_sample *line, const char *name);
MUST_CHECK struct vtable_count *samples_vtable(struct function_samples *samples, uint64_t location,
					       const char *name);
/* A placeholder becomes that version. */
MUST_CHECK struct function_samples *samples_version(struct function_samples *samples,
						    uint64_t checksum);

/* `*next` starts as 0, and is where the next line is expected. */
MUST_CHECK static ALWAYS_INLINE struct body_sample *samples_line(struct function_samples *samples,
								 uint64_t location, size_t *next)
{
	struct body_sample *lines = samples->body.items;
	for (size_t at = *next, end = MIN(at + NEARBY_ENTRIES, samples->body.count); at < end;
	     at++) {
		if (lines[at].location == location) {
			*next = at + 1;
			return &lines[at];
		}
	}
	struct body_sample *line = samples_search_line(samples, location);
	if (line)
		*next = (size_t)(line - samples->body.items) + 1;
	return line;
}

/* In a function that has no index. Gives the target's place, or where it would go. */
bool line_search_target(const struct body_sample *line, const char *name, size_t *at);
bool samples_search_callee(const struct function_samples *samples, uint64_t location,
			   const char *name, size_t *at);

/* Looks near `*at` first, and sets it to the callee's index, or to where it would go. */
static ALWAYS_INLINE bool samples_seek_callee(const struct function_samples *samples,
					      uint64_t location, const char *name, size_t *at)
{
	const struct callee *callees = samples->callees.items;
	for (size_t i = *at, end = MIN(i + NEARBY_ENTRIES, samples->callees.count); i < end; i++) {
		if (callees[i].location == location && callees[i].samples->name == name) {
			*at = i;
			return true;
		}
	}
	return samples_search_callee(samples, location, name, at);
}

/* `at` is from a search that failed. Takes over `callee` in any case. False without memory. */
MUST_CHECK bool samples_insert_callee(struct function_samples *samples, size_t at,
				      uint64_t location, struct function_samples *callee);

/* Finds a context, or adds it as a placeholder. `caller` is NULL for its first frame. */
MUST_CHECK struct function_samples *profile_context(struct sample_profile *profile,
						    struct function_samples *caller,
						    uint64_t location, const char *name);

/* The order of each list, for vec_sort. */
int compare_sample_lines(const void *left, const void *right);
int compare_target_names(const void *left, const void *right);
int compare_sample_callees(const void *left, const void *right);
int compare_sample_vtables(const void *left, const void *right);

/* Puts the function's own lists back in order, if it has an index. */
void samples_close_index(struct function_samples *samples);
/* The same for every function, callee and version. */
void profile_close_indexes(struct sample_profile *profile);
void samples_index_destroy(struct samples_index *index);
