/* Turning counts at addresses, in calling contexts, into a pprof profile's samples. */
#pragma once

#include "convert/pprof/callers.h"

struct amount {
	uint64_t samples, periods;
};

/* Set the first four fields, and zero the rest. */
struct stacks {
	const struct conversion *conversion;
	const struct callers *callers;
	struct pprof *profile;
	uint64_t mean_period;			   /* 0 if periods are not to be used */
	VEC(const struct pprof_location *) frames; /* of the stack in hand, the leaf first */
};

/* The address is known to `callers->places`. A second sample type gets the periods. */
MUST_CHECK struct error *stacks_add(struct stacks *stacks, uint64_t address, uint32_t context,
				    struct amount amount);
void stacks_deinit(struct stacks *stacks);
