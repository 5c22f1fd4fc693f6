#include "binary/dwarf/function.h"

static void leave_nameless_scopes(const struct debug_function *function,
				  source_location_vec *locations)
{
	const struct scope *scopes = function->scopes.items;
	bool all_named = true;
	vec_each(scope, &function->scopes)
		all_named &= scope->function->name != NULL;
	if (all_named)
		return;
	vec_each(location, locations)
		for (uint32_t index = location->scope; index != 0; index = scopes[index].parent)
			if (!scopes[index].function->name)
				*location = scope_call(&scopes[index]);
}

struct error *debug_function_locate(const struct debug_function *function, const struct code *code,
				    source_location_vec *locations)
{
	const struct instruction *instructions = code->instructions.items;
	size_t count = code->instructions.count, at = 0;
	TRY_ALLOC(vec_reset(locations, count));

	vec_each(part, &function->parts) {
		for (size_t rows = 0; at < count && instructions[at].address < part->end; at++) {
			while (rows < part->rows.count &&
			       part->rows.items[rows].address <= instructions[at].address)
				rows++;
			if (rows == 0)
				continue;
			locations->items[at].line = part->rows.items[rows - 1].line;
			locations->items[at].discriminator =
				part->rows.items[rows - 1].discriminator;
		}
	}
	vec_each(range, &function->scope_ranges) {
		at = vec_lower_bound(&code->instructions, address, range->start);
		for (; at < count && instructions[at].address - range->start < range->size; at++)
			locations->items[at].scope = range->scope;
	}
	leave_nameless_scopes(function, locations);
	return NULL;
}

void debug_function_deinit(struct debug_function *function)
{
	vec_each(part, &function->parts)
		vec_deinit(&part->rows);
	vec_deinit(&function->parts);
	vec_deinit(&function->scopes);
	vec_deinit(&function->scope_ranges);
}
