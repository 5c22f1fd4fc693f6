/* BOLT's profiles, as edges between addresses. */
#include "analysis/bolt_symbols.h"
#include "analysis/coverage/edges.h"
#include "analysis/coverage/kinds.h"
#include "profile/bolt/fdata_profile.h"
#include "profile/bolt/yaml/profile.h"

struct placer {
	struct bolt_symbols symbols;
	struct edge_counts counts;
	struct fit fit;
};

static void placer_deinit(struct placer *placer)
{
	bolt_symbols_deinit(&placer->symbols);
	edge_counts_deinit(&placer->counts);
}

/* Gives 0 for a place that is outside the binary's own functions, or is not found. */
static uint64_t place_end(struct placer *placer, struct bolt_place place, uint64_t count)
{
	if (!place.function || is_bolt_stub(place.function))
		return 0;
	placer->fit.total = saturating_add(placer->fit.total, count);
	const struct named_symbol *symbol = bolt_symbols_find(&placer->symbols, place.function);
	if (symbol && (place.offset < symbol->size || symbol->size == 0))
		return symbol->address + place.offset;
	if (!placer->fit.example && count > 0)
		placer->fit.example = place.function;
	return 0;
}

static struct error *add_edge(struct placer *placer, struct bolt_place from, struct bolt_place to,
			      uint64_t count)
{
	struct address_edge edge = {.from = place_end(placer, from, count), .count = count};
	edge.to = place_end(placer, to, count);
	TRY_ALLOC(vec_push(&placer->counts.edges, edge));
	return NULL;
}

static struct error *cover_edges(struct placer *placer, struct coverage *coverage,
				 struct warnings *warnings)
{
	struct program *program = placer->symbols.program;
	if (placer->counts.edges.count == 0)
		return NULL;
	TRY(cover_edge_counts(&placer->counts, program, coverage, &placer->fit));
	return program_check_fit(program, placer->fit, warnings);
}

struct error *cover_fdata(const struct profile *opened, struct program *program,
			  struct coverage *coverage, struct warnings *warnings)
{
	const struct fdata_profile *profile = opened->model;
	SCOPED(placer_deinit)
	struct placer placer = {.symbols.program = program,
				.counts.is_sampled = profile->is_no_lbr};
	TRY(bolt_symbols_index(&placer.symbols));
	vec_each(record, &profile->records) {
		struct bolt_edge edge = fdata_edge(profile, record);
		if (profile->is_no_lbr)
			edge.from.function = NULL;
		if (!fdata_is_load(profile, record))
			TRY(add_edge(&placer, edge.from, edge.to, edge.count));
	}
	return cover_edges(&placer, coverage, warnings);
}

struct block_offset {
	uint64_t key; /* the block's id */
	uint64_t offset;
};

typedef MAP(struct block_offset) block_offsets;

/* Blocks that never ran are left out of the file, and so have no place. */
static struct bolt_place place_block(const struct bolt_function *function,
				     const block_offsets *offsets, uint64_t id, uint64_t within)
{
	const struct block_offset *block = map_find(offsets, &id);
	return block ? (struct bolt_place){function->key.name, block->offset + within}
		     : (struct bolt_place){0};
}

static struct error *add_blocks(struct placer *placer, const struct bolt_function *function)
{
	const struct bolt_place nowhere = {0};
	SCOPED(map_deinit) block_offsets offsets = {0};
	vec_each(block, &function->blocks) {
		uint64_t id = block->id;
		struct block_offset *entry = map_insert(&offsets, &id);
		TRY_ALLOC(entry);
		entry->offset = block->hash & BLOCK_OFFSET_MASK;
		if (entry->offset > 0)
			TRY(add_edge(placer, nowhere, place_block(function, &offsets, id, 0),
				     block->entries));
	}
	vec_each(successor, &function->successors)
		TRY(add_edge(placer, place_block(function, &offsets, successor->block, 0),
			     place_block(function, &offsets, successor->target, 0),
			     successor->count));
	vec_each(call, &function->calls)
		TRY(add_edge(placer, place_block(function, &offsets, call->block, call->offset),
			     nowhere, call->count));
	return NULL;
}

static struct error *add_function(struct placer *placer, const struct bolt_function *function,
				  bool has_branches)
{
	if (is_bolt_stub(function->key.name))
		return NULL;
	const struct named_symbol *symbol = bolt_symbols_find(&placer->symbols, function->key.name);
	bool has_places = has_branches && (!symbol || symbol->size <= BLOCK_OFFSET_MASK + 1);
	uint64_t samples = 0;
	vec_each(block, &function->blocks) {
		has_places &= block->hash != 0;
		samples = saturating_add(samples, block->events);
	}
	TRY(add_edge(placer, (struct bolt_place){0}, (struct bolt_place){function->key.name, 0},
		     has_branches ? function->entries : MAX(samples, function->entries)));
	if (has_places)
		return add_blocks(placer, function);
	TRY_ALLOC(!symbol || vec_push(&placer->counts.entry_only, symbol->address));
	return NULL;
}

struct error *cover_bolt_yaml(const struct profile *opened, struct program *program,
			      struct coverage *coverage, struct warnings *warnings)
{
	const struct bolt_yaml *profile = opened->model;
	SCOPED(placer_deinit) struct placer placer = {.symbols.program = program};
	TRY(bolt_symbols_index(&placer.symbols));
	vec_each(function, &profile->functions)
		TRY(add_function(&placer, function, !(profile->header.flags & BOLT_SAMPLES)));
	TRY(cover_edges(&placer, coverage, warnings));
	size_t unplaced = placer.counts.entry_only.count;
	if (unplaced == 0)
		return NULL;
	return warn(warnings,
		    error_fix(error_new(FINDING_FUNCTIONS_ONLY,
					"%zu function%s given without lines: the YAML has no "
					"branches, or does not say where the blocks are",
					unplaced, unplaced == 1 ? " is" : "s are"),
			      "use the fdata file of the same run"));
}
