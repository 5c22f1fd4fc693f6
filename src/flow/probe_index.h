/* The sampled functions of a binary with pseudo probes, and their probes by address. */
#pragma once

#include "binary/probes.h"
#include "flow/function.h"
#include "flow/place.h"

/* One symbol's code: a function, or a part of a split one. */
struct probed_code {
	uint64_t start, end;
	const char *function; /* the symbol's name, which the parts share but for a suffix */
	bool is_entry;
	const struct probe_record *record; /* the largest that is placed here, or NULL */
	bool ran;			   /* a range lies in it */
	VEC(struct placed_probe) probes;   /* in order of address */
};

struct probe_index {
	struct probes probes;
	VEC(struct probed_code) code; /* in order of address */
	size_t misfits;		      /* functions whose probes do not lie on their instructions */
	size_t nameless; /* probes that were left out, since no descriptor is known for them */
};

/*
 * Reads the probes of the code that holds `addresses`, which are in order. The image's symbols are
 * loaded. Traces whose range is impossible lose it.
 */
MUST_CHECK struct error *probe_index_build(struct probe_index *index, const struct image *image,
					   const number_vec *addresses, struct string_pool *names,
					   trace_vec *traces, struct range_usage *usage);
void probe_index_deinit(struct probe_index *index);

/* These give NULL where there is none. */
struct probed_code *probed_code_at(const struct probe_index *index, uint64_t address);
const struct probe *call_probe_at(const struct probe_index *index, uint64_t address);

struct probe_span {
	const struct placed_probe *first, *end;
};

/* The probes on the range of `trace`. */
struct probe_span probes_in_range(const struct probe_index *index, const struct trace *trace);

static inline const struct probe_descriptor *descriptor_of(const struct probe_index *index,
							   const struct probe_node *node)
{
	return map_find(&index->probes.descriptors, &node->guid);
}
