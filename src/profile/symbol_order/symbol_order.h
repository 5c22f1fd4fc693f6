/* The order in which a linker is to place functions. */
#pragma once

#include "profile/kind.h"

enum linker { LINKER_LLD, LINKER_GOLD, LINKER_BFD };

struct symbol_order {
	enum linker linker; /* that it was read for */
	MAP(struct ordered_symbol {
		const char *key;
		bool has_cold_part; /* whose section is not to be taken for its own */
	}) symbols;
	struct string_pool texts;
};

/* `name` is one of its texts, or NULL for a lack of memory. A repeated name is left out. */
MUST_CHECK static inline struct error *symbol_order_add(struct symbol_order *order,
							const char *name)
{
	TRY_ALLOC(name && (!*name || map_insert(&order->symbols, &name)));
	return NULL;
}
