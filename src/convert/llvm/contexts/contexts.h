/* The steps that make a context-sensitive profile. */
#pragma once

#include "convert/llvm/contexts/trie.h"
#include "convert/llvm/generator.h"
#include "profile/llvm_names.h"

/* Contexts come back to a function many times, so its instructions are kept. */
struct located_function {
	const struct debug_function *debug;
	struct code code;
	source_location_vec locations; /* for each instruction */
};

struct contexts {
	struct generator *generator;
	const struct context_options *options;
	VEC(struct located_function) located; /* for each of the generator's debug functions */
	struct trie trie;
	struct trie_node *root;
	struct sample_summary summary; /* of the counts, without their contexts */
};

/* The range or the branch of a trace, which may have different callers. */
struct context_item {
	uint64_t context;
	const struct trace *trace;
	bool is_branch;
};

typedef VEC(struct context_item) context_item_vec;

/* Lists them in order of context, then of address. Returns are left out. */
MUST_CHECK struct error *list_context_items(const struct conversion *conversion,
					    context_item_vec *items);
/* The addresses of the calls that make up `context`, outermost first. */
MUST_CHECK struct error *list_calls_of(const struct conversion *conversion, uint64_t context,
				       number_vec *calls);
/* The node for `function` under `callers`, which are shortened as the options say; or NULL. */
MUST_CHECK struct trie_node *context_node(struct contexts *contexts, frame_vec *callers,
					  const struct trie_function *function, bool was_inlined);

MUST_CHECK struct error *count_lines_in_contexts(struct contexts *contexts);
MUST_CHECK struct error *count_probes_in_contexts(struct contexts *contexts);

/* As CSPreInliner: keeps the contexts likely to be inlined, and merges the rest into bases. */
MUST_CHECK struct error *preinline(struct contexts *contexts);
MUST_CHECK struct error *fold_cold_contexts(struct contexts *contexts);

/* The function that a name from DWARF stands for. NULL without memory. */
MUST_CHECK static inline const struct trie_function *context_function(struct contexts *contexts,
								      const char *name)
{
	name = llvm_canonical_name(&contexts->generator->profile->names, name);
	return name ? trie_function(&contexts->trie, name) : NULL;
}
