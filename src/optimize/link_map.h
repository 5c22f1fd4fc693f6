/* The map that GNU ld, gold, lld or mold writes with -Map: where each object's code went. */
#pragma once

#include "base/error.h"
#include "base/string_pool.h"
#include "binary/range.h"

struct input_section {
	uint64_t start, end;
	const char *object; /* interned, such as "lib/libz.a(inflate.o)" */
	/* It is .text.hot, where GCC and LLVM put the functions that the profile shows to be hot.
	 */
	bool is_hot;
};

/* A zeroed one is empty. */
struct link_map {
	struct range text;		    /* the output section, by which to tell the binary */
	VEC(struct input_section) sections; /* of code, in order */
	struct string_pool objects;
};

/* Passes over what it does not know. */
MUST_CHECK struct error *link_map_open(struct link_map *map, const char *path);
/* NULL if none holds `address`. */
const struct input_section *link_map_section_at(const struct link_map *map, uint64_t address);
void link_map_deinit(struct link_map *map);
