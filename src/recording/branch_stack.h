/* From the run-time addresses of a branch stack to file offsets, for all targets at once. */
#pragma once

#include "recording/events.h"

static ALWAYS_INLINE struct perf_branch branch_at(const uint8_t *entries, size_t index)
{
	const uint8_t *entry = entries + index * sizeof(struct perf_branch);
	return (struct perf_branch){load_number(entry, 8), load_number(entry + 8, 8),
				    load_number(entry + 16, 8)};
}

/* Branches that follow each other, and all lead from one target to one; NULL for other code. */
struct branch_stretch {
	const struct recording_target *from, *to;
	size_t count;
};

/* A zeroed one is ready, and keeps its memory from one sample to the next. */
struct branch_stack {
	VEC(struct branch) branches; /* each end is an offset in its own target, or OUTSIDE */
	VEC(struct branch_stretch) stretches;
	VEC(const struct recording_target *) targets; /* of those, each once */
	bool left_out_kernel;
	VEC(struct branch) own; /* see branch_stack_of */
};

/* Takes the sample as the user's code sees it, without the kernel's branches, or as the kernel
 * does. */
MUST_CHECK struct error *branch_stack_locate(struct branch_stack *stack,
					     const struct perf_sample *sample, bool in_kernel);
/* The branches, with all that is not in `target` OUTSIDE. They last until the next call. */
const struct branch *branch_stack_of(struct branch_stack *stack,
				     const struct recording_target *target);
void branch_stack_deinit(struct branch_stack *stack);
