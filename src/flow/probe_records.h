/* Finding the records of .pseudo_probe that belong to the sampled code, and their names. */
#pragma once

#include "flow/probe_index.h"

/* One name of sampled code. Folded functions and constructors have several. */
struct code_alias {
	uint64_t address, hash;
};

typedef VEC(struct code_alias) code_alias_vec;

/*
 * Names each of `index->code`, and reads `index->probes`, whose nodes then all have a descriptor.
 * `aliases` come in order of address.
 */
MUST_CHECK struct error *find_probe_records(struct probe_index *index, const struct elf *probe_file,
					    const struct symbols *symbols,
					    struct string_pool *names, code_alias_vec *aliases);

static inline const char *root_name(const struct probe_index *index,
				    const struct probe_record *record)
{
	return descriptor_of(index, &index->probes.nodes.items[record->first_node])->name;
}

/* Whether `function`, which may be NULL, is `original` with or without a suffix. */
static inline bool is_made_from(const char *function, const char *original)
{
	return function && starts_with(function, original) &&
	       strchr(".", function[strlen(original)]);
}
