/* What a binary built with -profile-correlate keeps out of its raw profiles. */
#pragma once

#include "profile/llvm_instr/profile.h"

struct described_function {
	const char *name;
	uint64_t name_md5, hash, counters_address, counter_count;
};

struct instr_section {
	uint64_t address, size;
};

/* A zeroed one is empty. */
struct instr_correlation {
	const char *path;
	struct build_id build_id;
	struct instr_section counters, bitmaps;
	/* For -profile-correlate=binary: two sections, laid out as in a raw profile. */
	byte_vec records, names;
	/* For -profile-correlate=debug-info. */
	VEC(struct described_function) functions;
	struct string_pool function_names;
};

static inline void instr_correlation_deinit(struct instr_correlation *correlation)
{
	vec_deinit(&correlation->records);
	vec_deinit(&correlation->names);
	vec_deinit(&correlation->functions);
	string_pool_deinit(&correlation->function_names);
}

/* Reads any instrumentation profile. Only one with counters alone uses `correlation`. */
MUST_CHECK struct error *instr_read_correlated(struct stream *in,
					       const struct instr_correlation *correlation,
					       struct instr_profile *profile,
					       struct warnings *warnings);
