/* What build logs say that the compiler matched. Repeats across compilations count once. */
#pragma once

#include "profile/memprof/profile.h"

/* For a line that does not say how many frames matched. */
#define ALL_INLINED_FRAMES UINT16_MAX

struct logged_context {
	uint16_t frames; /* the most that matched, from the leaf; 0 if it is in no log */
	bool has_type, is_cold;
};

/* A list of stack ids that starts some logged call site. */
struct logged_slice {
	uint64_t key; /* see slice_key */
	bool is_whole, is_in_profile;
};

struct line_counts {
	uint64_t context, with_frame_count, call_site, function, hint, garbled;
};

/* Set `profile`, and zero the rest. */
struct match_logs {
	struct memprof *profile;	     /* it is given the names that the logs have */
	VEC(struct logged_context) contexts; /* for each of its own */
	VEC(bool) is_compiled;		     /* for each of its functions */
	MAP(struct logged_slice) slices;
	MAP(struct { uint64_t key; }) unknown_contexts;

	size_t files;
	bool is_cut_short; /* any of them */
	struct line_counts lines;
};

/* A clang that gives frame counts also logs call sites, even if it had none to log. */
static inline bool logs_have_call_sites(const struct match_logs *logs)
{
	return logs->lines.call_site + logs->lines.with_frame_count > 0;
}

/* `path` is a file, a folder of them, or "-". */
MUST_CHECK struct error *logs_read(struct match_logs *logs, const char *path,
				   struct warnings *warnings);
void logs_deinit(struct match_logs *logs);
