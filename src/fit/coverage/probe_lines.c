#include "fit/coverage/probe_lines.h"

#include "flow/graph.h"
#include "flow/probe_index.h"

struct counted_probe {
	uint64_t address, function, count;
};

struct nearest_probe {
	uint64_t key; /* a function's hash */
	uint64_t address, count;
};

struct prober {
	struct sampled *sampled;
	struct probe_index index;
	VEC(struct counted_probe) placed; /* of the located function's blocks, by address */
	MAP(struct nearest_probe) nearest;
};

static void prober_deinit(struct prober *prober)
{
	probe_index_deinit(&prober->index);
	vec_deinit(&prober->placed);
	map_deinit(&prober->nearest);
}

static struct error *read_probes(struct prober *prober)
{
	struct covering *covering = prober->sampled->covering;
	const struct image *image = &covering->image;
	if (!image->probe_file)
		return error_fix(error_new(FINDING_BINARY_MISMATCH,
					   "%s does not fit the profile: it has no pseudo probes",
					   image->elf.path),
				 "give the very binary that was profiled");
	SCOPED(vec_deinit) number_vec addresses = {0};
	vec_each(function, &image->symbols.functions)
		TRY_ALLOC(vec_push(&addresses, function->address));
	struct error *error = probe_index_build(&prober->index, image, &addresses, &covering->names,
						&(trace_vec){0}, NULL);
	return error && error->id == FINDING_DAMAGED_PROBES
		       ? error_fix(error, "restore or rebuild the binary")
		       : error;
}

/* The probes of a function whose control flow has changed mean something else now. */
static bool has_changed(const struct prober *prober, uint64_t hash)
{
	const struct sampled_function *function = map_find(&prober->sampled->functions, &hash);
	return function && function->checksum &&
	       function->checksum != map_find(&prober->index.probes.descriptors, &hash)->checksum;
}

/* A profile with contexts has counts for inlined calls, which have no probe left in the code. */
static void find_inlined_calls(struct prober *prober)
{
	const struct probe_node *nodes = prober->index.probes.nodes.items;
	vec_each(node, &prober->index.probes.nodes)
		if (node->parent != NO_PROBE_NODE && !has_changed(prober, nodes[node->parent].guid))
			sampled_count(prober->sampled, nodes[node->parent].guid, node->call_index);
}

static struct error *place_part(struct prober *prober, const struct function_part *part)
{
	const struct probed_code *code = probed_code_at(&prober->index, part->start);
	if (!code)
		return NULL;
	vec_each(placed, &code->probes) {
		const struct probe *probe = placed->probe;
		uint64_t hash = prober->index.probes.nodes.items[probe->node].guid;
		if (has_changed(prober, hash))
			continue;
		struct counted_probe counted = {placed->address, hash,
						sampled_count(prober->sampled, hash, probe->index)};
		TRY_ALLOC(probe->is_call || vec_push(&prober->placed, counted));
	}
	return NULL;
}

/* A probe that was copied has the counts of all its copies, so at one address the least is best. */
static struct error *approach(struct prober *prober, const struct counted_probe *probe)
{
	struct nearest_probe *nearest = map_insert(&prober->nearest, &probe->function);
	TRY_ALLOC(nearest);
	if (nearest->address != probe->address || probe->count < nearest->count)
		*nearest = (struct nearest_probe){probe->function, probe->address, probe->count};
	return NULL;
}

static struct error *count_instruction(struct prober *prober, struct source_location location)
{
	struct sampled *sampled = prober->sampled;
	do {
		uint64_t hash = sampled->hashes.items[location.scope];
		const struct nearest_probe *nearest = map_find(&prober->nearest, &hash);
		if (nearest)
			TRY(raise_line(&sampled->lines, hash,
				       covering_line(sampled->covering, location), nearest->count));
	} while (flow_step_out(&sampled->covering->function, &location));
	return NULL;
}

/* Each instruction takes the probe before it in the block or, failing that, the one after. */
static struct error *count_block(struct prober *prober, size_t first, size_t end)
{
	const struct covering *covering = prober->sampled->covering;
	const struct instruction *instructions = covering->function.code.instructions.items;
	size_t next = vec_lower_bound(&prober->placed, address, instructions[first].address);
	size_t after = vec_lower_bound(&prober->placed, address, instructions[end - 1].address + 1);
	map_clear(&prober->nearest);
	for (size_t i = after; i > next; i--)
		TRY(approach(prober, &prober->placed.items[i - 1]));
	for (size_t i = first; i < end; i++) {
		while (next < after &&
		       prober->placed.items[next].address <= instructions[i].address)
			TRY(approach(prober, &prober->placed.items[next++]));
		TRY(count_instruction(prober, covering->function.locations.items[i]));
	}
	return NULL;
}

static struct error *count_function(struct prober *prober, struct debug_function *function)
{
	struct flow_function *flow = &prober->sampled->covering->function;
	TRY(sampled_locate(prober->sampled, function));
	prober->placed.count = 0;
	vec_each(part, &function->parts)
		TRY(place_part(prober, part));
	TRY_ALLOC(vec_sort_by(&prober->placed, address));

	TRY(graph_build(flow, BLOCKS_OF_DIRECT_JUMPS));
	vec_each(block, &flow->blocks)
		TRY(count_block(prober, block->first, block->end));
	return NULL;
}

struct error *count_probed_lines(struct sampled *sampled)
{
	SCOPED(prober_deinit) struct prober prober = {.sampled = sampled};
	TRY(read_probes(&prober));
	find_inlined_calls(&prober);
	vec_each(function, &sampled->covering->debug.functions)
		TRY(count_function(&prober, function));
	return NULL;
}
