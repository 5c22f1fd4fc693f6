/*
 * clang numbers the probes of blocks and calls in the order of the source, so they can be aligned
 * as lines are. A probe is known by its callee, and by the line of the code that follows it.
 */
#include "rebase/probes.h"

#include "flow/locations.h"
#include "profile/llvm_names.h"
#include "rebase/lines.h"
#include "rebase/shapes.h"

/* In runs. A block's first instructions may have been moved there, or inlined. */
enum { MAX_LOOKAHEAD = 4 };

typedef VEC(struct routine *) routine_vec;

static struct error *add_probe(struct probe_moves *moves, const struct routine *routine,
			       struct known_probe probe)
{
	struct probed_routine *entry = map_insert(&moves->routines, &routine);
	TRY_ALLOC(entry && vec_push(&entry->probes, probe));
	return NULL;
}

/* Steps out of what was inlined into the routine. */
static uint32_t line_in(const struct revision *revision, const struct body *body,
			const struct run *run, const struct routine *routine)
{
	const struct scope *scopes = body->debug->scopes.items;
	uint64_t location = run->location;
	for (uint32_t scope = run->scope; body->routines.items[scope] != routine;
	     scope = scopes[scope].parent) {
		if (scope == 0)
			return NOWHERE;
		location = spell_location(revision, scopes[scopes[scope].parent].function,
					  scope_call(&scopes[scope]));
	}
	return location_line(location) <= INT16_MAX ? location_line(location) : NOWHERE;
}

static struct known_probe describe_probe(const struct revision *revision, const struct body *body,
					 const struct placed_probe *placed,
					 const struct routine *routine)
{
	struct known_probe probe = {placed->probe->index, .line = NOWHERE, placed->probe->is_call};
	size_t after = vec_upper_bound(&body->runs, address, placed->address);
	for (size_t at = after - 1; after > 0 && body->debug && probe.line == NOWHERE &&
				    at < MIN(after - 1 + MAX_LOOKAHEAD, body->runs.count);
	     at++)
		probe.line = line_in(revision, body, &body->runs.items[at], routine);
	/* A call ends its run. */
	if (probe.is_call)
		vec_each_with(call, &body->calls, run, after - 1)
			probe.callee = call->key;
	return probe;
}

static struct error *add_nodes(struct probe_moves *moves, struct revision *revision,
			       const struct probe_index *index, routine_vec *routines)
{
	vec_each(node, &index->probes.nodes) {
		const struct probe_descriptor *descriptor = descriptor_of(index, node);
		const char *name = llvm_canonical_name(revision->names, descriptor->name);
		struct routine *routine;
		TRY_ALLOC(name);
		TRY(revision_routine(revision, name, NULL, 0, &routine));
		routine->identity.shape = descriptor->checksum;
		TRY_ALLOC(vec_push(routines, routine));
		if (node->parent != NO_PROBE_NODE)
			TRY(add_probe(moves, routines->items[node->parent],
				      (struct known_probe){node->call_index, routine->identity.key,
							   NOWHERE, true}));
	}
	return NULL;
}

static struct error *read_probes(struct probe_moves *moves, struct revision *revision)
{
	if (!revision->image.probe_file)
		return error_fix(error_new(FINDING_NO_PROBES,
					   "the profile is by pseudo probes, and %s has none",
					   revision->path),
				 "build it with -fpseudo-probe-for-profiling, and give it as it "
				 "was before stripping");
	SCOPED(vec_deinit) number_vec addresses = {0};
	SCOPED(vec_deinit) routine_vec routines = {0};
	SCOPED(probe_index_deinit) struct probe_index index = {0};
	vec_each(body, &revision->bodies)
		TRY_ALLOC(vec_push(&addresses, body->symbol.address));
	TRY(probe_index_build(&index, &revision->image, &addresses, revision->names,
			      &(trace_vec){0}, NULL));
	TRY(add_nodes(moves, revision, &index, &routines));
	vec_each(code, &index.code) {
		const struct body *body = body_at(revision, code->start);
		vec_each(placed, &code->probes) {
			const struct routine *routine = routines.items[placed->probe->node];
			TRY(body ? add_probe(moves, routine,
					     describe_probe(revision, body, placed, routine))
				 : NULL);
		}
	}
	return NULL;
}

struct error *probe_moves_read(struct probe_moves *moves, struct match *match)
{
	TRY(read_probes(moves, &match->old));
	return read_probes(moves, &match->new);
}

/* With `old`, lines are first moved to where they are now. */
static struct error *list_items(struct probed_routine *entry, struct routine *old)
{
	SCOPED(vec_deinit) number_vec places = {0};
	element_vec *items = &entry->items;
	TRY_ALLOC(vec_sort_by(&entry->probes, index));
	vec_each(probe, &entry->probes) {
		if (items->count == 0 || vec_last(items).position != probe->index)
			TRY_ALLOC(vec_push(items,
					   (struct element){.position = (uint32_t)probe->index}));
		uint32_t line = probe->line;
		if (old && line != NOWHERE) {
			TRY(move_site(old, sample_location(line, 0), &places));
			line = places.count ? location_line(places.items[0]) : NOWHERE - 1;
		}
		struct element *element = &vec_last(items);
		if (probe->callee)
			element->traits |= callee_traits(probe->callee);
		if (line != NOWHERE)
			element->traits |=
				callee_traits(hash_mix(line + 1, probe->is_call)) | trait_bit(line);
		element->hash = hash_mix(element->traits, probe->is_call);
	}
	return NULL;
}

static bool is_call_probe(const struct probed_routine *entry, uint64_t index, bool if_unknown)
{
	vec_each_with(probe, &entry->probes, index, index)
		return probe->is_call;
	return if_unknown;
}

struct error *move_probe(struct probe_moves *moves, struct routine *old, uint32_t index,
			 uint32_t *moved)
{
	const struct routine *new = routine_partner(old), *key = old;
	struct probed_routine *ours = map_find(&moves->routines, &key),
			      *theirs = map_find(&moves->routines, &new);
	bool has_same_graph = old->identity.shape == new->identity.shape;
	if (ours && theirs && !ours->is_judged) {
		ours->is_judged = true;
		/* Statements that have changed places leave the checksum as it was. */
		TRY(is_reordered(old, &ours->is_aligned));
		ours->is_aligned |= !has_same_graph;
		TRY(ours->is_aligned ? list_items(ours, old) : NULL);
		TRY(ours->is_aligned ? list_items(theirs, NULL) : NULL);
		TRY(align(&ours->items, &theirs->items, true));
	}
	*moved = has_same_graph && !(ours && ours->is_aligned) ? index : NOWHERE;
	if (!ours || !ours->is_aligned)
		return NULL;
	const struct element *element = element_at(&ours->items, index);
	bool is_call = is_call_probe(ours, index, false);
	if (index == ENTRY_PROBE)
		*moved = ENTRY_PROBE;
	else if (element && element->new_position != ENTRY_PROBE &&
		 is_call == is_call_probe(theirs, element->new_position, is_call))
		*moved = element->new_position;
	return NULL;
}

void probe_moves_deinit(struct probe_moves *moves)
{
	vec_each(entry, &moves->routines) {
		vec_deinit(&entry->probes);
		vec_deinit(&entry->items);
	}
	map_deinit(&moves->routines);
}
