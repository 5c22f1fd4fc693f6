/* The annotations by which clang's -profile-correlate=debug-info describes its counters. */
#pragma once

#include "base/string_pool.h"
#include "binary/elf.h"

struct annotated_counters {
	const char *function;
	uint64_t hash, address, count;
};

typedef VEC(struct annotated_counters) annotated_counters_vec;

/* The address of those that the linker discarded is 0, or another that is not theirs. */
MUST_CHECK struct error *list_annotated_counters(const struct elf *elf, struct string_pool *names,
						 annotated_counters_vec *list);
