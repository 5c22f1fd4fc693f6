/* BOLT's profiles, as edges between addresses. */
#include "fit/coverage/edges.h"
#include "profile/bolt/fdata_profile.h"
#include "profile/bolt/yaml/profile.h"

struct bolt_place {
	const char *function; /* NULL for somewhere outside the binary */
	uint64_t offset;
};

struct placer {
	struct bolt_names names;
	struct edge_counts counts;
	struct fit fit;
};

static void placer_deinit(struct placer *placer)
{
	bolt_names_deinit(&placer->names);
	edge_counts_deinit(&placer->counts);
}

/* Gives 0 for a place that is outside the binary's own functions, or is not found. */
static uint64_t place_end(struct placer *placer, struct bolt_place place, uint64_t count)
{
	if (!place.function || is_bolt_stub(place.function))
		return 0;
	add_to(&placer->fit.total, count);
	const struct symbol *symbol = bolt_names_find_symbol(&placer->names, place.function);
	if (symbol && (place.offset < symbol->size || symbol->size == 0))
		return symbol->address + place.offset;
	if (!placer->fit.example && count > 0)
		placer->fit.example = place.function;
	return 0;
}

static struct error *add_edge(struct placer *placer, struct bolt_place from, struct bolt_place to,
			      uint64_t count)
{
	struct edge edge = {.from = place_end(placer, from, count), .count = count};
	edge.to = place_end(placer, to, count);
	TRY_ALLOC(vec_push(&placer->counts.edges.by_source, edge));
	return NULL;
}

static struct error *cover_edges(struct placer *placer, struct covering *covering)
{
	if (placer->counts.edges.by_source.count == 0)
		return NULL;
	TRY(cover_edge_counts(&placer->counts, covering, &placer->fit));
	return covering_check_fit(covering, placer->fit);
}

struct error *cover_fdata(struct covering *covering)
{
	const struct fdata_profile *profile = covering->profile->model;
	SCOPED(placer_deinit)
	struct placer placer = {.names.image = &covering->image,
				.counts.is_sampled = profile->is_no_lbr};
	vec_each(name, &profile->names)
		TRY(bolt_names_want_symbol(&placer.names, name->text));
	TRY(bolt_names_read(&placer.names));
	vec_each(record, &profile->records) {
		const struct fdata_record_key *key = &record->key;
		struct bolt_place from = {profile->is_no_lbr ? NULL
							     : fdata_function(profile, key->from),
					  key->from_offset},
				  to = {fdata_function(profile, key->to), key->to_offset};
		if (!fdata_is_load(profile, record))
			TRY(add_edge(&placer, from, to, record->count));
	}
	return cover_edges(&placer, covering);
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
		if (bolt_block_offset(block) == BOLT_NO_OFFSET)
			continue;
		struct block_offset *entry = map_insert(&offsets, &id);
		TRY_ALLOC(entry);
		entry->offset = bolt_block_offset(block);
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
	const struct symbol *symbol = bolt_names_find_symbol(&placer->names, function->key.name);
	bool has_places = has_branches && bolt_has_offsets(function, symbol ? symbol->size : 0);
	uint64_t samples = 0;
	vec_each(block, &function->blocks)
		add_to(&samples, block->events);
	TRY(add_edge(placer, (struct bolt_place){0}, (struct bolt_place){function->key.name, 0},
		     has_branches ? function->entries : MAX(samples, function->entries)));
	if (has_places)
		return add_blocks(placer, function);
	TRY_ALLOC(!symbol || vec_push(&placer->counts.entry_only, symbol->address));
	return NULL;
}

struct error *cover_bolt_yaml(struct covering *covering)
{
	const struct bolt_yaml *profile = covering->profile->model;
	SCOPED(placer_deinit) struct placer placer = {.names.image = &covering->image};
	vec_each(function, &profile->functions)
		TRY(bolt_names_want_symbol(&placer.names, function->key.name));
	TRY(bolt_names_read(&placer.names));
	vec_each(function, &profile->functions)
		TRY(add_function(&placer, function, !(profile->header.flags & BOLT_SAMPLES)));
	TRY(cover_edges(&placer, covering));
	size_t unplaced = placer.counts.entry_only.count;
	if (unplaced == 0)
		return NULL;
	return warn(covering->image.warnings,
		    error_fix(error_new(FINDING_FUNCTIONS_ONLY,
					"%zu function%s given without lines: the YAML has no "
					"branches, or does not say where the blocks are",
					unplaced, unplaced == 1 ? " is" : "s are"),
			      "use the fdata file of the same run"));
}
