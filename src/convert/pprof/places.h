/* Addresses as pprof's locations: by DWARF where there is some, and else by symbol. */
#pragma once

#include "binary/dwarf/debug_info.h"
#include "convert/conversion.h"
#include "flow/function.h"
#include "profile/pprof/profile.h"

struct place {
	uint64_t key; /* an address; 0 stands for all code outside the binary */
	const struct pprof_location *location;
	uint64_t function; /* its entry, or 0 */
	bool has_source;
	bool is_hidden; /* Go's runtime would leave it out of a stack */
};

/* Set the first three fields, `strings.section` and `function.image`, and zero the rest. */
struct places {
	const struct image *image;
	const struct debug_info *debug; /* its names are in the pool of `profile` */
	struct pprof *profile;
	struct window strings;
	struct flow_function function; /* the one in hand */
	MAP(struct place) known;
};

/* Takes in hand the function that holds `address`, or none. Ask in order of address. */
MUST_CHECK struct error *places_turn_to(struct places *places, uint64_t address);
/* Makes an address known. Likewise in order. */
MUST_CHECK struct error *places_learn(struct places *places, uint64_t address);
/* The same for an address in the function in hand, which stays so even if functions overlap. */
MUST_CHECK struct error *places_learn_in_hand(struct places *places, uint64_t address);
void places_deinit(struct places *places);

/* Of an address that is known. */
static inline const struct place *place_at(const struct places *places, uint64_t address)
{
	return map_find(&places->known, &address);
}
