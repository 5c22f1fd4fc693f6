#include "convert/llvm/contexts/sizes.h"

#include "flow/locations.h"

/* NULL without memory, or if `callee` is. */
static struct trie_node *step_outwards(struct contexts *contexts, struct trie_node *callee,
				       uint64_t location, const char *caller)
{
	const struct trie_function *function = callee ? context_function(contexts, caller) : NULL;
	return function ? trie_child(&contexts->trie, callee, location, function) : NULL;
}

static struct error *add_size(struct trie_node *node, uint32_t size)
{
	TRY_ALLOC(node);
	node->size += size;
	node->has_size = true;
	return NULL;
}

static struct error *measure_scope(struct contexts *contexts, struct trie_node *sizes,
				   const struct scope *scopes, const struct scope *scope,
				   uint32_t size)
{
	const struct sample_profile *profile = contexts->generator->profile;
	struct trie_node *node = step_outwards(contexts, sizes, 0, scope->function->name);
	for (; scope != scopes; scope = &scopes[scope->parent]) {
		const struct source_function *caller = scopes[scope->parent].function;
		uint64_t location =
			profile->is_probe_based
				? sample_location(discriminator_probe(scope->call_discriminator), 0)
				: line_location(caller, scope->call_line, scope->call_discriminator,
						profile->is_flow_sensitive);
		node = step_outwards(contexts, node, location, caller->name);
	}
	return add_size(node, size);
}

/* A function that was optimised away entirely still has its probes, and costs nothing. */
static struct error *measure_probe_nodes(struct contexts *contexts, struct trie_node *sizes,
					 const struct probe_record *record)
{
	const struct probe_index *index = &contexts->generator->probes;
	const struct probe_node *nodes = index->probes.nodes.items;
	for (uint32_t i = 0; i < record->node_count; i++) {
		const struct probe_node *first = &nodes[record->first_node + i];
		if (first->probe_count == 0)
			continue;
		struct trie_node *node =
			step_outwards(contexts, sizes, 0, descriptor_of(index, first)->name);
		for (const struct probe_node *at = first; at->parent != NO_PROBE_NODE;
		     at = &nodes[at->parent])
			node = step_outwards(contexts, node, sample_location(at->call_index, 0),
					     descriptor_of(index, &nodes[at->parent])->name);
		TRY(add_size(node, 0));
	}
	return NULL;
}

struct error *measure_sizes(struct contexts *contexts, struct trie_node *sizes)
{
	SCOPED(vec_deinit) VEC(uint32_t) bytes = {0};
	vec_each(function, &contexts->located) {
		const struct scope *scopes = function->debug->scopes.items;
		TRY_ALLOC(vec_reset(&bytes, function->debug->scopes.count));
		for (size_t i = 0; i < function->locations.count; i++)
			bytes.items[function->locations.items[i].scope] +=
				function->code.instructions.items[i].size;
		for (size_t i = 0; i < bytes.count; i++)
			if (bytes.items[i])
				TRY(measure_scope(contexts, sizes, scopes, &scopes[i],
						  bytes.items[i]));
	}
	vec_each(code, &contexts->generator->probes.code)
		if (code->record)
			TRY(measure_probe_nodes(contexts, sizes, code->record));
	return NULL;
}

uint32_t size_in_context(const struct trie *trie, struct trie_node *sizes,
			 const struct trie_node *context)
{
	struct trie_node *node = sizes, *best = NULL;
	for (uint64_t location = 0; context->function; context = context->parent) {
		struct trie_node *next = trie_find_child(trie, node, location, context->function);
		if (!next)
			break;
		node = next;
		best = node->has_size ? node : best;
		location = context->location;
	}
	if (best || node == sizes)
		return best ? best->size : 0;
	while (!node->has_size && node->children.count > 0)
		node = trie_children(node)->items[0].node;
	return node->size;
}
