/* Where a sample_counter keeps its counts: by event, and within that by target. */
#include "base/workers.h"
#include "recording/sample_counter.h"

static struct target_counts *target_at(target_counts_vec *targets, size_t index)
{
	while (targets->count <= index)
		if (!vec_push(targets, NULL))
			return NULL;
	if (!targets->items[index])
		targets->items[index] = calloc(1, sizeof(struct target_counts));
	return targets->items[index];
}

static struct target_counts *event_target_at(struct sample_counter *counter, size_t event,
					     bool of_points, size_t index)
{
	while (counter->events.count <= event)
		if (!vec_add(&counter->events))
			return NULL;
	struct event_counts *own = &counter->events.items[event];
	return target_at(of_points ? &own->of_points : &own->of_branches, index);
}

struct target_counts *counts_of_target(struct sample_counter *counter,
				       const struct recording_target *target)
{
	return target_at(&counter->targets, target->index);
}

struct target_counts *counter_add_target(struct sample_counter *counter, size_t event,
					 bool of_points, const struct recording_target *target)
{
	struct sample_counter *owner = counter->owner ? counter->owner : counter;
	SCOPED(release_lock) pthread_mutex_t *held = take_lock(&owner->lock);
	struct target_counts *sum = event_target_at(owner, event, of_points, target->index),
			     *own = event_target_at(counter, event, of_points, target->index);
	if (!sum || !own || counts_create(&sum->counts))
		return NULL;
	own->counting.cache.counts = sum->counts;
	return own;
}

static bool has_samples(const target_counts_vec *targets, size_t index)
{
	return index < targets->count && targets->items[index] &&
	       targets->items[index]->samples > 0;
}

bool counter_lacks_a_target(const struct sample_counter *counter)
{
	vec_each(each, &counter->options->targets->list) {
		bool is_missed = !(*each)->was_sought;
		vec_each(event, &counter->events)
			is_missed &= !has_samples(&event->of_branches, (*each)->index) &&
				     !has_samples(&event->of_points, (*each)->index);
		if (is_missed)
			return true;
	}
	return false;
}

static struct error *finish_counting(target_counts_vec *targets)
{
	vec_each(target, targets)
		if (*target)
			TRY(cache_finish(&(*target)->counting.cache));
	return NULL;
}

static struct error *absorb_targets(target_counts_vec *targets, target_counts_vec *more)
{
	TRY(finish_counting(more));
	for (size_t i = 0; i < more->count; i++) {
		struct target_counts *added = more->items[i];
		if (!added)
			continue;
		struct target_counts *sum = target_at(targets, i);
		TRY_ALLOC(sum);
		sum->samples += added->samples;
		sum->own_samples += added->own_samples;
		if (added->counts)
			TRY(counts_absorb(&sum->counts, &added->counts));
		TRY(item_table_absorb(&sum->kept, &added->kept));
	}
	return NULL;
}

struct error *counter_hand_in(struct sample_counter *counter)
{
	/* This part needs no lock on the owner. */
	vec_each(event, &counter->events) {
		TRY(finish_counting(&event->of_branches));
		TRY(finish_counting(&event->of_points));
	}
	SCOPED(release_lock) pthread_mutex_t *held = take_lock(&counter->owner->lock);
	for (size_t i = 0; i < counter->events.count; i++) {
		struct event_counts *sum = &counter->owner->events.items[i];
		TRY(absorb_targets(&sum->of_branches, &counter->events.items[i].of_branches));
		TRY(absorb_targets(&sum->of_points, &counter->events.items[i].of_points));
	}
	return NULL;
}

struct error *counter_keep_chosen(struct sample_counter *counter, const struct perf_events *events)
{
	for (size_t i = 0; i < counter->events.count; i++) {
		const struct perf_event *event =
			i < events->list.count ? &events->list.items[i] : NULL;
		if (!event || event->gives_branches)
			TRY(absorb_targets(&counter->targets,
					   &counter->events.items[i].of_branches));
		if (!event || event->gives_points)
			TRY(absorb_targets(&counter->targets, &counter->events.items[i].of_points));
	}
	return NULL;
}

static void targets_deinit(target_counts_vec *targets)
{
	vec_each(target, targets) {
		if (!*target)
			continue;
		counting_deinit(&(*target)->counting);
		counts_destroy(&(*target)->counts);
		item_table_deinit(&(*target)->kept);
		free(*target);
	}
	vec_deinit(targets);
}

void counter_deinit(struct sample_counter *counter)
{
	vec_each(event, &counter->events) {
		targets_deinit(&event->of_branches);
		targets_deinit(&event->of_points);
	}
	vec_deinit(&counter->events);
	targets_deinit(&counter->targets);
	writer_deinit(&counter->key);
	vec_deinit(&counter->touched);
	branch_stack_deinit(&counter->stack);
	vec_deinit(&counter->chain);
}
