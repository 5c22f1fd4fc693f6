#include "flow/walk.h"

#include "base/workers.h"

struct function_walk {
	const struct symbol *symbols;
	struct debug_function *described;
	struct visitor visitor;
	VEC(struct flow_function) functions; /* for each worker */
	pthread_mutex_t lock;
};

static struct error *visit(void *shared, size_t worker, size_t index)
{
	struct function_walk *walk = shared;
	const struct visitor *visitor = &walk->visitor;
	struct flow_function *function = &walk->functions.items[worker];
	function->index = index;
	function->worker = worker;
	TRY(walk->symbols ? flow_load(function, &walk->symbols[index], NULL)
			  : flow_load(function, NULL, &walk->described[index]));
	function->usage.undecodable_functions += function->code.has_invalid;
	if (visitor->visit)
		TRY(visitor->visit(visitor->self, function));
	if (!visitor->gather)
		return NULL;
	pthread_mutex_lock(&walk->lock);
	struct error *error = visitor->gather(visitor->self, function);
	pthread_mutex_unlock(&walk->lock);
	return error;
}

static struct error *run(struct function_walk *walk, const struct image *image, size_t count)
{
	walk->lock = BRIEF_LOCK;
	TRY_ALLOC(vec_reset(&walk->functions, workers_available()));
	vec_each(function, &walk->functions)
		function->image = image;
	struct error *error = workers_for(walk->functions.count, count, visit, walk);

	struct range_usage unwanted = {0},
			   *sum = walk->visitor.usage ? walk->visitor.usage : &unwanted;
	vec_each(function, &walk->functions) {
		sum->used += function->usage.used;
		sum->impossible += function->usage.impossible;
		sum->undecodable_functions += function->usage.undecodable_functions;
		flow_function_deinit(function);
	}
	vec_deinit(&walk->functions);
	return error;
}

struct error *walk_symbols(const struct image *image, const symbol_vec *symbols,
			   struct visitor visitor)
{
	return run(&(struct function_walk){.symbols = symbols->items, .visitor = visitor}, image,
		   symbols->count);
}

struct error *walk_debug_functions(const struct image *image, debug_function_vec *functions,
				   struct visitor visitor)
{
	return run(&(struct function_walk){.described = functions->items, .visitor = visitor},
		   image, functions->count);
}

struct error *list_function_at(const struct image *image, uint64_t address, symbol_vec *list)
{
	if (list->count > 0 && address - vec_last(list).address < vec_last(list).size)
		return NULL;
	const struct symbol *symbol = symbols_function_at(&image->symbols, address);
	TRY_ALLOC(!symbol || vec_push(list, *symbol));
	return NULL;
}

struct error *walk_sampled_symbols(struct image *image, const struct placed_counts *counts,
				   struct visitor visitor)
{
	SCOPED(vec_deinit) symbol_vec sampled = {0};
	TRY(image_load_symbols(image));
	if (counts->points.count > 0)
		vec_each(point, &counts->points)
			TRY(list_function_at(image, point->address, &sampled));
	else
		vec_each(trace, &counts->traces)
			TRY(list_function_at(image, trace->to, &sampled));
	return walk_symbols(image, &sampled, visitor);
}

struct error *list_sampled_symbols(const struct image *image, const struct placed_counts *counts,
				   symbol_vec *list)
{
	SCOPED(vec_deinit) number_vec addresses = {0};
	TRY(list_sampled_addresses(counts, &addresses));
	vec_each(address, &addresses)
		TRY(list_function_at(image, *address, list));
	return NULL;
}
