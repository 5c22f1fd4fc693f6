/* Where a tally keeps its counts: by event, and within that by target. */
#include "perf/tally.h"

static struct target_tally *target_at(target_tally_vec *targets, size_t index)
{
	while (targets->count <= index)
		if (!vec_add(targets))
			return NULL;
	return &targets->items[index];
}

static struct event_tally *event_at(struct tally *tally, size_t index)
{
	while (tally->events.count <= index)
		if (!vec_add(&tally->events))
			return NULL;
	return &tally->events.items[index];
}

struct target_tally *tally_of(struct tally *tally, const struct recording_target *target)
{
	return target_at(&tally->targets, target->index);
}

struct target_tally *tally_of_event(struct tally *tally, size_t event, bool of_points,
				    const struct recording_target *target)
{
	struct event_tally *own = event_at(tally, event);
	return own ? target_at(of_points ? &own->of_points : &own->of_branches, target->index)
		   : NULL;
}

static bool has_samples(const target_tally_vec *targets, size_t index)
{
	return index < targets->count && targets->items[index].samples > 0;
}

bool tally_lacks_a_target(const struct tally *tally)
{
	vec_each(each, tally->options->targets) {
		bool is_missed = !(*each)->was_sought;
		vec_each(event, &tally->events)
			is_missed &= !has_samples(&event->of_branches, (*each)->index) &&
				     !has_samples(&event->of_points, (*each)->index);
		if (is_missed)
			return true;
	}
	return false;
}

static struct error *absorb_targets(target_tally_vec *targets, target_tally_vec *more)
{
	for (size_t i = 0; i < more->count; i++) {
		struct target_tally *sum = target_at(targets, i);
		TRY_ALLOC(sum);
		sum->samples += more->items[i].samples;
		sum->own_samples += more->items[i].own_samples;
		TRY(counts_absorb(&sum->counts, &more->items[i].counts));
		TRY(item_table_absorb(&sum->kept, &more->items[i].kept));
	}
	return NULL;
}

struct error *tally_absorb(struct tally *tally, struct tally *more)
{
	for (size_t i = 0; i < more->events.count; i++) {
		struct event_tally *sum = event_at(tally, i);
		TRY_ALLOC(sum);
		TRY(absorb_targets(&sum->of_branches, &more->events.items[i].of_branches));
		TRY(absorb_targets(&sum->of_points, &more->events.items[i].of_points));
	}
	tally_deinit(more);
	return NULL;
}

struct error *tally_keep_chosen(struct tally *tally, const struct perf_events *events)
{
	for (size_t i = 0; i < tally->events.count; i++) {
		const struct perf_event *event =
			i < events->list.count ? &events->list.items[i] : NULL;
		if (!event || event->gives_branches)
			TRY(absorb_targets(&tally->targets, &tally->events.items[i].of_branches));
		if (!event || event->gives_points)
			TRY(absorb_targets(&tally->targets, &tally->events.items[i].of_points));
	}
	return NULL;
}

static void targets_deinit(target_tally_vec *targets)
{
	vec_each(target, targets) {
		counts_deinit(&target->counts);
		item_table_deinit(&target->kept);
	}
	vec_deinit(targets);
}

void tally_deinit(struct tally *tally)
{
	vec_each(event, &tally->events) {
		targets_deinit(&event->of_branches);
		targets_deinit(&event->of_points);
	}
	vec_deinit(&tally->events);
	targets_deinit(&tally->targets);
	writer_deinit(&tally->key);
	vec_deinit(&tally->touched);
	vec_deinit(&tally->branches);
	vec_deinit(&tally->chain);
}
