/* Traces or points to BOLT's fdata. */
#include "base/workers.h"
#include "convert/bolt/bolt.h"
#include "convert/bolt/edges.h"
#include "profile/bolt/fdata_profile.h"

struct fdata_maker {
	struct bolt_edges edges;
	struct fdata_profile *profile;
	MAP(struct used_name {
		const char *key;
		uint32_t index;
	}) functions;
	VEC(uint32_t) names; /* for each of the wanted code, from 1: its name's index, or 0 */
	uint32_t outside;    /* the index of the name for all other code */
};

static void fdata_maker_deinit(struct fdata_maker *maker)
{
	bolt_edges_deinit(&maker->edges);
	map_deinit(&maker->functions);
	vec_deinit(&maker->names);
}

static struct error *weigh_blocks(void *edges, struct flow_function *function)
{
	return bolt_edges_weigh(edges, function);
}

static struct error *add_fall_throughs(void *self, struct flow_function *function)
{
	struct bolt_edges *edges = self;
	return bolt_edges_list_fall_throughs(edges, function, &edges->list);
}

static struct error *complete_edges(struct bolt_edges *edges)
{
	struct conversion *conversion = edges->conversion;
	TRY(walk_sampled_symbols(
		conversion->image, &conversion->counts,
		(struct visitor){edges, weigh_blocks, add_fall_throughs, &edges->usage}));
	vec_deinit(&conversion->counts.traces);
	TRY(edges_combine(&edges->list));
	return bolt_edges_restore_deleted_blocks(edges);
}

static struct error *add_events(struct fdata_profile *profile, const text_vec *names)
{
	profile->is_no_lbr = true;
	vec_each(name, names) {
		SCOPED(writer_deinit) struct writer word = {0};
		put_event_name(&word, *name);
		put_char(&word, ':');
		TRY(writer_error(&word));
		TRY(fdata_add_event(profile, (const char *)word.buffer.items, word.buffer.count));
	}
	return NULL;
}

/* Gives the index of its code among the wanted, plus 1; or 0 if it has no name. */
static uint32_t find_place(const struct bolt_edges *edges, uint64_t end, uint64_t *offset)
{
	const struct named_code *code = bolt_edges_locate(edges, end, offset);
	if (code && code->name)
		return (uint32_t)(code - edges->names.wanted.items) + 1;
	*offset = 0;
	return 0;
}

static struct error *place_edges(void *self, size_t first, size_t end)
{
	const struct fdata_maker *maker = self;
	for (size_t i = first; i < end; i++) {
		const struct edge *edge = &maker->edges.list.items[i];
		struct fdata_record record = {.mispredicted = edge->mispredicted,
					      .count = edge->count};
		record.key.from = find_place(&maker->edges, edge->from, &record.key.from_offset);
		record.key.to = find_place(&maker->edges, edge->to, &record.key.to_offset);
		maker->profile->records.items[i] = record;
	}
	return NULL;
}

/* Replaces what find_place gave with the index of its name. */
static struct error *find_name(struct fdata_maker *maker, uint32_t *place)
{
	uint32_t *name = &maker->names.items[*place];
	if (*name || !*place) {
		*place = *place ? *name : maker->outside;
		return NULL;
	}
	const struct named_code *code = &maker->edges.names.wanted.items[*place - 1];
	size_t known = maker->functions.count;
	struct used_name *used = map_insert(&maker->functions, &code->name);
	TRY_ALLOC(used);
	if (maker->functions.count > known) {
		if (strpbrk(code->name, "\r\n"))
			return error_fix(
				error_new(FINDING_UNWRITABLE_NAME,
					  "fdata cannot hold the function name '%s'", code->name),
				"use -f bolt-preagg, which has addresses in place of names");
		TRY(fdata_add_name(maker->profile, code->name, strlen(code->name), FDATA_GLOBAL,
				   &used->index));
	}
	*place = *name = used->index;
	return NULL;
}

static struct error *add_records(struct fdata_maker *maker)
{
	struct fdata_profile *profile = maker->profile;
	TRY(fdata_add_name(profile, "[unknown]", strlen("[unknown]"), FDATA_OUTSIDE,
			   &maker->outside));
	size_t count = maker->edges.list.count;
	TRY_ALLOC(vec_reserve(&profile->records, count) &&
		  vec_reset(&maker->names, maker->edges.names.wanted.count + 1));
	TRY(workers_for_stretches(count, place_edges, maker));
	profile->is_in_order = true;
	for (size_t i = 0; i < count; i++) {
		struct fdata_record record = profile->records.items[i];
		TRY(find_name(maker, &record.key.from));
		TRY(find_name(maker, &record.key.to));
		if (record.key.from != maker->outside || record.key.to != maker->outside)
			profile->records.items[profile->records.count++] = record;
	}
	return NULL;
}

struct error *make_fdata(struct conversion *conversion, struct profile *result)
{
	SCOPED(fdata_maker_deinit) struct fdata_maker maker = {.edges.conversion = conversion};
	TRY_ALLOC(maker.profile = profile_create(result, &bolt_fdata_kind));
	maker.profile->is_bolted = conversion->image->is_rewritten;
	TRY(bolt_edges_list(&maker.edges));
	if (has_plain_samples(&maker.edges))
		TRY(add_events(maker.profile, conversion->event_names));
	TRY(has_plain_samples(&maker.edges) ? edges_combine(&maker.edges.list)
					    : complete_edges(&maker.edges));
	end_phase(conversion, "find edges");
	TRY(bolt_names_read(&maker.edges.names));
	end_phase(conversion, "read names");
	TRY(add_records(&maker));
	return bolt_edges_judge(&maker.edges, maker.functions.count);
}
