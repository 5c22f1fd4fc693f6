/* BOLT's YAML profile: counts by basic block, with the hashes that let it outlive a rebuild. */
#pragma once

#include "profile/kind.h"

/* llvm-bolt adds counts up unchecked, and takes the largest number to mean "no profile". */
#define BOLT_MAX_COUNT ((uint64_t)INT64_MAX)

struct bolt_block {
	uint32_t id, instructions;
	uint64_t hash;
	uint64_t entries, events;
	const char *probes; /* as YAML, since nothing in them adds up; or NULL */
};

/* A hash's low bits are its block's offset, or this for a block that BOLT itself added. */
enum { BOLT_NO_OFFSET = 0xffff };

static inline uint64_t bolt_block_offset(const struct bolt_block *block)
{
	return block->hash & BOLT_NO_OFFSET;
}

struct bolt_successor {
	uint32_t block, target;
	uint64_t count, mispredicted;
};

struct bolt_call {
	uint32_t block, offset;
	const char *callee; /* NULL if the file does not list a function with `callee_id` */
	uint32_t callee_id, entry_point;
	uint64_t count, mispredicted;
	uint32_t probe, probe_node;
	bool is_indirect;
};

struct bolt_probed_function {
	struct bolt_probed_key {
		uint64_t guid, hash;
	} key;
	size_t index; /* in the file that is being written */
};

struct bolt_inline_node {
	struct bolt_probed_key function;
	uint32_t parent_delta, call_probe;
};

/* One version of a function. Blocks, successors and calls are sorted by block. */
struct bolt_function {
	struct bolt_function_key {
		const char *name;
		uint64_t hash, block_count;
	} key;
	uint32_t id;
	bool is_dropped; /* in favour of a heavier version */
	uint64_t entries, external_entries;
	VEC(struct bolt_block) blocks;
	VEC(struct bolt_successor) successors;
	VEC(struct bolt_call) calls;
	VEC(struct bolt_inline_node) inline_tree;
};

/* Whether the hashes tell where the blocks lie in a function of `size` bytes. */
static inline bool bolt_has_offsets(const struct bolt_function *function, uint64_t size)
{
	vec_each(block, &function->blocks)
		if (block->hash == 0)
			return false;
	return size <= BOLT_NO_OFFSET;
}

/* Ids are places in one binary's list of functions. */
struct bolt_function_id {
	uint64_t key;
	const char *name;
};

enum { BOLT_BRANCHES = 1, BOLT_SAMPLES = 2, BOLT_MEMORY_EVENTS = 4, BOLT_FLAG_COUNT = 3 };
extern const char *const bolt_flag_names[BOLT_FLAG_COUNT];

struct bolt_header {
	const char *binary, *build_id, *origin, *events; /* never NULL */
	uint32_t flags;
	bool is_depth_first, uses_xxh3;
};

struct bolt_yaml {
	struct bolt_header header;
	bool mixes_builds, ids_disagree;
	struct string_pool texts;
	MAP(struct bolt_function) functions;
	MAP(struct bolt_function_id) ids;
	MAP(struct bolt_probed_function) probed;
};

void bolt_function_deinit(struct bolt_function *function);
/* Sorts the blocks, successors and calls, and adds up those that repeat. */
void bolt_function_tidy(struct bolt_function *function, struct merging *merging);
/* For so many more of each. Those that repeat are added up whenever a list is full. */
MUST_CHECK struct error *bolt_function_make_room(struct bolt_function *function, size_t blocks,
						 size_t successors, size_t calls,
						 struct merging *merging);
/* Adds the blocks, successors and calls of `more`. They are then not tidy. */
MUST_CHECK struct error *bolt_function_append(struct bolt_function *sum,
					      const struct bolt_function *more,
					      struct merging *merging);
/* Takes what it needs from `function`, whose texts must be the profile's. A sum is not tidy. */
MUST_CHECK struct error *bolt_yaml_add(struct bolt_yaml *profile, struct bolt_function *function,
				       struct merging *merging);
/* Gives each call the name that its id has, if any. */
void bolt_yaml_name_callees(struct bolt_yaml *profile, struct bolt_function *function);

bool bolt_yaml_recognise(const uint8_t *head, size_t size);
MUST_CHECK struct error *bolt_yaml_read(struct stream *in, void *model, struct warnings *warnings);
MUST_CHECK struct error *bolt_yaml_write(void *model, const struct write_options *options,
					 struct writer *out, struct warnings *warnings);
MUST_CHECK struct error *bolt_yaml_scale(void *model, struct merging *merging,
					 struct weight weight);
MUST_CHECK struct error *bolt_yaml_merge(void *into, void *from, struct merging *merging);
MUST_CHECK struct error *bolt_yaml_finish(void *model, struct merging *merging);
