/* Traces or points to BOLT's fdata. */
#include "binary/names.h"
#include "convert/bolt/bolt.h"
#include "convert/range_usage.h"
#include "flow/edges.h"
#include "flow/walk.h"
#include "profile/bolt/fdata_profile.h"

struct fdata_maker {
	struct conversion *conversion;
	struct fdata_profile *profile;
	struct bolt_names names;
	edge_vec edges; /* of points: from each to itself */
	MAP(struct used_name {
		const char *key;
		uint32_t index;
	}) functions;
	uint32_t outside; /* the index of the name for all other code */
};

static void fdata_maker_deinit(struct fdata_maker *maker)
{
	bolt_names_deinit(&maker->names);
	vec_deinit(&maker->edges);
	map_deinit(&maker->functions);
}

/* Makes an address that has no name 0, so that edges to all such places can be combined. */
static struct error *want_name(struct bolt_names *names, uint64_t *address)
{
	size_t index;
	TRY(bolt_names_want(names, *address, &index));
	if (index == NO_NAME)
		*address = 0;
	return NULL;
}

/* BOLT has no use for returns. */
static struct error *add_branches(const trace_vec *traces, struct bolt_names *names,
				  edge_vec *edges)
{
	vec_each(trace, traces) {
		struct edge edge = {trace->from, trace->to, trace->count, trace->mispredicted};
		TRY(want_name(names, &edge.to));
		if (!trace_has_branch(trace) || trace->kind == INSTRUCTION_RETURN)
			continue;
		TRY(want_name(names, &edge.from));
		if (edge.from || edge.to)
			TRY_ALLOC(vec_push(edges, edge));
	}
	return NULL;
}

static struct error *weigh_blocks(void *self, struct flow_function *function)
{
	const trace_vec *traces = &((struct fdata_maker *)self)->conversion->counts.traces;
	TRY(graph_note_traces(function, traces));
	TRY(graph_build(function, BLOCKS_OF_BOLT));
	return weigh_ranges(function, traces);
}

/* No branch record shows these edges, as control just runs on. */
static struct error *add_fall_throughs(void *self, struct flow_function *function)
{
	const struct instruction *all = function->code.instructions.items;
	vec_each(edge, &function->edges)
		if (edge->kind == EDGE_FALL_THROUGH && edge->count && !function->code.has_invalid)
			TRY_ALLOC(vec_push(&((struct fdata_maker *)self)->edges,
					   (struct edge){bolt_source_address(&all[edge->source]),
							 all[edge->source + 1].address, edge->count,
							 0}));
	return NULL;
}

static struct error *find_edges(struct fdata_maker *maker, struct range_usage *usage)
{
	struct conversion *conversion = maker->conversion;
	TRY(add_branches(&conversion->counts.traces, &maker->names, &maker->edges));
	TRY(walk_sampled_symbols(conversion->image, &conversion->counts,
				 (struct visitor){maker, weigh_blocks, add_fall_throughs, usage}));
	vec_deinit(&conversion->counts.traces);
	return edges_combine(&maker->edges);
}

static struct error *list_points(struct fdata_maker *maker)
{
	maker->profile->is_no_lbr = true;
	vec_each(name, maker->conversion->event_names) {
		SCOPED(writer_deinit) struct writer word = {0};
		put_event_name(&word, *name);
		put_char(&word, ':');
		TRY(writer_error(&word));
		TRY(fdata_add_event(maker->profile, (const char *)word.buffer.items,
				    word.buffer.count));
	}
	vec_each(point, &maker->conversion->counts.points) {
		uint64_t address = point->address;
		TRY(want_name(&maker->names, &address));
		TRY_ALLOC(
			vec_push(&maker->edges, (struct edge){address, address, point->count, 0}));
	}
	return NULL;
}

static struct error *find_place(struct fdata_maker *maker, uint64_t address, uint32_t *name,
				uint64_t *offset)
{
	size_t index, known = maker->functions.count;
	TRY(bolt_names_want(&maker->names, address, &index));
	const struct named_code *code = index == NO_NAME ? NULL : &maker->names.wanted.items[index];
	*name = maker->outside;
	if (!code || !code->name)
		return NULL;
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
	*name = used->index;
	*offset = address - code->origin;
	return NULL;
}

/* Adds up the counts of all edges, and of those that are in no function. */
static struct error *add_records(struct fdata_maker *maker, struct share *nameless)
{
	struct fdata_profile *profile = maker->profile;
	TRY(fdata_add_name(profile, "[unknown]", strlen("[unknown]"), FDATA_OUTSIDE,
			   &maker->outside));
	TRY_ALLOC(vec_reserve(&profile->records, maker->edges.count));
	profile->is_in_order = true;
	vec_each(edge, &maker->edges) {
		struct fdata_record record = {.mispredicted = edge->mispredicted,
					      .count = edge->count};
		TRY(find_place(maker, edge->from, &record.key.from, &record.key.from_offset));
		TRY(find_place(maker, edge->to, &record.key.to, &record.key.to_offset));
		bool has_name =
			record.key.from != maker->outside || record.key.to != maker->outside;
		TRY_ALLOC(!has_name || vec_push(&profile->records, record));
		nameless->part += has_name ? 0 : edge->count;
		nameless->whole += edge->count;
	}
	return NULL;
}

struct error *make_fdata(struct conversion *conversion, struct converted *result)
{
	SCOPED(fdata_maker_deinit)
	struct fdata_maker maker = {.conversion = conversion, .names.image = conversion->image};
	TRY_ALLOC(maker.profile = profile_create(&result->profile, &bolt_fdata_kind));
	bool is_plain = conversion->counts.points.count > 0;
	struct range_usage usage = {0};
	TRY(is_plain ? list_points(&maker) : find_edges(&maker, &usage));
	end_phase(conversion, "find edges");
	TRY(bolt_names_read(&maker.names));
	end_phase(conversion, "read names");
	struct share nameless = {0};
	TRY(add_records(&maker, &nameless));
	conversion->report->functions = maker.functions.count;

	static const char fix[] = "give the binary with its whole symbol table, or add %s";
	const char *path = conversion->image->symbol_file->path;
	if (maker.functions.count == 0)
		return error_fix(error_new(FINDING_NO_SYMBOLS,
					   "nothing that was sampled is in a function of %s", path),
				 fix, debug_option(conversion));
	TRY(warn_of_unusable_ranges(conversion, &usage));
	double unplaced = is_plain ? percent(nameless.part, nameless.whole)
				   : range_usage_unplaced(conversion, &usage);
	if (unplaced < UNPLACED_WORTH_A_WARNING)
		return NULL;
	return conversion_warn(
		conversion, error_fix(error_new(FINDING_NO_SYMBOLS,
						"%s has no symbol for %.1f%% of the code that ran",
						path, unplaced),
				      fix, debug_option(conversion)));
}
