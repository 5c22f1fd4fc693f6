/* The records that a binary built with LLVM's instrumentation holds: one for each function. */
#pragma once

#include "base/map.h"
#include "binary/elf.h"

struct instrumented_record {
	struct instrumented_key {
		uint64_t name, hash; /* of its name, and of its shape */
	} key;
};

/* A zeroed one is ready for use. */
struct instrumented {
	MAP(struct instrumented_record) records;
	bool is_context_sensitive;
};

/* Leaves it empty if the binary has none, or has them in an unknown layout. */
MUST_CHECK struct error *read_instrumented(struct instrumented *binary, const struct elf *elf);

static inline void instrumented_deinit(struct instrumented *binary)
{
	map_deinit(&binary->records);
}
