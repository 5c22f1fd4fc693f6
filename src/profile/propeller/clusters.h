/* Propeller's cluster file: for each function, the blocks that clang is to keep together. */
#pragma once

#include "profile/kind.h"

#define NO_SUCCESSOR UINT64_MAX

/* A copy of a block has its number above the block's id. */
enum { CLONE_SHIFT = 32 };

struct clustered_block {
	uint64_t id;
	bool starts_cluster;
};

/* Of an edge, or of the block itself, which comes first. */
struct block_count {
	uint64_t id, successor, count;
};

struct block_hash {
	uint64_t id, hash;
};

struct clustered_function {
	text_vec names;
	const char *module; /* or NULL */
	VEC(struct clustered_block) blocks;
	VEC(struct block_count) counts;
	VEC(struct block_hash) hashes;
};

/* Lines that only steer the compiler, such as paths to clone, are not kept. */
struct cluster_profile {
	bool version; /* 0 or 1 */
	bool needs_clang_22;
	VEC(struct clustered_function) functions;
	struct string_pool texts;
};

void clustered_function_deinit(struct clustered_function *function);
/* As "4", or "4.1" for a copy. */
void put_block_id(struct writer *out, uint64_t id);

bool clusters_recognise(const uint8_t *head, size_t size);
MUST_CHECK struct error *clusters_read(struct stream *in, void *model, struct warnings *warnings);
MUST_CHECK struct error *clusters_write(void *model, const struct write_options *options,
					struct writer *out, struct warnings *warnings);
