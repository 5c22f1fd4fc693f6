/* BOLT's fdata. A function whose code is the same keeps its offsets; see blocks.h for the rest. */
#include "base/workers.h"
#include "profile/bolt/fdata_profile.h"
#include "profile/bolt/symbol.h"
#include "rebase/blocks.h"
#include "rebase/kinds.h"

/* What one name of the profile stands for. */
struct named_body {
	bool is_function;	 /* and not a stub, data, or code outside the binary */
	const struct body *body; /* in the old binary; or NULL */
	uint64_t base;		 /* the offset in it of the name's symbol */
	uint32_t new_name;
	bool is_renamed;
	/* If its code has changed. */
	moved_edge_vec edges;
	struct share edge_weight;
	uint64_t misfit;
};

struct record_end {
	uint64_t name;
	uint64_t end; /* twice the index of its record, and one more for a target */
};

/* In place of an offset: the record is an edge within a changed function. */
#define AMONG_EDGES (NO_OFFSET - 1)

struct fdata_mover {
	struct rebasing *rebasing;
	const struct fdata_profile *old;
	struct profile result;
	VEC(struct named_body) names;
	VEC(struct record_end) ends;
	number_vec offsets;	    /* for each end */
	VEC(struct block_map) maps; /* for each worker */
};

static void fdata_mover_deinit(struct fdata_mover *mover)
{
	profile_close(&mover->result);
	vec_each(name, &mover->names)
		vec_deinit(&name->edges);
	vec_each(map, &mover->maps)
		block_map_deinit(map);
	vec_deinit(&mover->names);
	vec_deinit(&mover->ends);
	vec_deinit(&mover->offsets);
	vec_deinit(&mover->maps);
}

static struct error *want_functions(struct fdata_mover *mover)
{
	SCOPED(writer_deinit) struct writer symbol = {0};
	TRY_ALLOC(vec_reset(&mover->names, mover->old->names.count));
	for (uint32_t i = 0; i < mover->names.count; i++) {
		const char *name = fdata_function(mover->old, i);
		mover->names.items[i].is_function =
			name && mover->old->names.items[i].flag < FDATA_MEMORY &&
			!is_bolt_stub(name);
		if (mover->names.items[i].is_function)
			TRY(match_want(&mover->rebasing->match, bolt_symbol(name, &symbol)));
	}
	return writer_error(&symbol);
}

static struct error *find_old_bodies(struct fdata_mover *mover)
{
	struct revision *old = &mover->rebasing->match.old;
	SCOPED(bolt_names_deinit) struct bolt_names names = {.image = &old->image};
	for (uint32_t i = 0; i < mover->names.count; i++)
		if (mover->names.items[i].is_function)
			TRY(bolt_names_want_symbol(&names, fdata_function(mover->old, i)));
	TRY(bolt_names_read(&names));
	for (uint32_t i = 0; i < mover->names.count; i++) {
		struct named_body *name = &mover->names.items[i];
		const struct symbol *symbol =
			name->is_function
				? bolt_names_find_symbol(&names, fdata_function(mover->old, i))
				: NULL;
		name->body = symbol ? body_at(old, symbol->address) : NULL;
		name->base = name->body ? symbol->address - name->body->symbol.address : 0;
	}
	return NULL;
}

static struct error *find_new_names(struct fdata_mover *mover)
{
	SCOPED(bolt_names_deinit)
	struct bolt_names names = {.image = &mover->rebasing->match.new.image};
	vec_each(name, &mover->names)
		if (body_partner(name->body))
			TRY(bolt_names_want(&names, body_partner(name->body)->symbol.address,
					    &(size_t){0}));
	TRY(bolt_names_read(&names));
	for (uint32_t i = 0; i < mover->names.count; i++) {
		struct named_body *name = &mover->names.items[i];
		struct fdata_name text = mover->old->names.items[i];
		const struct body *new = body_partner(name->body);
		const char *spelling =
			new ? bolt_names_at(&names, new->symbol.address)->name : NULL;
		name->is_renamed = new && new->identity.name != name->body->identity.name;
		if (spelling && !strpbrk(spelling, "\r\n"))
			text = (struct fdata_name){
				.text = spelling, (uint32_t)strlen(spelling), FDATA_GLOBAL};
		else if (new)
			name->body = NULL;
		TRY(fdata_add_name(mover->result.model, text.text, text.length, text.flag,
				   &name->new_name));
	}
	return NULL;
}

static bool keeps_offsets(const struct body *body)
{
	return is_unchanged(body) && body->layout == body_partner(body)->layout;
}

static struct error *move_end(struct fdata_mover *mover, struct block_map *map, uint64_t end,
			      struct named_body *name)
{
	const struct fdata_record *record = &mover->old->records.items[end / 2];
	uint64_t from = name->base + record->key.from_offset,
		 to = name->base + record->key.to_offset, *moved = &mover->offsets.items[end];
	if (keeps_offsets(name->body)) {
		*moved = end % 2 ? to : from;
		*moved = *moved < name->body->symbol.size ? *moved : NO_OFFSET;
		add_to(&name->misfit, *moved == NO_OFFSET && end % 2 == 0 ? record->count : 0);
	} else if (!mover->old->is_no_lbr && record->key.from == record->key.to &&
		   (to != 0 || !is_call_at(map, from))) {
		bool fits = true;
		*moved = AMONG_EDGES;
		if (end % 2 == 0)
			TRY(block_map_add_edge(
				map,
				(struct moved_edge){from, to, record->count, record->mispredicted},
				&fits));
		add_to(&name->edge_weight.whole, end % 2 ? 0 : record->count);
		add_to(&name->misfit, fits ? 0 : record->count);
	} else {
		*moved = end % 2 || mover->old->is_no_lbr ? move_block(map, to)
							  : move_exit(map, from);
	}
	return NULL;
}

static struct error *move_ends(void *shared, size_t worker, size_t index)
{
	struct fdata_mover *mover = shared;
	struct named_body *name = &mover->names.items[index];
	struct block_map *map = &mover->maps.items[worker];
	if (!body_partner(name->body))
		return NULL;
	map->match = &mover->rebasing->match;
	TRY(keeps_offsets(name->body) ? NULL : block_map_build(map, name->body));
	vec_each_with(each, &mover->ends, name, index)
		TRY(move_end(mover, map, each->end, name));
	return keeps_offsets(name->body) ? NULL
					 : move_edges(map, &name->edges, &name->edge_weight.part);
}

static struct error *list_ends(struct fdata_mover *mover)
{
	struct match *match = &mover->rebasing->match;
	for (uint64_t end = 0; end < 2 * mover->old->records.count; end++) {
		const struct fdata_record_key *key = &mover->old->records.items[end / 2].key;
		uint32_t name = end % 2 ? key->to : key->from;
		/* Data has moved too, and nothing says where. */
		bool stays = !mover->names.items[name].is_function &&
			     mover->old->names.items[name].flag < FDATA_MEMORY;
		TRY_ALLOC(vec_push(&mover->ends, (struct record_end){name, end}) &&
			  vec_push(&mover->offsets, !stays    ? NO_OFFSET
						    : end % 2 ? key->to_offset
							      : key->from_offset));
	}
	TRY_ALLOC(vec_sort_by(&mover->ends, name) && vec_reset(&mover->maps, workers_available()));
	vec_each(name, &mover->names)
		if (body_partner(name->body) && !keeps_offsets(name->body)) {
			TRY(image_load_hidden_entries(&match->old.image));
			return image_load_hidden_entries(&match->new.image);
		}
	return NULL;
}

/* BOLT takes blocks without counts for cold, so half a profile is worse than none. */
static bool is_given_up(const struct named_body *name)
{
	return name->edge_weight.part < name->edge_weight.whole / 2;
}

static struct error *add_record(struct fdata_mover *mover, struct fdata_record record,
				const uint64_t offsets[2], struct merging *merging)
{
	const struct named_body *from = &mover->names.items[record.key.from],
				*to = &mover->names.items[record.key.to];
	if (offsets[0] == AMONG_EDGES || fdata_is_load(mover->old, &record))
		return NULL;
	bool lacks_source = offsets[0] == NO_OFFSET || is_given_up(from);
	if (lacks_source || offsets[1] == NO_OFFSET || is_given_up(to)) {
		uint32_t blamed = lacks_source ? record.key.from : record.key.to;
		const struct body *body = mover->names.items[blamed].body;
		return count_loss(mover->rebasing, mover->old->names.items[blamed].text,
				  !body		       ? NOT_IN_OLD_BINARY
				  : body_partner(body) ? CODE_CHANGED
						       : FUNCTION_GONE,
				  record.count);
	}
	bool has_moved = offsets[0] != record.key.from_offset || offsets[1] != record.key.to_offset;
	count_fate(mover->rebasing,
		   from->is_renamed || to->is_renamed ? RENAMED
		   : has_moved			      ? MOVED
						      : KEPT,
		   record.count);
	record.key =
		(struct fdata_record_key){from->new_name, to->new_name, offsets[0], offsets[1]};
	return fdata_add_record(mover->result.model, &record, merging);
}

static struct error *add_edges(struct fdata_mover *mover, uint32_t index, struct merging *merging)
{
	const struct named_body *name = &mover->names.items[index];
	struct share weight = name->edge_weight;
	uint64_t placed = is_given_up(name) ? 0 : MIN(weight.part, weight.whole);
	add_to(&mover->rebasing->misfit, name->misfit);
	count_fate(mover->rebasing, name->is_renamed ? RENAMED : MOVED, placed);
	TRY(count_loss(mover->rebasing, mover->old->names.items[index].text, CODE_CHANGED,
		       weight.whole - placed));
	for (size_t i = 0; placed > 0 && i < name->edges.count; i++) {
		const struct moved_edge *edge = &name->edges.items[i];
		TRY(fdata_add_record(mover->result.model,
				     &(struct fdata_record){
					     {name->new_name, name->new_name, edge->from, edge->to},
					     edge->mispredicted,
					     edge->count},
				     merging));
	}
	return NULL;
}

struct error *rebase_fdata(struct rebasing *rebasing)
{
	SCOPED(fdata_mover_deinit)
	struct fdata_mover mover = {rebasing, .old = rebasing->profile.model};
	SCOPED(merging_deinit) struct merging merging = {0};
	struct fdata_profile *result = profile_create(&mover.result, &bolt_fdata_kind);
	TRY_ALLOC(result);
	result->is_no_lbr = mover.old->is_no_lbr;
	result->is_bolted = mover.old->is_bolted;
	vec_each(event, &mover.old->events)
		TRY(fdata_add_event(result, *event, strlen(*event)));
	TRY(want_functions(&mover));
	TRY(match_read(&rebasing->match, BY_SYMBOLS));
	TRY(match_pair(&rebasing->match));
	TRY(find_old_bodies(&mover));
	TRY(find_new_names(&mover));
	TRY(list_ends(&mover));
	TRY(workers_for(mover.maps.count, mover.names.count, move_ends, &mover));
	for (size_t i = 0; i < mover.old->records.count; i++)
		TRY(add_record(&mover, mover.old->records.items[i], &mover.offsets.items[2 * i],
			       &merging));
	for (uint32_t i = 0; i < mover.names.count; i++)
		TRY(add_edges(&mover, i, &merging));
	struct profile old = rebasing->profile;
	rebasing->profile = mover.result;
	mover.result = old;
	return NULL;
}
