#include "binary/dwarf/parts.h"

#include "base/symbol_names.h"

enum { X86_JUMP_SIZE = 5 };

void clip_to_symbols(range_vec *ranges, const struct symbols *symbols)
{
	vec_each(range, ranges) {
		const struct symbol *symbol = symbols_function_at(symbols, range->start);
		uint64_t end = symbol ? saturating_add(symbol->address, symbol->size) : range->end;
		if (end < range->end && range->end - end <= X86_JUMP_SIZE)
			range->end = end;
	}
}

struct error *find_entry_part(const range_vec *parts, const struct symbols *symbols,
			      struct window *names, uint64_t *entry)
{
	vec_each(part, parts) {
		const struct symbol *symbol = symbols_function_at(symbols, part->start);
		if (!symbol || symbol->address != part->start)
			continue;
		const char *name = "";
		if (symbol->is_local)
			TRY(window_string(names, symbol->name, &name));
		if (!name[length_without(name, SUFFIX_SECTION)]) {
			*entry = part->start;
			break;
		}
	}
	return NULL;
}

struct original {
	const char *key; /* its name */
	const struct source_function *function;
};

/* The interned name of the function that this was outlined from, or NULL. */
static const char *name_of_original(const struct debug_function *function,
				    struct string_pool *names)
{
	const struct source_function *source = function->scopes.items[0].function;
	if (source->line != 0 || !has_suffix(source->name, SUFFIX_OUTLINED))
		return NULL;
	return string_pool_find(names, source->name,
				length_without(source->name, SUFFIX_OUTLINED | SUFFIX_LTO));
}

struct error *rejoin_outlined_code(debug_function_vec *functions, struct string_pool *names)
{
	SCOPED(map_deinit) MAP(struct original) originals = {0};
	vec_each(function, functions) {
		const char *name = name_of_original(function, names);
		TRY_ALLOC(!name || map_insert(&originals, &name));
	}
	if (originals.count == 0)
		return NULL;
	vec_each(function, functions)
		vec_each(scope, &function->scopes) {
			struct original *original = map_find(&originals, &scope->function->name);
			if (original && !original->function)
				original->function = scope->function;
		}
	vec_each(function, functions) {
		const char *name = name_of_original(function, names);
		const struct original *original = map_find(&originals, &name);
		function->is_outlined = original && original->function;
		if (function->is_outlined)
			function->scopes.items[0].function = original->function;
	}
	return NULL;
}
