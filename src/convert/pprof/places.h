/* Addresses as pprof's locations: by DWARF where there is some, and else by symbol. */
#pragma once

#include "binary/dwarf/debug_info.h"
#include "convert/pprof/leaves.h"

#include <stdatomic.h>

/* One line of a location. The locations of a function share those of its inlined calls. */
struct frame {
	uint32_t function; /* its index plus 1, among its worker's; 0 if there is no line */
	uint32_t line;
	uint32_t caller; /* its index plus 1, in its group; or 0 */
};

struct place {
	uint64_t address; /* 0 stands for all code outside the binary */
	struct frame frame;
	bool is_hidden;	     /* Go's runtime would leave it out of a stack */
	atomic_bool is_used; /* by a sample */
};

/* The places in one function of the binary, and what was counted at them. */
struct place_group {
	uint64_t entry; /* 0 for the first group, which has what lies in no function */
	bool has_source;
	uint32_t worker;
	uint64_t first_id;
	VEC(struct place) places; /* in order of address */
	VEC(struct frame) calls;
	struct leaves leaves;
};

struct frame_function {
	struct frame_function_key {
		const char *name, *file;
		uint64_t start_line;
	} key;
	uint64_t id; /* in the file; 0 until it has one */
};

typedef MAP(struct frame_function) frame_function_map;

/* One thread's. */
struct place_worker {
	frame_function_map functions;
	struct window strings;
	struct leaf_counter counter;
	number_vec own;		       /* indexes of the addresses in the function in hand */
	VEC(uint32_t) calls_of_scopes; /* as frame.caller */
	VEC(uint32_t) scopes;	       /* on the way out to one that has its call */
};

struct place_index {
	uint32_t group, place;
};

/* Set the first two fields and `addresses`, and zero the rest. */
struct places {
	const struct conversion *conversion;
	struct string_pool *pool;
	number_vec addresses;	       /* in order, and with 0: all that can be asked for */
	VEC(struct place_index) known; /* for each of those */
	VEC(struct place_group) groups;
	VEC(struct place_worker) workers;
	struct range_usage usage;
};

/* Decodes the functions on all cores, and frees those of `debug`, whose names are in the pool. */
MUST_CHECK struct error *places_read(struct places *places, struct debug_info *debug);
void places_deinit(struct places *places);

struct known_place {
	struct place *place;
	uint64_t function; /* its entry, or 0 */
	uint64_t id;	   /* of its location */
};

static inline struct known_place place_in(const struct place_group *group, size_t index)
{
	return (struct known_place){&group->places.items[index], group->entry,
				    group->first_id + index};
}

/* For one of `addresses`. */
static inline struct known_place place_at(const struct places *places, uint64_t address)
{
	struct place_index at = places->known.items[numbers_below(&places->addresses, address)];
	return place_in(&places->groups.items[at.group], at.place);
}

/* The next line of a location, or NULL. */
static inline const struct frame *frame_caller(const struct place_group *group,
					       const struct frame *frame)
{
	return frame->caller ? &group->calls.items[frame->caller - 1] : NULL;
}
