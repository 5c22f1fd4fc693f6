#include "analysis/coverage/probe_lines.h"

#include "binary/probes.h"
#include "profile/llvm_names.h"

struct counted_probe {
	uint64_t address, function, count;
};

struct nearest_probe {
	uint64_t key; /* a function's hash */
	uint64_t address, count;
};

struct prober {
	struct sampled *sampled;
	struct probes probes;		   /* with the records in order of symbol */
	VEC(struct placed_probe) absolute; /* those of absolute records, by address */
	VEC(struct counted_probe) placed;  /* of the located function's blocks, by address */
	MAP(struct nearest_probe) nearest;
};

static void prober_deinit(struct prober *prober)
{
	probes_deinit(&prober->probes);
	vec_deinit(&prober->absolute);
	vec_deinit(&prober->placed);
	map_deinit(&prober->nearest);
}

static struct error *list_absolute_probes(struct prober *prober)
{
	vec_each(record, &prober->probes.records) {
		const struct probe *probe = prober->probes.list.items + record->first_probe;
		for (uint32_t left = record->probe_count; left > 0 && record->is_absolute;
		     left--, probe++)
			TRY_ALLOC(vec_push(&prober->absolute,
					   (struct placed_probe){probe->address, probe}));
	}
	TRY_ALLOC(vec_sort_by(&prober->absolute, address));
	return NULL;
}

static struct error *read_probes(struct prober *prober)
{
	struct program *program = prober->sampled->program;
	const struct elf *file = &program->binary.debug;
	if (!elf_find_section(file, ".pseudo_probe"))
		file = &program->binary.elf;
	if (!elf_find_section(file, ".pseudo_probe"))
		return error_fix(error_new(FINDING_BINARY_MISMATCH,
					   "%s does not fit the profile: it has no pseudo probes",
					   file->path),
				 "give the very binary that was profiled");

	SCOPED(wanted_probes_deinit) struct wanted_probes wanted = {0};
	vec_each(function, &program->table.functions)
		TRY_ALLOC(vec_push(&wanted.code, (struct range){function->address,
								saturating_add(function->address,
									       function->size)}));
	vec_each(symbol, &program->symbols) {
		uint64_t hash = llvm_name_hash(symbol->name);
		TRY_ALLOC(map_insert(&wanted.symbols, &hash));
	}
	struct error *error = probes_read(&prober->probes, file, &wanted, &program->names);
	if (error && error->id == FINDING_DAMAGED_PROBES)
		return error_fix(error, "restore or rebuild the binary");
	TRY(error);
	TRY_ALLOC(vec_sort_by(&prober->probes.records, symbol));
	return list_absolute_probes(prober);
}

/* The probes of a function whose control flow has changed mean something else now. */
static bool has_changed(const struct prober *prober, uint64_t hash)
{
	const struct sampled_function *function = map_find(&prober->sampled->functions, &hash);
	return function && function->checksum &&
	       function->checksum != map_find(&prober->probes.descriptors, &hash)->checksum;
}

/* A profile with contexts has counts for inlined calls, which have no probe left in the code. */
static void find_inlined_calls(struct prober *prober)
{
	const struct probe_node *nodes = prober->probes.nodes.items;
	vec_each(node, &prober->probes.nodes)
		if (node->parent != NO_PROBE_NODE && !has_changed(prober, nodes[node->parent].guid))
			sampled_count(prober->sampled, nodes[node->parent].guid, node->call_index);
}

static struct error *place_probe(struct prober *prober, const struct probe *probe, uint64_t start)
{
	uint64_t hash = prober->probes.nodes.items[probe->node].guid;
	if (has_changed(prober, hash))
		return NULL;
	struct counted_probe counted = {start + probe->address, hash,
					sampled_count(prober->sampled, hash, probe->index)};
	TRY_ALLOC(probe->is_call || vec_push(&prober->placed, counted));
	return NULL;
}

static struct error *place_symbol(struct prober *prober, const struct named_symbol *symbol)
{
	const struct probes *probes = &prober->probes;
	uint64_t hash = llvm_name_hash(symbol->name);
	size_t at = vec_lower_bound(&probes->records, symbol, hash);
	for (; at < probes->records.count && probes->records.items[at].symbol == hash; at++) {
		const struct probe_record *record = &probes->records.items[at];
		if (record->is_absolute ||
		    !probe_record_fits(probes, record, &prober->sampled->program->code,
				       symbol->address, symbol->size))
			continue;
		for (uint32_t i = 0; i < record->probe_count; i++)
			TRY(place_probe(prober, &probes->list.items[record->first_probe + i],
					symbol->address));
	}
	return NULL;
}

static struct error *place_part(struct prober *prober, const struct function_part *part)
{
	for (const struct named_symbol *symbol = NULL;
	     (symbol = program_next_symbol(prober->sampled->program, part->start, symbol));)
		TRY(place_symbol(prober, symbol));
	size_t at = vec_lower_bound(&prober->absolute, address, part->start);
	for (; at < prober->absolute.count && prober->absolute.items[at].address < part->end; at++)
		TRY(place_probe(prober, prober->absolute.items[at].probe, 0));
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
				       program_line(sampled->program, location), nearest->count));
	} while (program_step_out(sampled->program, &location));
	return NULL;
}

/* Each instruction takes the probe before it in the block or, failing that, the one after. */
static struct error *count_block(struct prober *prober, size_t first, size_t end)
{
	const struct program *program = prober->sampled->program;
	const struct instruction *instructions = program->code.instructions.items;
	size_t next = vec_lower_bound(&prober->placed, address, instructions[first].address);
	size_t after = vec_lower_bound(&prober->placed, address, instructions[end - 1].address + 1);
	map_clear(&prober->nearest);
	for (size_t i = after; i > next; i--)
		TRY(approach(prober, &prober->placed.items[i - 1]));
	for (size_t i = first; i < end; i++) {
		while (next < after &&
		       prober->placed.items[next].address <= instructions[i].address)
			TRY(approach(prober, &prober->placed.items[next++]));
		TRY(count_instruction(prober, program->locations.items[i]));
	}
	return NULL;
}

static struct error *count_function(struct prober *prober, const struct debug_function *function)
{
	const struct program *program = prober->sampled->program;
	TRY(sampled_locate(prober->sampled, function));
	prober->placed.count = 0;
	vec_each(part, &function->parts)
		TRY(place_part(prober, part));
	TRY_ALLOC(vec_sort_by(&prober->placed, address));

	for (size_t first = 0, end = 1; end <= program->starts_block.count; end++) {
		if (end < program->starts_block.count && !program->starts_block.items[end])
			continue;
		TRY(count_block(prober, first, end));
		first = end;
	}
	return NULL;
}

struct error *count_probed_lines(struct sampled *sampled)
{
	SCOPED(prober_deinit) struct prober prober = {.sampled = sampled};
	TRY(read_probes(&prober));
	find_inlined_calls(&prober);
	vec_each(function, &sampled->program->debug.functions)
		TRY(count_function(&prober, function));
	return NULL;
}
