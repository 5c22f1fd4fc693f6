/* Counting source lines in their calling contexts. */
#include "convert/llvm/contexts/contexts.h"
#include "flow/locations.h"

struct known_scope {
	const struct scope *key;
	struct trie_node *node;
};

/* Compressing recursion joins contexts, so an instruction's count is known only at the end. */
struct instruction_count {
	struct instruction_key {
		struct trie_node *node;
		const struct source_location *place;
	} key;
	uint64_t location, count;
};

struct counter {
	struct contexts *contexts;
	bool is_flow_sensitive;
	MAP(struct instruction_count) instructions;

	/* Of the context in hand. */
	number_vec calls;
	frame_vec callers, frames;
	MAP(struct known_scope) scopes;
};

static void counter_deinit(struct counter *counter)
{
	map_deinit(&counter->instructions);
	vec_deinit(&counter->calls);
	vec_deinit(&counter->callers);
	vec_deinit(&counter->frames);
	map_deinit(&counter->scopes);
}

static uint64_t location_of(const struct counter *counter, const struct debug_function *function,
			    struct source_location place)
{
	return line_location(function->scopes.items[place.scope].function, place.line,
			     place.discriminator, counter->is_flow_sensitive);
}

/*
 * Appends the frame of `place`, after those of the calls that it was inlined through. A context
 * starts afresh after a call that the compiler will not have made yet when it reads the profile.
 */
static struct error *add_frames(struct counter *counter, const struct debug_function *function,
				struct source_location place, frame_vec *frames)
{
	const struct scope *scope = &function->scopes.items[place.scope];
	if (is_coroutine_part(scope->function->name) || (place.scope == 0 && function->is_outlined))
		frames->count = 0;
	else if (place.scope != 0)
		TRY(add_frames(counter, function, scope_call(scope), frames));
	struct context_frame frame = {context_function(counter->contexts, scope->function->name),
				      location_of(counter, function, place)};
	TRY_ALLOC(frame.function && vec_push(frames, frame));
	return NULL;
}

/* NULL if none holds `address`. */
static const struct located_function *function_at(const struct contexts *contexts, uint64_t address)
{
	const struct debug_info *debug = &contexts->generator->debug;
	const struct debug_function *function = debug_info_function_at(debug, address);
	return function ? &contexts->located.items[function - debug->functions.items] : NULL;
}

/* Gives NULL where the address has no debug information. */
static const struct located_function *locate(const struct counter *counter, uint64_t address,
					     struct source_location *place)
{
	const struct located_function *function = function_at(counter->contexts, address);
	size_t index = function ? code_find(&function->code, address) : NO_INSTRUCTION;
	if (index == NO_INSTRUCTION)
		return NULL;
	*place = function->locations.items[index];
	return function;
}

static struct error *start_context(struct counter *counter, uint64_t context)
{
	TRY(list_calls_of(counter->contexts->generator->conversion, context, &counter->calls));
	map_clear(&counter->scopes);
	counter->callers.count = 0;
	vec_each(call, &counter->calls) {
		struct source_location place;
		const struct located_function *function = locate(counter, *call, &place);
		if (function)
			TRY(add_frames(counter, function->debug, place, &counter->callers));
		else
			counter->callers.count = 0;
	}
	return NULL;
}

static struct error *find_node(struct counter *counter, const struct debug_function *function,
			       struct source_location place, struct trie_node **node)
{
	const struct scope *scope = &function->scopes.items[place.scope];
	struct known_scope *known = map_insert(&counter->scopes, &scope);
	TRY_ALLOC(known);
	if (!known->node) {
		frame_vec *frames = &counter->frames;
		frames->count = 0;
		TRY_ALLOC(vec_append(frames, counter->callers.items, counter->callers.count));
		TRY(add_frames(counter, function, place, frames));
		const struct trie_function *leaf = frames->items[--frames->count].function;
		known->node = context_node(counter->contexts, frames, leaf,
					   place.scope != 0 && frames->count > 0);
		TRY_ALLOC(known->node);
	}
	*node = known->node;
	return NULL;
}

static struct error *count_range(struct counter *counter, const struct trace *trace)
{
	struct range_usage *usage = &counter->contexts->generator->usage;
	const struct located_function *function = function_at(counter->contexts, trace->to);
	size_t first, last;
	if (!function || !use_range(usage, &function->code, trace, &first, &last))
		return NULL;

	for (size_t i = first; i <= last; i++) {
		struct instruction_key key = {.place = &function->locations.items[i]};
		TRY(find_node(counter, function->debug, *key.place, &key.node));
		struct instruction_count *instruction = map_insert(&counter->instructions, &key);
		TRY_ALLOC(instruction);
		instruction->location = location_of(counter, function->debug, *key.place);
		instruction->count += trace->count;
	}
	return NULL;
}

static struct error *count_branch(struct counter *counter, const struct trace *trace)
{
	struct contexts *contexts = counter->contexts;
	const char *name = callee_name(contexts->generator, trace->to);
	struct trie_node *caller = contexts->root;
	struct source_location place;
	const struct located_function *function = locate(counter, trace->from, &place);
	uint64_t location = function ? location_of(counter, function->debug, place) : 0;
	if (function)
		TRY(find_node(counter, function->debug, place, &caller));
	if (!name)
		return NULL;

	if (function)
		TRY(samples_add_call(caller->samples, location, name, trace->count));
	const struct trie_function *callee = trie_function(&contexts->trie, name);
	struct trie_node *node =
		callee ? trie_child(&contexts->trie, caller, location, callee) : NULL;
	TRY_ALLOC(node && trie_samples(node));
	add_to(&node->samples->head, trace->count);
	return NULL;
}

static struct error *add_instructions(const struct counter *counter)
{
	vec_each(instruction, &counter->instructions) {
		struct function_samples *samples = instruction->key.node->samples;
		struct body_sample *line = samples_body(samples, instruction->location);
		TRY_ALLOC(line);
		uint64_t turns = saturating_multiply(
			instruction->count,
			duplication_factor(instruction->key.place->discriminator,
					   counter->is_flow_sensitive));
		line->count = MAX(line->count, turns);
		add_to(&samples->total, instruction->count);
	}
	return NULL;
}

/* No branch shows an inlined call, or one from before a sample began: its first line stands in. */
static struct error *infer_calls(struct trie_node *node)
{
	const trie_child_vec *children = trie_children(node);
	vec_each(child, children)
		TRY(infer_calls(child->node));
	if (!node->samples || node->samples->head || is_base_context(node))
		return NULL;
	return trie_add_calls(node,
			      node->samples->body.count ? samples_entry_count(node->samples) : 1);
}

struct error *count_lines_in_contexts(struct contexts *contexts)
{
	struct generator *generator = contexts->generator;
	SCOPED(counter_deinit)
	struct counter counter = {.contexts = contexts,
				  .is_flow_sensitive = generator->profile->is_flow_sensitive};
	SCOPED(vec_deinit) context_item_vec items = {0};
	TRY(list_context_items(generator->conversion, &items));
	vec_each(item, &items) {
		if (item == items.items || item->context != item[-1].context)
			TRY(start_context(&counter, item->context));
		TRY((item->is_branch ? count_branch : count_range)(&counter, item->trace));
	}
	TRY(add_instructions(&counter));
	TRY(infer_calls(contexts->root));

	vec_each(node, &contexts->trie.nodes)
		if ((*node)->samples)
			samples_raise_lines_to_calls((*node)->samples);
	return NULL;
}
