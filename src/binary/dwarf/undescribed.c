#include "binary/dwarf/undescribed.h"

static struct error *add_function(struct walker *walker, const struct symbol *symbol,
				  struct window *strings)
{
	const char *name;
	TRY(window_string(strings, symbol->name, &name));
	struct source_function *source = arena_new(walker->origins.arena, struct source_function);
	TRY_ALLOC(source);
	source->name = intern(walker->origins.names, name);
	struct debug_function *function = source->name ? vec_add(&walker->functions) : NULL;
	TRY_ALLOC(function);
	function->entry = symbol->address;
	struct function_part part = {.start = symbol->address,
				     .end = saturating_add(symbol->address, symbol->size)};
	TRY_ALLOC(vec_push(&function->scopes, (struct scope){.function = source}));
	TRY_ALLOC(vec_push(&function->parts, part));
	return NULL;
}

struct error *add_undescribed_functions(struct walker *walker, size_t first,
					const range_vec *unit_code, const struct symbols *symbols)
{
	range_vec *described = &walker->ranges;
	described->count = 0;
	for (size_t i = first; i < walker->functions.count; i++)
		vec_each(part, &walker->functions.items[i].parts)
			TRY_ALLOC(vec_push(described, (struct range){part->start, part->end}));
	TRY_ALLOC(vec_sort_by(described, end));

	SCOPED(window_deinit) struct window strings = {.section = &symbols->names};
	const symbol_vec *all = &symbols->functions;
	vec_each(range, unit_code) {
		vec_each_within(symbol, all, address, range->start, range->end)
			if (!range_at(described, symbol->address))
				TRY(add_function(walker, symbol, &strings));
	}
	return NULL;
}
