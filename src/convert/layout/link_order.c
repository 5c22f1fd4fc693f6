/* The sampled functions and their calls, as a graph for lld, or as an order for any linker. */
#include "base/symbol_names.h"
#include "binary/names.h"
#include "convert/layout/layout.h"
#include "convert/layout/order.h"
#include "convert/range_usage.h"
#include "flow/walk.h"
#include "profile/call_graph/call_graph.h"
#include "profile/symbol_order/symbol_order.h"

struct sampled_calls {
	struct conversion *conversion;
	symbol_vec symbols; /* one for each node */
	struct layout_graph graph;
	struct string_pool pool;
	named_symbol_vec names;
	struct share nameless;
};

static void sampled_calls_deinit(struct sampled_calls *calls)
{
	vec_deinit(&calls->symbols);
	layout_graph_deinit(&calls->graph);
	string_pool_deinit(&calls->pool);
	vec_deinit(&calls->names);
}

#define NO_NODE UINT64_MAX

static uint64_t node_at(const struct sampled_calls *calls, uint64_t address)
{
	size_t after = vec_upper_bound(&calls->symbols, address, address);
	const struct symbol *symbol = after ? &calls->symbols.items[after - 1] : NULL;
	return symbol && address - symbol->address < symbol->size ? after - 1 : NO_NODE;
}

static struct error *add_call(struct sampled_calls *calls, uint64_t from, uint64_t to,
			      uint64_t count)
{
	struct edge call = {node_at(calls, from), node_at(calls, to), count, 0};
	TRY_ALLOC(call.from == NO_NODE || call.to == NO_NODE || !count ||
		  vec_push(&calls->graph.edges, call));
	return NULL;
}

/* A function's count is of the bytes that ran in it. */
static struct error *add_traces(struct sampled_calls *calls)
{
	vec_each(trace, &calls->conversion->counts.traces) {
		uint64_t node = node_at(calls, trace->to);
		if (node == NO_NODE)
			continue;
		bool has_range = trace->end >= trace->to && node_at(calls, trace->end) == node;
		add_to(&calls->graph.nodes.items[node].count,
		       saturating_multiply(trace->count,
					   has_range ? trace->end - trace->to + 1 : 1));
		calls->nameless.part += trace_has_range(trace) ? trace->count : 0;
		if (trace->to == calls->symbols.items[node].address &&
		    trace_enters(trace, node_at(calls, trace->from) == node))
			TRY(add_call(calls, trace->from, trace->to, trace->count));
	}
	calls->nameless.whole = MAX(calls->conversion->range_weight, calls->nameless.part);
	calls->nameless.part = calls->nameless.whole - calls->nameless.part;
	return NULL;
}

/*
 * A sample counts for its nearest call, as in hfsort. That a call further out is long under way
 * does not make it frequent, so it counts once for each way in which it was seen.
 */
static struct error *add_points(struct sampled_calls *calls)
{
	const struct placed_counts *counts = &calls->conversion->counts;
	vec_each(point, &counts->points) {
		uint64_t node = node_at(calls, point->address);
		calls->nameless.whole += point->address ? point->count : 0;
		calls->nameless.part += point->address && node == NO_NODE ? point->count : 0;
		if (node != NO_NODE)
			add_to(&calls->graph.nodes.items[node].count, point->count);
		TRY(add_call(calls, counts->contexts.items[point->context].call, point->address,
			     point->count));
	}
	vec_each(context, &counts->contexts)
		TRY(add_call(calls, counts->contexts.items[context->parent].call, context->call,
			     1));
	return NULL;
}

/* .init and .fini are pieced together from the start files, so no linker moves what is in them. */
static bool is_movable(const struct elf *elf, uint64_t address)
{
	const struct elf_section *section = elf_code_section_at(elf, address);
	const char *name = section ? section->content.name : "";
	return strcmp(name, ".init") != 0 && strcmp(name, ".fini") != 0;
}

static struct error *find_calls(struct sampled_calls *calls)
{
	struct conversion *conversion = calls->conversion;
	struct image *image = conversion->image;
	SCOPED(vec_deinit) number_vec starts = {0};
	TRY(image_load_symbols(image));
	TRY(list_sampled_symbols(image, &conversion->counts, &calls->symbols));
	vec_each(symbol, &calls->symbols)
		TRY_ALLOC(
			(!is_movable(&image->elf, symbol->address) ||
			 vec_push(&starts, symbol->address)) &&
			vec_push(&calls->graph.nodes, (struct layout_node){.size = symbol->size}));
	TRY(conversion->counts.points.count ? add_points(calls) : add_traces(calls));
	TRY(edges_combine(&calls->graph.edges));
	TRY(name_functions_at(image, &starts, &calls->pool, &calls->names));
	end_phase(conversion, "find calls");
	return check_symbol_usage(conversion, calls->symbols.count,
				  percent(calls->nameless.part, calls->nameless.whole));
}

/* A linker knows a symbol without its version. NULL without memory. */
static const char *linker_name(struct string_pool *pool, const char *name)
{
	return intern_bytes(pool, name, strcspn(name, "@"));
}

static struct error *find_cold_parts(const struct image *image, struct symbol_order *order)
{
	SCOPED(string_pool_deinit) struct string_pool wanted = {0};
	SCOPED(writer_deinit) struct writer text = {0};
	vec_each(symbol, &order->symbols) {
		text.buffer.count = 0;
		put_format(&text, "%s" COLD_SUFFIX, symbol->key);
		TRY_ALLOC(intern(&wanted, writer_text(&text)) && !text.failure);
	}
	SCOPED(vec_deinit) named_symbol_vec found = {0};
	TRY(name_functions_at(image, &(number_vec){0}, &wanted, &found));
	vec_each(part, &found) {
		const char *name = string_pool_find(&order->texts, part->name,
						    strlen(part->name) - strlen(COLD_SUFFIX));
		map_find(&order->symbols, &name)->has_cold_part = true;
	}
	return NULL;
}

struct error *make_symbol_order(struct conversion *conversion, struct converted *result)
{
	SCOPED(sampled_calls_deinit) struct sampled_calls calls = {.conversion = conversion};
	struct symbol_order *order = profile_create(&result->profile, &symbol_order_kind);
	TRY_ALLOC(order);
	result->format = conversion->options->linker;
	TRY(find_calls(&calls));
	TRY(order_functions(&calls.graph));
	/* A function's section is named after any one of its aliases. */
	vec_each(node, &calls.graph.order)
		vec_each_with(alias, &calls.names, symbol.address,
			      calls.symbols.items[*node].address)
			TRY(symbol_order_add(order, linker_name(&order->texts, alias->name)));
	if (order->symbols.count == 0)
		return error_fix(
			error_new(FINDING_EMPTY_PROFILE,
				  "nothing that was sampled in %s can be moved by a linker",
				  conversion->image->elf.path),
			"record for longer");
	return result->format ? find_cold_parts(conversion->image, order) : NULL;
}

static const char *name_of(const struct sampled_calls *calls, uint64_t node,
			   struct string_pool *pool)
{
	const struct named_symbol *named =
		next_symbol_at(&calls->names, calls->symbols.items[node].address, NULL);
	return linker_name(pool, named ? named->name : "");
}

struct error *make_call_graph(struct conversion *conversion, struct converted *result)
{
	SCOPED(sampled_calls_deinit) struct sampled_calls calls = {.conversion = conversion};
	struct call_graph *graph = profile_create(&result->profile, &call_graph_kind);
	TRY_ALLOC(graph);
	TRY(find_calls(&calls));
	SCOPED(merging_deinit) struct merging merging = {0};
	vec_each(call, &calls.graph.edges) {
		struct call_pair pair = {name_of(&calls, call->from, &graph->texts),
					 name_of(&calls, call->to, &graph->texts)};
		TRY_ALLOC(pair.caller && pair.callee);
		if (*pair.caller && *pair.callee)
			TRY(call_graph_add(graph, pair, call->count, &merging));
	}
	if (graph->calls.count > 0)
		return NULL;
	return error_fix(error_new(FINDING_EMPTY_PROFILE,
				   "no call was seen from one function of %s to another",
				   conversion->image->elf.path),
			 "record branches or call chains (-g), or use -f symbol-order");
}
