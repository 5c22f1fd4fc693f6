#include "convert/gcc/piece.h"

/* GCC 16's discriminator holds, from the low bits up: a base, a multiplicity, and a copy. */
enum { BASE_BITS = 8, MULTIPLICITY_BITS = 7 };

/* A line under a chain of inlined calls. The line counts from that of its function. */
struct piece_place {
	uint32_t node, location;
	uint32_t copy; /* of code that was duplicated, as by unrolling */
};

/* Its node is its index plus 1. */
struct inlined_call {
	struct inlined_call_key {
		struct piece_place place;
		uint32_t name;
	} key;
};

struct counting {
	struct piece_counter *counter;
	struct piece *piece;
	const struct flow_function *function;
	MAP(struct inlined_call) calls;
};

static void counting_deinit(struct counting *counting)
{
	map_deinit(&counting->calls);
}

static uint32_t low_bits(uint32_t number, unsigned bits)
{
	return number & ((1U << bits) - 1);
}

static struct piece_place place_of(const struct counting *counting, struct source_location location)
{
	const struct piece *piece = counting->piece;
	uint32_t start = counting->function->debug->scopes.items[location.scope].function->line;
	uint32_t base = low_bits(location.discriminator, piece->has_copies ? BASE_BITS : 16);
	return (struct piece_place){
		.node = counting->counter->nodes.items[location.scope],
		.location = (location.line - start) << 16 | (piece->has_discriminators ? base : 0),
		.copy = piece->has_copies
				? location.discriminator >> (BASE_BITS + MULTIPLICITY_BITS)
				: 0,
	};
}

/* How many turns of a source loop one turn of vectorised code stands for. */
static uint32_t multiplicity(const struct piece *piece, uint32_t discriminator)
{
	uint32_t turns = low_bits(discriminator >> BASE_BITS, MULTIPLICITY_BITS);
	return piece->has_copies ? MAX(turns, 1) : 1;
}

/* A tail that was inlined back into its head looks like a recursive call on the first line. */
static bool rejoins_its_head(const struct count_tree *tree, const struct inlined_call_key *key)
{
	return key->place.location >> 16 == 0 &&
	       key->name == tree->nodes.items[key->place.node].name;
}

static struct error *add_inlined_call(struct counting *counting, const struct scope *scope)
{
	struct piece_counter *counter = counting->counter;
	struct count_tree *tree = &counter->tree;
	struct inlined_call_key key = {place_of(counting, scope_call(scope)), 0};
	if (scope->function->name)
		TRY(gcc_name_number(counter->names, counting->function->worker, scope->function,
				    &key.name));

	uint32_t node = key.place.node;
	if (key.name && !rejoins_its_head(tree, &key)) {
		const struct inlined_call *call = map_insert(&counting->calls, &key);
		TRY_ALLOC(call);
		node = (uint32_t)(call - counting->calls.items) + 1;
	}
	if (node == tree->nodes.count) {
		uint32_t sibling = tree->nodes.items[key.place.node].first_child;
		TRY_ALLOC(vec_push(&tree->nodes, (struct tree_node){key.name, key.place.location,
								    .next_sibling = sibling}));
		tree->nodes.items[key.place.node].first_child = node;
	}
	TRY_ALLOC(vec_push(&counter->nodes, node));
	return NULL;
}

static struct error *note_line(struct counting *counting, size_t instruction, uint64_t count)
{
	struct source_location location = counting->function->locations.items[instruction];
	if (location.line == 0)
		return NULL;
	struct piece_place place = place_of(counting, location);
	uint32_t turns = multiplicity(counting->piece, location.discriminator);
	counting->piece->has_lines = true;
	TRY_ALLOC(vec_push(&counting->counter->entries,
			   (struct piece_entry){tree_key(place.node, place.location), place.copy,
						saturating_multiply(count, turns)}));
	return NULL;
}

/* Lines that never ran get a zero, which GCC tells apart from no count. */
static struct error *note_lines(struct counting *counting)
{
	const struct source_location *locations = counting->function->locations.items;
	const number_vec *counts = &counting->function->counts;
	uint64_t hottest = 0;
	for (size_t i = 0; i < counts->count; i++) {
		hottest = MAX(hottest, counts->items[i]);
		if (i + 1 < counts->count &&
		    memcmp(&locations[i], &locations[i + 1], sizeof(*locations)) == 0)
			continue;
		TRY(note_line(counting, i, hottest));
		hottest = 0;
	}
	return NULL;
}

static struct error *note_call(struct counting *counting, size_t instruction,
			       const struct entering_branch *branch)
{
	struct piece_counter *counter = counting->counter;
	struct piece_place place =
		place_of(counting, counting->function->locations.items[instruction]);
	struct piece *callee = &counter->pieces[branch->callee];
	uint32_t target = callee->name;
	if (callee->is_tail && callee != counting->piece && branch->is_direct &&
	    callee->name == counter->tree.nodes.items[place.node].name) {
		target = TAIL_TARGET | branch->callee;
		callee->entries_from_own_head += branch->count;
	} else if (branch->is_direct && !counting->piece->has_discriminators) {
		/*
		 * A direct call may be indirect in the source. But without discriminators, its
		 * target would pass for that of another call on its line.
		 */
		return NULL;
	}
	TRY_ALLOC(vec_push(&counter->entries,
			   (struct piece_entry){tree_key(place.node, place.location),
						(uint64_t)target << 32, branch->count}));
	return NULL;
}

static struct error *note_calls(struct counting *counting, const struct range *part)
{
	uint64_t previous = 0, count = 0;
	vec_each_within(branch, counting->counter->branches, from, part->start, part->end) {
		size_t index = code_find(&counting->function->code, branch->from);
		if (index == NO_INSTRUCTION)
			continue;
		TRY(note_call(counting, index, branch));
		/* The oldest call of a branch stack is seen, but not the line that led to it. */
		count = saturating_add(branch->from == previous ? count : 0, branch->count);
		previous = branch->from;
		TRY(note_line(counting, index, count));
	}
	return NULL;
}

/* A line's count is that of its hottest instruction. */
static struct error *add_entries(struct piece_counter *counter, bool has_copies)
{
	struct count_tree *tree = &counter->tree;
	TRY_ALLOC((!has_copies || vec_sort_by(&counter->entries, variant)) &&
		  vec_sort_by(&counter->entries, place) &&
		  vec_reserve(&tree->counts, counter->entries.count));
	const struct piece_entry *line = NULL;
	uint64_t *hottest = NULL;
	vec_each(entry, &counter->entries) {
		if (line && line->place == entry->place && line->variant == entry->variant) {
			*hottest = MAX(*hottest, entry->count);
			continue;
		}
		struct tree_node *node = &tree->nodes.items[entry->place >> 32];
		uint32_t target = (uint32_t)(entry->variant >> 32);
		if (node->end_count == 0)
			node->first_count = (uint32_t)tree->counts.count;
		tree->counts.items[tree->counts.count++] =
			(struct tree_count){tree_key((uint32_t)entry->place, target), entry->count};
		node->end_count = (uint32_t)tree->counts.count;
		if (!target) {
			line = entry;
			hottest = &vec_last(&tree->counts).count;
		}
	}
	return NULL;
}

struct error *piece_count(struct piece_counter *counter, const struct flow_function *function)
{
	struct piece *piece = &counter->pieces[function->index];
	SCOPED(counting_deinit) struct counting counting = {counter, piece, .function = function};
	struct count_tree *tree = &counter->tree;
	tree->nodes.count = tree->counts.count = counter->entries.count = 0;
	TRY_ALLOC(vec_reset(&counter->nodes, 1) &&
		  vec_push(&tree->nodes, (struct tree_node){.name = piece->name}));
	for (size_t i = 1; i < function->debug->scopes.count; i++)
		TRY(add_inlined_call(&counting, &function->debug->scopes.items[i]));
	TRY(note_lines(&counting));
	vec_each(part, &function->parts)
		TRY(note_calls(&counting, part));
	TRY(add_entries(counter, piece->has_copies));
	return count_tree_copy(&piece->tree, tree);
}

void piece_counter_deinit(struct piece_counter *counter)
{
	vec_deinit(&counter->nodes);
	vec_deinit(&counter->entries);
	count_tree_deinit(&counter->tree);
}
