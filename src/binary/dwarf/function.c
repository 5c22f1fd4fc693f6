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

static bool add_address(const struct debug_function *function, uint64_t address, struct code *code)
{
	return !debug_function_holds(function, address) ||
	       vec_push(&code->instructions, (struct instruction){.address = address});
}

/* The location changes only at a row, or at an end of an inlined call. */
struct error *debug_function_list_locations(const struct debug_function *function,
					    source_location_vec *locations)
{
	SCOPED(code_deinit) struct code code = {0};
	vec_each(part, &function->parts) {
		TRY_ALLOC(add_address(function, part->start, &code));
		vec_each(row, &part->rows)
			TRY_ALLOC(add_address(function, row->address, &code));
	}
	vec_each(range, &function->scope_ranges)
		TRY_ALLOC(add_address(function, range->start, &code) &&
			  add_address(function, range->start + range->size, &code));
	TRY_ALLOC(vec_sort_by(&code.instructions, address));
	return debug_function_locate(function, &code, locations);
}

void debug_function_deinit(struct debug_function *function)
{
	vec_each(part, &function->parts)
		vec_deinit(&part->rows);
	vec_deinit(&function->parts);
	vec_deinit(&function->scopes);
	vec_deinit(&function->scope_ranges);
}
