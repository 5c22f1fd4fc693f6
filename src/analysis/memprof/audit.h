/* Everything in a heap profile, less what the compiler matched. */
#pragma once

#include "analysis/memprof/logs.h"
#include "analysis/profiled_binary.h"

enum site_state { SITE_EXACT, SITE_IN_PIECES, SITE_PARTIAL, SITE_UNMATCHED, SITE_STATES };

enum cause {
	CAUSE_IN_CALLEE,
	CAUSE_NOT_NEW,
	CAUSE_INDIRECT,
	CAUSE_MERGED,
	CAUSE_LINE_OFFSET,
	CAUSE_NO_DEBUG_INFO,
	CAUSE_COLUMNS,
	CAUSE_NOT_COMPILED,
	CAUSE_DRIFT,
	CAUSE_UNKNOWN,
	CAUSES,
};

struct weight_of_contexts {
	uint64_t contexts, bytes, cold_bytes;
};

/* An allocation or call site that did not match whole, with the contexts through it. */
struct miss {
	uint64_t key;
	struct stack stack; /* of the one call */
	bool is_allocation, is_partial;
	enum allocator allocator;
	uint32_t blamed; /* the index in `stack` of the frame that is likeliest at fault */
	enum cause cause;
	struct weight_of_contexts weight;
};

struct audit_options {
	struct coldness coldness;
	uint64_t depth; /* frames from the leaf that a context needs matched; 0 for all */
	struct profiled_binary binary;
};

/* Starts zeroed. */
struct audit {
	struct weight_of_contexts all, allocation_matched, context_matched;
	size_t call_sites[SITE_STATES];
	VEC(struct miss) misses; /* the costliest first */
	size_t unknown_call_sites;
};

/* The profile is that of `logs`. */
MUST_CHECK struct error *audit_matches(struct audit *audit, struct match_logs *logs,
				       const struct audit_options *options,
				       struct warnings *warnings);
void audit_deinit(struct audit *audit);

static inline size_t matched_call_sites(const struct audit *audit)
{
	return audit->call_sites[SITE_EXACT] + audit->call_sites[SITE_IN_PIECES];
}

/* The percentage that --min is about: of the cold bytes or, if none is cold, of all. */
double audit_score(const struct audit *audit, bool has_call_sites);
