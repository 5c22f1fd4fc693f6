/* Propeller's two files: each function's hot blocks in order, and the order of functions. */
#include "base/symbol_names.h"
#include "base/workers.h"
#include "convert/layout/layout.h"
#include "convert/layout/namesakes.h"
#include "convert/layout/order.h"
#include "convert/range_usage.h"
#include "flow/mapped_graph.h"
#include "profile/propeller/clusters.h"
#include "profile/symbol_order/symbol_order.h"

/* The release that first reads `v1`, and the map that it first writes along with reading `g`. */
enum { FIRST_CLANG_WITH_V1 = 18, FIRST_MAP_WITH_COUNTS = 5 };

struct propeller {
	struct conversion *conversion;
	struct mapped_graph graph;
	struct function_names names; /* these three are as the map's functions */
	VEC(struct clustered_function) results;
	struct layout_graph functions;
};

static void propeller_deinit(struct propeller *propeller)
{
	mapped_graph_deinit(&propeller->graph);
	function_names_deinit(&propeller->names);
	vec_each(function, &propeller->results)
		clustered_function_deinit(function);
	vec_deinit(&propeller->results);
	layout_graph_deinit(&propeller->functions);
}

/* All of a function's landing pads must share a section. */
static struct error *list_hot_blocks(const struct mapped_graph *graph,
				     const struct mapped_function *function, number_vec *hot)
{
	const struct mapped_block *blocks = graph->map.blocks.items;
	bool has_hot_pad = false;
	for (size_t i = function->first; i < function->end; i++)
		has_hot_pad |= graph->counts.items[i] && (blocks[i].flags & BLOCK_IS_LANDING_PAD);
	for (size_t i = function->first; i < function->end; i++)
		if (i == function->first || graph->counts.items[i] ||
		    (has_hot_pad && (blocks[i].flags & BLOCK_IS_LANDING_PAD) &&
		     !graph->is_copy.items[i]))
			TRY_ALLOC(vec_push(hot, i));
	return NULL;
}

/* With these, clang can also match the blocks of a function that has changed. */
static struct error *add_counts(const struct mapped_graph *graph,
				const struct mapped_function *function,
				struct clustered_function *out)
{
	const struct mapped_block *blocks = graph->map.blocks.items;
	for (size_t i = function->first; i < function->end; i++) {
		if (graph->is_copy.items[i])
			continue;
		if (function->has_hashes)
			TRY_ALLOC(vec_push(&out->hashes,
					   (struct block_hash){blocks[i].id, blocks[i].hash}));
		TRY_ALLOC(vec_push(&out->counts, (struct block_count){blocks[i].id, NO_SUCCESSOR,
								      graph->counts.items[i]}));
		vec_each_with(edge, &graph->edges, from, i)
			TRY_ALLOC(vec_push(&out->counts,
					   (struct block_count){blocks[i].id, blocks[edge->to].id,
								edge->count}));
	}
	return NULL;
}

static struct error *lay_out_function(void *self, UNUSED size_t worker, size_t index)
{
	struct propeller *propeller = self;
	const struct mapped_graph *graph = &propeller->graph;
	const struct mapped_function *function = &graph->map.functions.items[index];
	SCOPED(vec_deinit) number_vec hot = {0};
	SCOPED(layout_graph_deinit) struct layout_graph blocks = {0};
	TRY(list_hot_blocks(graph, function, &hot));
	struct layout_node *total = &propeller->functions.nodes.items[index];
	vec_each(block, &hot) {
		struct layout_node node = {graph->map.blocks.items[*block].size,
					   graph->counts.items[*block]};
		TRY_ALLOC(vec_push(&blocks.nodes, node));
		total->size += node.size;
		total->count += node.count;
	}
	vec_each_within(edge, &graph->edges, from, function->first, function->end)
		TRY_ALLOC(!edge->count ||
			  vec_push(&blocks.edges,
				   (struct edge){numbers_below(&hot, edge->from),
						 numbers_below(&hot, edge->to), edge->count, 0}));
	TRY(order_blocks(&blocks));

	struct clustered_function *out = &propeller->results.items[index];
	vec_each(node, &blocks.order)
		TRY_ALLOC(vec_push(
			&out->blocks,
			(struct clustered_block){graph->map.blocks.items[hot.items[*node]].id,
						 .starts_cluster = *node == 0}));
	return function->version >= FIRST_MAP_WITH_COUNTS ? add_counts(graph, function, out) : NULL;
}

static struct error *order_all(struct propeller *propeller)
{
	const struct mapped_graph *graph = &propeller->graph;
	size_t count = graph->map.functions.count;
	TRY_ALLOC(vec_reset(&propeller->results, count) &&
		  vec_reset(&propeller->functions.nodes, count));
	TRY(workers_for(workers_available(), count, lay_out_function, propeller));
	vec_each(call, &graph->calls)
		TRY_ALLOC(vec_push(&propeller->functions.edges,
				   (struct edge){graph->function_of.items[call->from],
						 graph->function_of.items[call->to], call->count,
						 0}));
	TRY(edges_combine(&propeller->functions.edges));
	return order_functions(&propeller->functions);
}

static bool is_listed(const struct propeller *propeller, size_t index)
{
	return propeller->functions.nodes.items[index].count &&
	       propeller->names.functions.items[index].names.count;
}

static bool is_split(const struct propeller *propeller, size_t index)
{
	const struct mapped_function *function = &propeller->graph.map.functions.items[index];
	size_t blocks = 0;
	for (size_t i = function->first; i < function->end; i++)
		blocks += !propeller->graph.is_copy.items[i];
	return propeller->results.items[index].blocks.count < blocks;
}

/*
 * A cold part is named after the function, not after its aliases, and lld warns of a name that it
 * lacks. Only among a constructor's or destructor's is it known which is which.
 */
static struct error *add_cold_part(const text_vec *names, struct symbol_order *order)
{
	const char *chosen = NULL;
	vec_each(name, names) {
		SCOPED(writer_deinit) struct writer text = {0};
		put_format(&text, "%s" COLD_SUFFIX "%c", *name, '\0');
		TRY(writer_error(&text));
		if (names->count > 1)
			use_base_variant((char *)text.buffer.items, "1");
		const char *cold = intern(&order->texts, (const char *)text.buffer.items);
		TRY_ALLOC(cold);
		if (chosen && chosen != cold)
			return NULL;
		chosen = cold;
	}
	return symbol_order_add(order, chosen);
}

static struct error *add_symbols(const struct propeller *propeller, struct symbol_order *order)
{
	const struct function_name *named = propeller->names.functions.items;
	vec_each(index, &propeller->functions.order)
		vec_each(name, &named[*index].names)
			if (is_listed(propeller, *index))
				TRY(symbol_order_add(order, intern(&order->texts, *name)));
	vec_each(index, &propeller->functions.order)
		if (is_listed(propeller, *index) && is_split(propeller, *index))
			TRY(add_cold_part(&named[*index].names, order));
	return NULL;
}

static struct error *add_functions(struct propeller *propeller, struct cluster_profile *profile)
{
	for (size_t i = 0; i < propeller->results.count; i++) {
		const struct function_name *named = &propeller->names.functions.items[i];
		struct clustered_function *function = &propeller->results.items[i];
		if (!is_listed(propeller, i))
			continue;
		TRY_ALLOC(!named->module ||
			  (function->module = intern(&profile->texts, named->module)));
		vec_each(name, &named->names)
			TRY_ALLOC(vec_push(&function->names, intern(&profile->texts, *name)) &&
				  vec_last(&function->names));
		TRY_ALLOC(vec_push(&profile->functions, *function));
		*function = (struct clustered_function){0};
	}
	return NULL;
}

static struct error *check_map(struct propeller *propeller)
{
	struct conversion *conversion = propeller->conversion;
	const struct mapped_graph *graph = &propeller->graph;
	const char *path = conversion->image->elf.path;
	struct error *lack = error_fix(
		graph->map.is_present
			? error_new(FINDING_NO_ADDRESS_MAP,
				    "%s has no map of basic blocks for %.1f%% of the code that ran",
				    path, range_usage_unplaced(conversion, &graph->usage))
			: error_new(FINDING_NO_ADDRESS_MAP, "%s has no map of basic blocks", path),
		"build with clang -fbasic-block-address-map (before clang 19, "
		"-fbasic-block-sections=labels; with LTO, -Wl,--lto-basic-block-address-map), and "
		"record again");
	return check_range_usage(conversion, &graph->usage, lack, false);
}

struct error *make_propeller(struct conversion *conversion, struct converted *result)
{
	if (conversion->counts.points.count > 0)
		return error_fix(
			error_new(FINDING_NO_BRANCH_STACKS,
				  "Propeller needs branches, and %s has only plain samples",
				  conversion->image->elf.path),
			"record branches, or use -f symbol-order");
	SCOPED(propeller_deinit) struct propeller propeller = {.conversion = conversion};
	struct cluster_profile *profile = profile_create(&result->profile, &propeller_kind);
	struct symbol_order *order = profile_create(&result->second, &symbol_order_kind);
	TRY_ALLOC(profile && order);
	struct compilers compilers;
	TRY(image_find_compilers(conversion->image, &compilers));
	profile->version = !compilers.clang || compilers.clang >= FIRST_CLANG_WITH_V1;

	TRY(mapped_graph_build(&propeller.graph, conversion->image, &conversion->counts));
	TRY(check_map(&propeller));
	end_phase(conversion, "find edges");
	TRY(order_all(&propeller));
	end_phase(conversion, "lay out");
	TRY(name_mapped_functions(&propeller.names, conversion, &propeller.graph.map,
				  &propeller.functions, profile->version > 0));
	TRY(add_symbols(&propeller, order));
	TRY(add_functions(&propeller, profile));
	conversion->report->functions = profile->functions.count;
	return profile->functions.count ? NULL
					: error_fix(error_new(FINDING_EMPTY_PROFILE,
							      "nothing that was sampled is in a "
							      "named function of %s's .text",
							      conversion->image->elf.path),
						    "give the binary with its whole symbol table, "
						    "and record for longer");
}
