#include "rebase/blocks.h"

#include "rebase/shapes.h"

/* Flow is followed through this many blocks that only one revision has. */
enum { MAX_DETOUR = 8, MAX_STEPS = 256 };
/* And along so many edges of such a block, since each of its predecessors goes through them. */
enum { MAX_CASES = 4096 };

/* Tells calls and jumps out of the function by where they lead. 0 for any other instruction. */
static uint64_t destination_of(const struct revision *revision,
			       const struct flow_function *function, size_t index)
{
	const struct instruction *instruction = &function->code.instructions.items[index];
	if (!is_branch(instruction->kind) ||
	    (is_direct_jump(instruction->kind) && flow_holds(function, instruction->target)))
		return 0;
	const struct body *callee =
		is_direct_branch(instruction->kind) ? body_at(revision, instruction->target) : NULL;
	if (callee && callee->identity.partner)
		return callee->symbol.address + body_partner(callee)->symbol.address +
		       callee->identity.key + callee->identity.partner->key;
	return target_key(revision, function, instruction) ?: instruction->kind;
}

/* The index below a hash of the destination, so that a sorted list has like exits in order. */
static uint64_t exit_at(const struct revision *revision, const struct flow_function *function,
			size_t index)
{
	uint64_t destination = destination_of(revision, function, index);
	return (destination ? (hash_mix(1, destination) | 1) << 32 : 0) + index;
}

static struct error *list_exits(const struct revision *revision,
				const struct flow_function *function, number_vec *exits)
{
	exits->count = 0;
	for (size_t i = 0; i < function->code.instructions.count; i++) {
		uint64_t exit = exit_at(revision, function, i);
		TRY_ALLOC(exit == i || vec_push(exits, exit));
	}
	TRY_ALLOC(numbers_sort_unique(exits));
	return NULL;
}

static struct error *list_blocks(const struct revision *revision, struct flow_function *function,
				 const struct body *body, element_vec *blocks)
{
	function->image = &revision->image;
	TRY(flow_load(function, &body->symbol, NULL));
	TRY(graph_build(function, BLOCKS_OF_BOLT));
	blocks->count = 0;
	vec_each(block, &function->blocks) {
		struct element element = {.position = (uint32_t)blocks->count};
		for (uint32_t i = block->first; i < block->end; i++) {
			const struct instruction *instruction =
				&function->code.instructions.items[i];
			uint64_t traits = instruction_traits(
				instruction, target_key(revision, function, instruction));
			/* A sum, since a scheduler reorders instructions. */
			element.hash += traits ? hash_mix(1, traits) : 0;
			element.traits |= traits;
		}
		TRY_ALLOC(vec_push(blocks, element));
	}
	return NULL;
}

struct error *block_map_build(struct block_map *map, const struct body *body)
{
	TRY(list_blocks(&map->match->old, &map->old, body, &map->old_blocks));
	TRY(list_blocks(&map->match->new, &map->new, body_partner(body), &map->new_blocks));
	TRY(list_exits(&map->match->old, &map->old, &map->old_exits));
	TRY(list_exits(&map->match->new, &map->new, &map->new_exits));
	TRY(align(&map->old_blocks, &map->new_blocks, false));
	TRY_ALLOC(vec_reset(&map->is_paired, map->new_blocks.count) &&
		  vec_reset(&map->came_by, map->new_blocks.count));
	vec_each(block, &map->old_blocks) {
		/* The entries are each other's, whatever they hold. */
		if (map->new_blocks.count > 0 && (block->position == 0 || block->new_position == 0))
			block->new_position = block->position == 0 ? 0 : NOWHERE;
		if (block->new_position != NOWHERE)
			map->is_paired.items[block->new_position] = true;
	}
	map->edges.count = 0;
	return NULL;
}

static size_t old_instruction(const struct block_map *map, uint64_t offset)
{
	return map->old_blocks.count
		       ? bolt_find_instruction(&map->old.code, map->old.entry + offset)
		       : NO_INSTRUCTION;
}

static const struct flow_block *new_block_of(const struct block_map *map, size_t instruction)
{
	uint32_t block =
		instruction == NO_INSTRUCTION
			? NOWHERE
			: map->old_blocks.items[map->old.block_of.items[instruction]].new_position;
	return block == NOWHERE ? NULL : &map->new.blocks.items[block];
}

static uint64_t start_of(const struct flow_function *function, const struct flow_block *block)
{
	return function->code.instructions.items[block->first].address - function->entry;
}

uint64_t move_block(const struct block_map *map, uint64_t offset)
{
	const struct flow_block *block = new_block_of(map, old_instruction(map, offset));
	return block ? start_of(&map->new, block) : NO_OFFSET;
}

bool is_call_at(const struct block_map *map, uint64_t offset)
{
	size_t index = old_instruction(map, offset);
	return index != NO_INSTRUCTION && is_call(map->old.code.instructions.items[index].kind);
}

/* The same one of as many such exits, in the stretch `there` as in `here`. */
static uint64_t find_exit(const struct block_map *map, size_t index, struct flow_block here,
			  struct flow_block there)
{
	uint64_t kind = exit_at(&map->match->old, &map->old, index) - index;
	const number_vec *ours = &map->old_exits, *theirs = &map->new_exits;
	size_t first = numbers_below(ours, kind + here.first),
	       their_first = numbers_below(theirs, kind + there.first);
	if (!kind || numbers_below(ours, kind + here.end) - first !=
			     numbers_below(theirs, kind + there.end) - their_first)
		return NO_OFFSET;
	uint64_t found = theirs->items[their_first + numbers_below(ours, kind + index) - first];
	return map->new.code.instructions.items[found - kind].address - map->new.entry;
}

uint64_t move_exit(const struct block_map *map, uint64_t offset)
{
	size_t index = old_instruction(map, offset), size = map->old.code.instructions.count;
	const struct flow_block *block = new_block_of(map, index);
	uint64_t moved =
		block ? find_exit(map, index, map->old.blocks.items[map->old.block_of.items[index]],
				  *block)
		      : NO_OFFSET;
	if (moved != NO_OFFSET || index == NO_INSTRUCTION ||
	    !is_direct_branch(map->old.code.instructions.items[index].kind))
		return moved;
	return find_exit(map, index, (struct flow_block){.end = (uint32_t)size},
			 (struct flow_block){.end = (uint32_t)map->new.code.instructions.count});
}

struct error *block_map_add_edge(struct block_map *map, struct moved_edge edge, bool *fits)
{
	size_t from = old_instruction(map, edge.from), to = old_instruction(map, edge.to);
	*fits = from != NO_INSTRUCTION && to != NO_INSTRUCTION;
	const uint32_t *blocks = map->old.block_of.items;
	if (*fits && map->old.blocks.items[blocks[to]].first == to)
		TRY_ALLOC(vec_push(&map->edges, (struct old_edge){blocks[from], blocks[to],
								  edge.count, edge.mispredicted}));
	return NULL;
}

/*
 * Breadth first, through blocks that are new. Sets `came_by`, from 1, for the blocks in `queue`.
 * A switch has an edge for each case, so a search from the same block goes on where it stopped.
 */
static struct error *search(struct block_map *map, uint32_t from, uint32_t to)
{
	if (from != map->searched_from) {
		vec_each(block, &map->queue)
			map->came_by.items[*block] = 0;
		map->queue.count = map->searched_blocks = 0;
		map->searched_from = from;
	}
	while (map->searched_blocks <= MIN(map->queue.count, MAX_STEPS) &&
	       !map->came_by.items[to]) {
		size_t next = map->searched_blocks++;
		uint32_t at = next ? map->queue.items[next - 1] : from;
		const struct flow_block *block = &map->new.blocks.items[at];
		uint32_t edges = block->end_edge - block->first_edge;
		if (next)
			edges = map->is_paired.items[at] ? 0 : MIN(edges, MAX_CASES);
		for (uint32_t i = block->first_edge; i < block->first_edge + edges; i++) {
			uint32_t target = map->new.edges.items[i].to;
			if (target == NO_BLOCK || map->came_by.items[target])
				continue;
			map->came_by.items[target] = i + 1;
			TRY_ALLOC(vec_push(&map->queue, target));
		}
	}
	return NULL;
}

struct routing {
	struct block_map *map;
	moved_edge_vec *moved;
	uint32_t from; /* a new block */
	unsigned steps;
};

/* Gives whether there is a way. */
static struct error *send(struct routing *routing, uint32_t to, struct old_edge flow,
			  bool *has_arrived)
{
	struct block_map *map = routing->map;
	const struct flow_function *new = &map->new;
	const struct instruction *all = new->code.instructions.items,
				 *last = &all[new->blocks.items[routing->from].end - 1];
	/* The graph does not know where a computed goto leads. */
	*has_arrived = last->kind == INSTRUCTION_INDIRECT_JUMP &&
		       new->blocks.items[routing->from].first_edge ==
			       new->blocks.items[routing->from].end_edge;
	if (*has_arrived) {
		TRY_ALLOC(vec_push(routing->moved,
				   (struct moved_edge){last->address - new->entry,
						       start_of(new, &new->blocks.items[to]),
						       flow.count, flow.mispredicted}));
		return NULL;
	}
	TRY(search(map, routing->from, to));
	*has_arrived = map->came_by.items[to] != 0;
	for (bool is_back = !*has_arrived; !is_back;) {
		const struct flow_edge *edge = &new->edges.items[map->came_by.items[to] - 1];
		uint32_t source = new->block_of.items[edge->source];
		is_back = source == routing->from;
		TRY_ALLOC(vec_push(
			routing->moved,
			(struct moved_edge){bolt_source_address(&all[edge->source]) - new->entry,
					    start_of(new, &new->blocks.items[to]), flow.count,
					    is_back ? flow.mispredicted : 0}));
		to = source;
	}
	return NULL;
}

/* Flow into a block that is gone goes on as that block's did. Adds up the old edges that have
 * arrived. */
static struct error *follow(struct routing *routing, struct old_edge flow, unsigned depth,
			    uint64_t *arrived)
{
	struct block_map *map = routing->map;
	uint32_t to = map->old_blocks.items[flow.to].new_position;
	if (flow.count == 0 || routing->steps++ > MAX_STEPS)
		return NULL;
	if (to != NOWHERE) {
		bool has_arrived;
		TRY(send(routing, to, flow, &has_arrived));
		add_to(arrived, has_arrived ? saturating_multiply(flow.count, depth + 1) : 0);
		return NULL;
	}
	/* Heaviest first, so that running out of steps loses least. */
	uint64_t all = map->outflows.items[flow.to];
	for (size_t i = vec_upper_bound(&map->edges, from, flow.to);
	     i-- > 0 && all > 0 && depth < MAX_DETOUR && routing->steps <= MAX_STEPS;) {
		const struct old_edge *edge = &map->edges.items[i];
		uint64_t share = (uint64_t)((__uint128_t)flow.count * edge->count / all);
		if (edge->from != flow.to || share == 0)
			break;
		if (edge->to != flow.to)
			TRY(follow(routing, (struct old_edge){flow.to, edge->to, .count = share},
				   depth + 1, arrived));
	}
	return NULL;
}

struct error *move_edges(struct block_map *map, moved_edge_vec *moved, uint64_t *weight)
{
	TRY_ALLOC(vec_sort_by(&map->edges, count) && vec_sort_by(&map->edges, from) &&
		  vec_reset(&map->outflows, map->old_blocks.count));
	vec_each(edge, &map->edges)
		add_to(&map->outflows.items[edge->from], edge->to == edge->from ? 0 : edge->count);
	map->queue.count = 0;
	map->searched_from = NOWHERE;
	vec_each(edge, &map->edges) {
		struct routing routing = {map, moved,
					  .from = map->old_blocks.items[edge->from].new_position};
		TRY(routing.from == NOWHERE ? NULL : follow(&routing, *edge, 0, weight));
	}
	return NULL;
}

void block_map_deinit(struct block_map *map)
{
	flow_function_deinit(&map->old);
	flow_function_deinit(&map->new);
	vec_deinit(&map->old_blocks);
	vec_deinit(&map->new_blocks);
	vec_deinit(&map->old_exits);
	vec_deinit(&map->new_exits);
	vec_deinit(&map->is_paired);
	vec_deinit(&map->edges);
	vec_deinit(&map->outflows);
	vec_deinit(&map->came_by);
	vec_deinit(&map->queue);
}
