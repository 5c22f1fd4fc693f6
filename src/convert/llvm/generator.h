/* What the ways of making an LLVM profile share: by lines or by probes, flat or with contexts. */
#pragma once

#include "convert/llvm/entries.h"
#include "convert/range_usage.h"
#include "flow/walk.h"
#include "profile/llvm_sample/profile.h"

/* The compilation unit that has a function's body. */
struct home {
	const char *key;
	uint64_t unit;
	bool is_shared; /* other units may have it too */
};

struct generator {
	struct conversion *conversion;
	struct sample_profile *profile;
	struct range_usage usage;
	struct compilers compilers;

	/* Of the sampled functions. With probes, DWARF serves only to measure inlined code. */
	struct debug_info debug;
	function_entries entries;
	struct probe_index probes;
	/* For the pre-inliner. */
	bool lacks_lto;
	MAP(struct home) homes;
};

/* The profile's name for the function that is entered at `address`, or NULL. */
static inline const char *callee_name(const struct generator *generator, uint64_t address)
{
	const struct function_entry *entry = map_find(&generator->entries, &address);
	return entry ? entry->name : NULL;
}

MUST_CHECK struct error *generate_from_lines(struct generator *generator);
MUST_CHECK struct error *generate_from_probes(struct generator *generator);
MUST_CHECK struct error *generate_with_contexts(struct generator *generator);
MUST_CHECK struct error *list_unsymbolized(struct conversion *conversion, struct writer *out);

/* Sets the conversion's density and summary, and warns if there are no discriminators. */
MUST_CHECK struct error *measure_quality(struct generator *generator);
