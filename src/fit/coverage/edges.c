#include "fit/coverage/edges.h"

#include "fit/coverage/line_maxima.h"

struct edge_coverer {
	struct covering *covering;
	const struct edge_counts *counts;

	/* Of the located function. */
	struct flow_function *flow;
	traffic_vec traffic;
	number_vec inside; /* for each scope: the sum of the counts in it */
	line_maxima lines;
};

static void edge_coverer_deinit(struct edge_coverer *coverer)
{
	vec_deinit(&coverer->traffic);
	vec_deinit(&coverer->inside);
	map_deinit(&coverer->lines);
}

/* Each decision's number is its address, which no other has within 4 GiB. */
static struct error *cover_decisions(const struct covering *covering,
				     const struct flow_function *flow)
{
	vec_each(block, &flow->blocks) {
		const struct flow_edge *arms = block_decision(flow, block);
		if (!arms)
			continue;
		struct source_line place =
			covering_line(covering, flow->locations.items[arms->source]);
		uint32_t number = (uint32_t)flow->code.instructions.items[arms->source].address;
		for (uint32_t arm = 0; arm < 2 && place.file && place.line; arm++)
			TRY(cover_branch(covering->coverage, place.file, (uint32_t)place.line,
					 number, arm, arms[arm].count));
	}
	return NULL;
}

/* Of executions, or of samples. */
static uint64_t count_at(const struct edge_coverer *coverer, size_t at)
{
	return coverer->counts->is_sampled ? coverer->traffic.items[at].far_in
					   : coverer->flow->counts.items[at];
}

/*
 * A line of one inlined copy has the most executions of its instructions; or all their samples,
 * with those of the calls that were inlined there.
 */
static struct error *count_line(struct edge_coverer *coverer, size_t at)
{
	const struct covering *covering = coverer->covering;
	struct source_location location = covering->function.locations.items[at];
	uint64_t count = count_at(coverer, at);
	/* Padding has the line of whatever came before it. */
	if (coverer->flow->code.instructions.items[at].kind == INSTRUCTION_NOP &&
	    !(coverer->counts->is_sampled && count))
		return NULL;
	if (!coverer->counts->is_sampled)
		TRY(raise_line(&coverer->lines, location.scope, covering_line(covering, location),
			       count));
	do {
		const char *file = covering_line(covering, location).file;
		if (coverer->counts->is_sampled && file)
			TRY(cover_line(coverer->covering->coverage, file, location.line, count));
		add_to(&coverer->inside.items[location.scope], count);
	} while (flow_step_out(&covering->function, &location));
	return NULL;
}

/* At least 1 if anything in the scope ran. */
static uint64_t count_entries(const struct edge_coverer *coverer, size_t scope, size_t first)
{
	uint64_t inside = coverer->inside.items[scope], count = count_at(coverer, first);
	if (coverer->counts->is_sampled)
		return inside;
	uint64_t turns = scope == 0 ? MIN(coverer->traffic.items[first].near_in, count) : 0;
	return MAX(count - turns, inside > 0);
}

static struct error *cover_scopes(struct edge_coverer *coverer)
{
	const struct covering *covering = coverer->covering;
	for (size_t i = 0; i < covering->scopes.count; i++) {
		const struct scope *scope = &covering->function.debug->scopes.items[i];
		const struct scope_start *start = &covering->scopes.items[i];
		if (start->instruction == NO_INSTRUCTION || !start->declaration.file)
			continue;
		uint64_t entries = count_entries(coverer, i, start->instruction);
		TRY(cover_function(coverer->covering->coverage, start->declaration.file,
				   (uint32_t)start->declaration.line, scope->function->name,
				   entries));
		if (i > 0 && !coverer->counts->is_sampled)
			TRY(raise_line(&coverer->lines, scope->parent,
				       covering_line(covering, scope_call(scope)), entries));
	}
	return NULL;
}

static struct error *cover_entry(struct edge_coverer *coverer)
{
	const struct scope_start *start = coverer->covering->scopes.items;
	if (start->instruction == NO_INSTRUCTION || !start->declaration.file)
		return NULL;
	return cover_function(coverer->covering->coverage, start->declaration.file,
			      (uint32_t)start->declaration.line,
			      debug_function_name(coverer->covering->function.debug),
			      coverer->traffic.items[start->instruction].far_in);
}

static struct error *cover_located(struct edge_coverer *coverer, struct fit *fit)
{
	struct flow_function *flow = coverer->flow;
	const struct edge_counts *counts = coverer->counts;
	struct share found = {0};
	TRY(find_traffic(flow, &counts->edges, &coverer->traffic, &found));
	add_to(&fit->found, found.part);
	if (found.part < found.whole && !fit->example)
		fit->example = debug_function_name(flow->debug);
	if (numbers_include(&counts->entry_only, flow->entry))
		return cover_entry(coverer);

	if (!counts->is_sampled)
		TRY(weigh_traffic(flow, &counts->edges, &coverer->traffic));
	TRY(cover_decisions(coverer->covering, flow));
	TRY_ALLOC(vec_reset(&coverer->inside, flow->debug->scopes.count));
	map_clear(&coverer->lines);
	for (size_t i = 0; i < coverer->traffic.count; i++)
		TRY(count_line(coverer, i));
	TRY(cover_scopes(coverer));
	return cover_line_maxima(coverer->covering->coverage, &coverer->lines);
}

struct error *cover_edge_counts(struct edge_counts *counts, struct covering *covering,
				struct fit *fit)
{
	edge_vec *by_source = &counts->edges.by_source, *by_target = &counts->edges.by_target;
	TRY_ALLOC(vec_append(by_target, by_source->items, by_source->count));
	TRY_ALLOC(vec_sort_by(by_target, to) && vec_sort_by(by_source, from));
	TRY_ALLOC(numbers_sort_unique(&counts->entry_only));
	SCOPED(edge_coverer_deinit)
	struct edge_coverer coverer = {
		.covering = covering, .counts = counts, .flow = &covering->function};
	vec_each(function, &covering->debug.functions) {
		TRY(covering_locate(covering, function));
		TRY(cover_located(&coverer, fit));
	}
	vec_each(edge, by_source) {
		const uint64_t ends[] = {edge->from, edge->to};
		for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
			if (ends[i] && !debug_info_function_at(&covering->debug, ends[i]))
				add_to(&fit->without_lines, edge->count);
	}
	return NULL;
}

void edge_counts_deinit(struct edge_counts *counts)
{
	vec_deinit(&counts->edges.by_source);
	vec_deinit(&counts->edges.by_target);
	vec_deinit(&counts->entry_only);
}
