#include "convert/pprof/chains.h"

#include "base/trie_order.h"
#include "base/workers.h"

struct error *renumber_contexts(struct placed_counts *counts)
{
	SCOPED(vec_deinit) trie_node_vec nodes = {0};
	TRY_ALLOC(vec_reserve(&nodes, counts->contexts.count));
	vec_each(context, &counts->contexts)
		nodes.items[nodes.count++] = (struct trie_node){context->call, context->parent, 0};
	TRY(trie_number(&nodes));
	counts->contexts.count = 0;
	vec_each(node, &nodes) {
		counts->contexts.items[node->number] =
			(struct call_context){node->label, nodes.items[node->parent].number};
		counts->contexts.count = MAX(counts->contexts.count, node->number + (size_t)1);
	}
	vec_each(trace, &counts->traces)
		trace->context = nodes.items[trace->context].number;
	vec_each(point, &counts->points)
		point->context = nodes.items[point->context].number;
	return NULL;
}

struct learning {
	number_vec entries;
	VEC(struct call_map) maps; /* for each worker */
};

static void learning_deinit(struct learning *learning)
{
	vec_each(map, &learning->maps)
		call_map_deinit(map);
	vec_deinit(&learning->maps);
	vec_deinit(&learning->entries);
}

static struct error *learn_one(void *shared, size_t worker, size_t index)
{
	struct learning *learning = shared;
	return call_map_learn(&learning->maps.items[worker], learning->entries.items[index]);
}

/* As call_map_learn for each, on all cores. They are in order. */
static struct error *learn_all(struct call_map *call_map, const number_vec *addresses)
{
	SCOPED(learning_deinit) struct learning learning = {0};
	const struct symbol *last = NULL;
	vec_each(address, addresses) {
		const struct symbol *symbol = symbols_function_at(call_map->symbols, *address);
		if (symbol && symbol != last && !map_find(&call_map->known, &symbol->address))
			TRY_ALLOC(vec_push(&learning.entries, symbol->address));
		last = symbol ?: last;
	}
	TRY_ALLOC(vec_reset(&learning.maps, workers_available()));
	vec_each(map, &learning.maps)
		*map = (struct call_map){call_map->symbols, .code.elf = call_map->code.elf};
	TRY(workers_for(learning.maps.count, learning.entries.count, learn_one, &learning));
	vec_each(map, &learning.maps) {
		vec_each(calls, &map->known) {
			struct function_calls *kept = map_insert(&call_map->known, &calls->key);
			TRY_ALLOC(kept);
			*kept = *calls;
			*calls = (struct function_calls){0};
		}
	}
	return NULL;
}

/* The skipped calls lie in functions that the chain calls. */
static struct error *learn_callees(const struct placed_counts *counts, struct call_map *call_map)
{
	SCOPED(vec_deinit) number_vec callees = {0};
	vec_each(context, &counts->contexts)
		TRY_ALLOC(vec_push(&callees, call_map_target(call_map, context->call)));
	TRY_ALLOC(numbers_sort_unique(&callees));
	return learn_all(call_map, &callees);
}

struct error *list_skipped_calls(const struct placed_counts *counts, struct call_map *call_map,
				 number_vec *addresses)
{
	TRY(learn_all(call_map, addresses));
	if (counts->traces.count > 0)
		return NULL;
	TRY(learn_callees(counts, call_map));

	SCOPED(vec_deinit) number_vec leaves = {0};
	vec_each(point, &counts->points) {
		const struct function_calls *calls = call_map_at(call_map, point->address);
		uint64_t call = counts->contexts.items[point->context].call;
		if (calls && (range_at(&calls->frameless, point->address) ||
			      call_map_misses(call_map, call, point->address)))
			TRY_ALLOC(vec_push(&leaves, calls->key));
	}
	TRY_ALLOC(numbers_sort_unique(&leaves));
	vec_each(calls, &call_map->known) {
		vec_each(site, &calls->sites) {
			size_t at = numbers_below(&leaves, site->target);
			if (at < leaves.count &&
			    (!site->target || leaves.items[at] == site->target))
				TRY_ALLOC(vec_push(addresses, site->last_byte));
		}
	}
	TRY_ALLOC(numbers_sort_unique(addresses));
	return NULL;
}
