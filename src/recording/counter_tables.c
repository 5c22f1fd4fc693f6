/* Where a sample_counter keeps its counts: by event, and within that by target. */
#include "recording/sample_counter.h"

static struct target_counts *target_at(target_counts_vec *targets, size_t index)
{
	while (targets->count <= index)
		if (!vec_add(targets))
			return NULL;
	return &targets->items[index];
}

static struct event_counts *event_at(struct sample_counter *counter, size_t index)
{
	while (counter->events.count <= index)
		if (!vec_add(&counter->events))
			return NULL;
	return &counter->events.items[index];
}

struct target_counts *counts_of_target(struct sample_counter *counter,
				       const struct recording_target *target)
{
	return target_at(&counter->targets, target->index);
}

struct target_counts *counts_of_event(struct sample_counter *counter, size_t event, bool of_points,
				      const struct recording_target *target)
{
	struct event_counts *own = event_at(counter, event);
	return own ? target_at(of_points ? &own->of_points : &own->of_branches, target->index)
		   : NULL;
}

static bool has_samples(const target_counts_vec *targets, size_t index)
{
	return index < targets->count && targets->items[index].samples > 0;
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

static struct error *absorb_targets(target_counts_vec *targets, target_counts_vec *more)
{
	for (size_t i = 0; i < more->count; i++) {
		struct target_counts *sum = target_at(targets, i);
		TRY_ALLOC(sum);
		sum->samples += more->items[i].samples;
		sum->own_samples += more->items[i].own_samples;
		TRY(counts_absorb(&sum->counts, &more->items[i].counts));
		TRY(item_table_absorb(&sum->kept, &more->items[i].kept));
	}
	return NULL;
}

struct error *counter_absorb(struct sample_counter *counter, struct sample_counter *more)
{
	for (size_t i = 0; i < more->events.count; i++) {
		struct event_counts *sum = event_at(counter, i);
		TRY_ALLOC(sum);
		TRY(absorb_targets(&sum->of_branches, &more->events.items[i].of_branches));
		TRY(absorb_targets(&sum->of_points, &more->events.items[i].of_points));
	}
	counter_deinit(more);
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
		counts_deinit(&target->counts);
		item_table_deinit(&target->kept);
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
	vec_deinit(&counter->branches);
	vec_deinit(&counter->chain);
}
