/* A sample profile with its contexts added up, to be looked up by function and line or probe. */
#pragma once

#include "fit/coverage/line_maxima.h"
#include "profile/llvm_sample/profile.h"

struct sampled_function {
	uint64_t key; /* the hash of its name */
	const char *name;
	uint64_t entries, checksum;
	struct source_line declaration; /* the first that was met in the binary */
};

struct sampled_site {
	struct sampled_site_key {
		uint64_t function, number; /* a line from the function's first, or a probe */
	} key;
	uint64_t count, callee_entries;
	bool is_found;
};

struct sampled_namesake {
	uint64_t function;
	const char *file;
};

/* Set `covering`, and zero the rest. */
struct sampled {
	struct covering *covering;
	MAP(struct sampled_function) functions;
	MAP(struct sampled_site) sites;
	MAP(struct { struct sampled_namesake key; }) namesakes;
	line_maxima lines;     /* a function's hash tells its copy */
	number_vec hashes;     /* of the located function's scopes */
	const char *ambiguous; /* a sampled name that several functions have, or NULL */
};

/* Adds a function of `profile`, and its callees. */
MUST_CHECK struct error *sampled_add(struct sampled *sampled, const struct sample_profile *profile,
				     const struct function_samples *samples);
/* As covering_locate. Also sets `hashes`, and covers the function and those inlined into it. */
MUST_CHECK struct error *sampled_locate(struct sampled *sampled, struct debug_function *function);
/* Gives the site's count, and marks it as found. */
uint64_t sampled_count(struct sampled *sampled, uint64_t function, uint64_t number);
/* Covers `lines`, if enough of the sites were found. */
MUST_CHECK struct error *sampled_finish(struct sampled *sampled);
void sampled_deinit(struct sampled *sampled);
