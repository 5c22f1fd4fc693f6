/* From a sample's run-time addresses to its targets' file offsets, and into counts. */
#pragma once

#include "recording/branch_stack.h"
#include "recording/spaces.h"

/* As the outermost caller of a stand-in's point: the sample had branches too. */
#define WITH_BRANCHES_MARK NO_BRANCH

struct target_counts {
	struct counts *counts; /* NULL in a counter that has an `owner` */
	struct counting counting;
	uint64_t samples;
	/* A stand-in's branches with call chains. Its `samples` leave out those, and its points. */
	struct item_table kept;
	uint64_t own_samples;
	enum measure stored_period_unit; /* only from a counts file */
};

typedef VEC(struct target_counts *) target_counts_vec; /* by the target's index; NULL if unused */

struct event_counts {
	target_counts_vec of_branches, of_points;
};

/* One thread's results. Set `options` and perhaps `owner`, and zero the rest. */
struct sample_counter {
	const struct recording_options *options;
	struct sample_counter *owner;	 /* that of the counts, where several threads add to them */
	pthread_mutex_t lock;		 /* over its `events`, while it is an owner */
	VEC(struct event_counts) events; /* by index, until some are chosen */
	target_counts_vec targets;	 /* of those that were */
	/* Scratch. */
	target_vec touched;
	struct branch_stack stack;
	VEC(uint32_t) chain;
	struct writer key;
};

/* Each is NULL without memory. Those of an event are ready for counting. */
MUST_CHECK struct target_counts *counts_of_target(struct sample_counter *counter,
						  const struct recording_target *target);
MUST_CHECK struct target_counts *counter_add_target(struct sample_counter *counter, size_t event,
						    bool of_points,
						    const struct recording_target *target);

MUST_CHECK static inline struct target_counts *
counts_of_event(struct sample_counter *counter, size_t event, bool of_points,
		const struct recording_target *target)
{
	if (event < counter->events.count) {
		struct event_counts *own = &counter->events.items[event];
		target_counts_vec *targets = of_points ? &own->of_points : &own->of_branches;
		if (target->index < targets->count && targets->items[target->index])
			return targets->items[target->index];
	}
	return counter_add_target(counter, event, of_points, target);
}
/* Ends the counting, and adds up the events that are used, or that are not among `events`. */
MUST_CHECK struct error *counter_keep_chosen(struct sample_counter *counter,
					     const struct perf_events *events);
/* Whether a target that the user named has no samples. */
bool counter_lacks_a_target(const struct sample_counter *counter);
/* Counts `sample`, whose address spaces are set. */
MUST_CHECK struct error *counter_sample(struct sample_counter *counter,
					const struct perf_sample *sample, uint64_t weight);
/* Adds all that is left in `counter` to its owner. */
MUST_CHECK struct error *counter_hand_in(struct sample_counter *counter);
void counter_deinit(struct sample_counter *counter);
