/* What the profiled binary tells of a heap profile's misses, and no profile holds. */
#pragma once

#include "analysis/memprof/audit.h"

#define NO_UNIT UINT64_MAX

struct function_origin {
	uint64_t key;  /* its GUID */
	uint64_t unit; /* of DWARF: the compilation that it came from */
	/* Global and not weak: no other unit has it, and no inlining can remove it. */
	bool is_strong;
};

/* Starts zeroed. */
struct code_facts {
	MAP(struct function_origin) functions; /* those that have code of their own */
	MAP(struct allocating_call {
		uint64_t key; /* of a miss */
		enum allocator allocator;
	}) calls;
};

/* Leaves out whatever the binary does not tell. */
MUST_CHECK struct error *code_facts_read(struct code_facts *facts,
					 const struct profiled_binary *binary,
					 const struct memprof *profile, const struct audit *audit);
void code_facts_deinit(struct code_facts *facts);

/* What a call of the function with this symbol is, if an allocation has it as its leaf. */
enum allocator allocator_named(const char *name);
