/*
 * The names by which clang is to find each function. Its entry applies to every function of that
 * name, unless it also names the source file.
 */
#pragma once

#include "binary/address_map.h"
#include "binary/names.h"
#include "convert/conversion.h"
#include "convert/layout/order.h"

/* A zeroed one is empty. */
struct function_names {
	VEC(struct function_name {
		text_vec names; /* none if it is to be left out */
		const char *module;
		bool has_namesake;
	}) functions; /* as the map's */
	struct string_pool pool;
};

/* `weights` has a node for each of the map's functions. */
MUST_CHECK struct error *name_mapped_functions(struct function_names *names,
					       struct conversion *conversion,
					       const struct address_map *map,
					       const struct layout_graph *weights,
					       bool may_name_modules);
void function_names_deinit(struct function_names *names);
