/* Counting probes in their calling contexts. */
#include "convert/llvm/contexts/contexts.h"
#include "convert/llvm/contexts/recursion.h"
#include "convert/llvm/contexts/tail_calls.h"

/* The context of one probe node under the callers in hand. */
struct known_node {
	uint32_t key;
	struct trie_node *node;
};

struct counter {
	struct contexts *contexts;
	const struct probe_index *index;
	struct tail_calls tail_calls;
	VEC(const struct trie_function *) functions; /* for each probe node */

	/* Of the context in hand. */
	number_vec calls, calls_with_tails;
	const struct probed_code *leaf; /* for which `callers` were found */
	frame_vec callers, frames;
	MAP(struct known_node) nodes;
};

static void counter_deinit(struct counter *counter)
{
	tail_calls_deinit(&counter->tail_calls);
	vec_deinit(&counter->functions);
	vec_deinit(&counter->calls);
	vec_deinit(&counter->calls_with_tails);
	vec_deinit(&counter->callers);
	vec_deinit(&counter->frames);
	map_deinit(&counter->nodes);
}

/* Appends the inlined calls that lead to node `number`. One without a probe cuts the context. */
static struct error *add_inlined_calls(const struct counter *counter, uint32_t number,
				       frame_vec *frames)
{
	const struct probe_node *node = &counter->index->probes.nodes.items[number];
	if (node->parent == NO_PROBE_NODE)
		return NULL;
	if (node->call_index == 0) {
		frames->count = 0;
		return NULL;
	}
	TRY(add_inlined_calls(counter, node->parent, frames));
	TRY_ALLOC(vec_push(frames, (struct context_frame){counter->functions.items[node->parent],
							  sample_location(node->call_index, 0)}));
	return NULL;
}

static struct error *find_callers(struct counter *counter, const struct probed_code *leaf)
{
	counter->leaf = leaf;
	counter->callers.count = 0;
	TRY(tail_calls_restore(&counter->tail_calls, &counter->calls, leaf,
			       &counter->calls_with_tails));
	vec_each(call, &counter->calls_with_tails) {
		const struct probe *probe = call_probe_at(counter->index, *call);
		/* The compiler could not follow a context through a call that has no probe. */
		if (!probe) {
			counter->callers.count = 0;
			continue;
		}
		TRY(add_inlined_calls(counter, probe->node, &counter->callers));
		TRY_ALLOC(vec_push(&counter->callers,
				   (struct context_frame){counter->functions.items[probe->node],
							  sample_location(probe->index, 0)}));
	}
	return NULL;
}

static struct error *find_node(struct counter *counter, const struct probe *probe, uint64_t address,
			       struct known_node **out)
{
	struct known_node *known = map_insert(&counter->nodes, &probe->node);
	TRY_ALLOC(known);
	*out = known;
	if (known->node)
		return NULL;

	const struct probed_code *leaf = probed_code_at(counter->index, address);
	if (leaf != counter->leaf)
		TRY(find_callers(counter, leaf));
	counter->frames.count = 0;
	TRY_ALLOC(vec_append(&counter->frames, counter->callers.items, counter->callers.count));
	TRY(add_inlined_calls(counter, probe->node, &counter->frames));
	bool was_inlined = counter->index->probes.nodes.items[probe->node].parent != NO_PROBE_NODE;
	known->node = context_node(counter->contexts, &counter->frames,
				   counter->functions.items[probe->node], was_inlined);
	TRY_ALLOC(known->node);
	return NULL;
}

/* Probes that never ran get a zero: LLVM infers the count of one that is missing. */
static struct error *add_zeros(const struct probes *probes, const struct probe_node *node,
			       struct function_samples *samples)
{
	const struct probe *probe = probes->list.items + node->first_probe;
	for (uint32_t left = node->probe_count; left > 0; left--, probe++)
		TRY_ALLOC(
			samples_body(samples, sample_location(probe->index, probe->discriminator)));
	return NULL;
}

static struct error *count_block(struct counter *counter, const struct placed_probe *placed,
				 uint64_t count)
{
	const struct probes *probes = &counter->index->probes;
	const struct probe *probe = placed->probe;
	const struct probe_node *owner = &probes->nodes.items[probe->node];
	struct known_node *known;
	TRY(find_node(counter, probe, placed->address, &known));
	struct trie_node *node = known->node;
	if (node->zeros_of != owner)
		TRY(add_zeros(probes, owner, node->samples));
	node->zeros_of = owner;

	TRY(samples_add_count(node->samples, sample_location(probe->index, probe->discriminator),
			      count));
	if (probe->index != ENTRY_PROBE)
		return NULL;
	add_to(&node->samples->head, count);
	if (owner->parent == NO_PROBE_NODE || is_base_context(node))
		return NULL;

	/* An inlined call takes no branch, so its entry stands for it. */
	return trie_add_calls(node, count);
}

static struct error *count_call(struct counter *counter, const struct trace *trace)
{
	const struct probe *probe = call_probe_at(counter->index, trace->from);
	if (!probe || !probed_code_at(counter->index, trace->to))
		return NULL;
	struct known_node *known;
	TRY(find_node(counter, probe, trace->from, &known));
	struct function_samples *samples = known->node->samples;
	TRY(samples_add_count(samples, sample_location(probe->index, 0), trace->count));

	const char *callee = callee_name(counter->contexts->generator, trace->to);
	return callee ? samples_add_call(samples,
					 sample_location(probe->index, probe->discriminator),
					 callee, trace->count)
		      : NULL;
}

static struct error *start_context(struct counter *counter, uint64_t context)
{
	const struct contexts *contexts = counter->contexts;
	TRY(list_calls_of(contexts->generator->conversion, context, &counter->calls));
	compress_recursion(&counter->calls, contexts->options->max_cycle);
	keep_nearest_calls(&counter->calls, contexts->options->max_depth);
	counter->leaf = NULL;
	map_clear(&counter->nodes);
	return NULL;
}

static struct error *name_nodes(struct counter *counter)
{
	vec_each(node, &counter->index->probes.nodes) {
		const struct probe_descriptor *descriptor = descriptor_of(counter->index, node);
		struct trie_function *function =
			trie_function(&counter->contexts->trie, descriptor->name);
		TRY_ALLOC(function && vec_push(&counter->functions, function));
		function->checksum = descriptor->checksum;
	}
	return NULL;
}

struct error *count_probes_in_contexts(struct contexts *contexts)
{
	const struct conversion *conversion = contexts->generator->conversion;
	SCOPED(counter_deinit)
	struct counter counter = {.contexts = contexts, .index = &contexts->generator->probes};
	SCOPED(vec_deinit) context_item_vec items = {0};
	TRY(name_nodes(&counter));
	TRY(list_context_items(conversion, &items));
	if (!contexts->options->no_tail_calls)
		TRY(tail_calls_init(&counter.tail_calls, counter.index,
				    &conversion->counts.traces));

	vec_each(item, &items) {
		if (item == items.items || item->context != item[-1].context)
			TRY(start_context(&counter, item->context));
		if (item->is_branch) {
			TRY(count_call(&counter, item->trace));
			continue;
		}
		for (struct probe_span span = probes_in_range(counter.index, item->trace);
		     span.first != span.end; span.first++)
			if (!span.first->probe->is_call)
				TRY(count_block(&counter, span.first, item->trace->count));
	}
	return NULL;
}
