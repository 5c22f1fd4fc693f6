/*
 * The summaries of GCC 8: one for each program that an object was linked into, with a histogram of
 * all that program's arc counters. GCC takes its threshold for hot code from them.
 */
#pragma once

#include "base/writer.h"
#include "profile/gcda/format.h"

/* Counters of one count, in one bucket. */
struct gcda_rank {
	uint64_t counters, count;
	uint64_t least; /* count of the bucket */
};

typedef VEC(struct gcda_rank) gcda_rank_vec;

struct gcda_program {
	uint32_t checksum, counters;
	uint64_t runs, run_max, sum_max;
	gcda_rank_vec ranks; /* from the hottest */
};

typedef VEC(struct gcda_program) gcda_program_vec; /* in order of checksum */

MUST_CHECK struct error *gcda_read_program(gcda_program_vec *programs, struct cursor *record);
void gcda_scale_programs(gcda_program_vec *programs, struct merging *merging, struct weight weight);
MUST_CHECK struct error *gcda_add_programs(gcda_program_vec *into, const gcda_program_vec *from,
					   struct merging *merging);
void gcda_put_program(struct writer *out, const struct gcda_program *program);
void gcda_programs_deinit(gcda_program_vec *programs);
