/* How much of the ranges' weight a converter could use, and what to say of the rest. */
#pragma once

#include "binary/code.h"
#include "convert/conversion.h"

/* A percentage. Start-up code and hand-written assembly seldom have debug information. */
#define UNPLACED_WORTH_A_WARNING 10.0

struct range_usage {
	uint64_t used, impossible;
	size_t undecodable_functions;
};

/* Finds the instructions at the ends of the trace's range, and counts it as used or impossible. */
static inline bool use_range(struct range_usage *usage, const struct code *code,
			     const struct trace *trace, size_t *first, size_t *last)
{
	bool is_possible = code_find_range(code, trace->to, trace->end, first, last);
	*(is_possible ? &usage->used : &usage->impossible) += trace->count;
	return is_possible;
}

static inline void range_usage_add(struct range_usage *sum, const struct range_usage *more)
{
	sum->used += more->used;
	sum->impossible += more->impossible;
	sum->undecodable_functions += more->undecodable_functions;
}

/* The percentage of the ranges that were neither used nor impossible: in no function. */
double range_usage_unplaced(const struct conversion *conversion, const struct range_usage *usage);
MUST_CHECK struct error *warn_of_unusable_ranges(struct conversion *conversion,
						 const struct range_usage *usage);

/* Why code may have been left out. */
struct gaps {
	bool has_faults; /* worth a warning however little is lost */
	/* `share` is a percentage of the code that ran. */
	struct error *(*explain)(const struct conversion *conversion, const void *evidence,
				 double share);
	const void *evidence;
};

/* Warns of the ranges that were not used, and fails if none was. */
MUST_CHECK struct error *check_range_usage(struct conversion *conversion,
					   const struct range_usage *usage, struct gaps gaps);
