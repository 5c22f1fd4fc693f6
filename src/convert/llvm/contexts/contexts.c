#include "convert/llvm/contexts/contexts.h"

#include "convert/llvm/contexts/recursion.h"

struct error *list_context_items(const struct conversion *conversion, context_item_vec *items)
{
	vec_each(trace, &conversion->counts.traces) {
		if (trace_has_range(trace))
			TRY_ALLOC(vec_push(items,
					   (struct context_item){trace->context, trace, false}));
		if (!trace->to || !trace_has_branch(trace) || trace->kind == INSTRUCTION_RETURN)
			continue;

		const struct call_context *context =
			&conversion->counts.contexts.items[trace->context];
		uint64_t of_branch =
			context->call == trace->from ? context->parent : trace->context;
		TRY_ALLOC(
			vec_push(items, (struct context_item){trace->from ? of_branch : NO_CALLERS,
							      trace, true}));
	}
	TRY_ALLOC(vec_sort_by(items, context));
	return NULL;
}

struct error *list_calls_of(const struct conversion *conversion, uint64_t context,
			    number_vec *calls)
{
	const struct call_context *all = conversion->counts.contexts.items;
	size_t depth = 0;
	for (uint64_t at = context; at != NO_CALLERS && depth < MAX_CONTEXT_DEPTH;
	     at = all[at].parent)
		depth++;
	TRY_ALLOC(vec_reset(calls, depth));
	for (uint64_t at = context; depth > 0; at = all[at].parent)
		calls->items[--depth] = all[at].call;
	return NULL;
}

struct trie_node *context_node(struct contexts *contexts, frame_vec *callers,
			       const struct trie_function *function, bool was_inlined)
{
	keep_nearest_calls(callers, MAX_CONTEXT_DEPTH);
	compress_recursion(callers, contexts->options->max_cycle);
	keep_nearest_calls(callers, contexts->options->max_depth);
	struct trie_node *node = trie_path(&contexts->trie, contexts->root, callers, function);
	if (!node || !trie_samples(node))
		return NULL;
	if (was_inlined)
		node->samples->attributes |= CONTEXT_WAS_INLINED;
	return node;
}

static struct error *summarise_without_contexts(struct contexts *contexts)
{
	SCOPED(sample_profile_deinit) struct sample_profile flat = {0};
	vec_each(node, &contexts->trie.nodes)
		if ((*node)->samples)
			TRY(profile_merge(&flat, (*node)->samples));
	return profile_summarise(&flat, &contexts->summary);
}

static struct function_samples *take_samples(struct trie_node *node)
{
	struct function_samples *samples = node->samples;
	node->samples = NULL;
	return samples;
}

/* The counts of an inlined call move from the caller's line to the callee. */
static struct error *nest(struct function_samples *caller, uint64_t location,
			  struct function_samples *callee)
{
	uint64_t calls = samples_remove_call(caller, location, callee->name);
	add_to(&caller->total, callee->total);
	caller->total -= MIN(calls, caller->total);
	return samples_adopt_callee(caller, location, callee);
}

/* A context whose caller has no samples becomes part of its function's base profile. */
static struct error *nest_children(struct sample_profile *profile, struct trie_node *node)
{
	const trie_child_vec *children = trie_children(node);
	vec_each(child, children) {
		TRY(nest_children(profile, child->node));
		struct function_samples *samples = take_samples(child->node);
		if (samples && node->samples)
			TRY(nest(node->samples, child->node->location, samples));
		else if (samples)
			TRY(profile_adopt(profile, samples, LINES_ADD));
	}
	return NULL;
}

static struct error *keep_children_apart(struct sample_profile *profile, struct trie_node *node)
{
	const trie_child_vec *children = trie_children(node);
	vec_each(child, children) {
		TRY(keep_children_apart(profile, child->node));
		if (!child->node->samples)
			continue;
		if (!node->function) {
			TRY(profile_adopt(profile, take_samples(child->node), LINES_ADD));
			continue;
		}
		bool is_placeholder = !node->samples || node->samples->is_placeholder;
		TRY_ALLOC(trie_samples(node));
		node->samples->is_placeholder = is_placeholder;
		TRY(samples_adopt_callee(node->samples, child->node->location,
					 take_samples(child->node)));
	}
	return NULL;
}

static struct error *keep_function(void *self, struct flow_function *function)
{
	struct located_function *kept = &((struct contexts *)self)->located.items[function->index];
	*kept = (struct located_function){function->debug, .code.elf = function->code.elf};
	TRY_ALLOC(
		vec_append(&kept->code.instructions, function->code.instructions.items,
			   function->code.instructions.count) &&
		vec_append(&kept->locations, function->locations.items, function->locations.count));
	return NULL;
}

static void contexts_deinit(struct contexts *contexts)
{
	vec_each(function, &contexts->located) {
		code_deinit(&function->code);
		vec_deinit(&function->locations);
	}
	vec_deinit(&contexts->located);
	trie_deinit(&contexts->trie);
}

struct error *generate_with_contexts(struct generator *generator)
{
	const struct conversion *conversion = generator->conversion;
	const struct context_options *options = &conversion->options->contexts;
	struct sample_profile *profile = generator->profile;
	SCOPED(contexts_deinit)
	struct contexts contexts = {.generator = generator, .options = options};
	contexts.root = trie_new_root(&contexts.trie);
	TRY_ALLOC(contexts.root);
	TRY_ALLOC(vec_reset(&contexts.located, generator->debug.functions.count));
	TRY(walk_debug_functions(
		conversion->image, &generator->debug.functions,
		(struct visitor){&contexts, keep_function,
				 .usage = profile->is_probe_based ? NULL : &generator->usage}));

	TRY(profile->is_probe_based ? count_probes_in_contexts(&contexts)
				    : count_lines_in_contexts(&contexts));
	TRY(summarise_without_contexts(&contexts));
	end_phase(conversion, "build contexts");
	if (!options->no_preinliner)
		TRY(preinline(&contexts));
	TRY(fold_cold_contexts(&contexts));

	profile->is_preinlined = !options->no_preinliner;
	profile->has_full_contexts = options->full;
	return (options->full ? keep_children_apart : nest_children)(profile, contexts.root);
}
