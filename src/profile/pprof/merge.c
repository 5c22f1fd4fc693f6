#include "profile/pprof/profile.h"

/* Whether the counts of samples can be worked out again from the times. */
static bool can_recount(const struct pprof *profile)
{
	struct pprof_columns columns = pprof_columns(profile);
	return profile->period > 0 && MAX(columns.count, columns.time) < profile->types.count;
}

struct error *pprof_scale(void *model, struct merging *merging, struct weight weight)
{
	struct pprof *profile = model;
	vec_each(value, &profile->values)
		*value = weigh(merging, *value, weight, PPROF_MAX_VALUE);
	profile->duration = weigh(merging, profile->duration, weight, PPROF_MAX_VALUE);
	profile->needs_recount |= weight.numerator % weight.denominator != 0;
	return NULL;
}

static bool adopt(struct pprof *into, const char **text)
{
	*text = intern(&into->pool, *text);
	return *text;
}

static const void *copy_of(const pprof_table *table, const void *object)
{
	return object ? map_find(table, &object)->copy : NULL;
}

static struct error *merge_description(struct pprof *into, struct pprof *from,
				       struct merging *merging)
{
	into->needs_recount |= from->needs_recount || into->period != from->period;
	/* A period of 0 is unknown. Without times, the longest is kept, as by pprof. */
	bool has_times = pprof_columns(into).time < into->types.count;
	into->period = has_times && into->period && from->period ? MIN(into->period, from->period)
								 : MAX(into->period, from->period);
	if (from->time && (!into->time || from->time < into->time))
		into->time = from->time;
	into->duration = add_counts_up_to(merging, into->duration, from->duration, PPROF_MAX_VALUE);
	for (size_t i = 0; i < PPROF_NOTE_COUNT; i++) {
		TRY_ALLOC(adopt(into, &from->notes[i]));
		if (strcmp(from->notes[i], into->notes[i]) > 0)
			into->notes[i] = from->notes[i];
	}
	vec_each(comment, &from->comments) {
		TRY_ALLOC(adopt(into, &comment->key));
		TRY(pprof_add_comment(into, comment->key, comment->position));
	}
	return NULL;
}

static struct error *merge_mapping(struct pprof *into, const struct pprof *from,
				   struct pprof_entry *entry)
{
	const struct pprof_mapping *original = entry->key, *copy;
	struct pprof_mapping mapping = *original;
	size_t known = into->mappings.count;
	TRY_ALLOC(adopt(into, &mapping.file) && adopt(into, &mapping.build_id));
	TRY(pprof_intern(into, &into->mappings, &mapping, sizeof(mapping), &copy));
	entry->copy = copy;

	const struct pprof_placement *placement = map_find(&from->placements, &original);
	struct pprof_placement *kept = map_insert(&into->placements, &copy);
	TRY_ALLOC(kept);
	if (into->mappings.count > known || placement->start < kept->start)
		kept->start = placement->start;
	kept->is_main |= placement->is_main;
	return NULL;
}

static struct error *merge_function(struct pprof *into, struct pprof_entry *entry)
{
	struct pprof_function function = *(const struct pprof_function *)entry->key;
	TRY_ALLOC(adopt(into, &function.name) && adopt(into, &function.system_name) &&
		  adopt(into, &function.file));
	return pprof_intern(into, &into->functions, &function, sizeof(function), &entry->copy);
}

static struct error *merge_location(struct pprof *into, const struct pprof *from,
				    const struct pprof_location *original, uint32_t *number)
{
	struct pprof_location location = *original;
	location.mapping = copy_of(&from->mappings, location.mapping);
	put_bytes(&into->draft, &location, sizeof(location));
	for (size_t i = 0; i < original->line_count; i++) {
		struct pprof_line line = original->lines[i];
		line.function = copy_of(&from->functions, line.function);
		put_bytes(&into->draft, &line, sizeof(line));
	}
	return pprof_intern_draft(into, &into->locations, number);
}

static struct error *merge_labels(struct pprof *into, const struct pprof_labels *labels,
				  uint32_t *number)
{
	put_bytes(&into->draft, labels, sizeof(*labels));
	for (size_t i = 0; i < labels->count; i++) {
		struct pprof_label label = labels->list[i];
		TRY_ALLOC(adopt(into, &label.key) && adopt(into, &label.text) &&
			  adopt(into, &label.unit));
		put_bytes(&into->draft, &label, sizeof(label));
	}
	return pprof_intern_draft(into, &into->label_sets, number);
}

struct error *pprof_merge(void *into_model, void *from_model, struct merging *merging)
{
	struct pprof *into = into_model, *from = from_model;
	TRY(pprof_match_types(into, from, merging));
	TRY(merge_description(into, from, merging));
	vec_each(entry, &from->mappings)
		TRY(merge_mapping(into, from, entry));
	vec_each(entry, &from->functions)
		TRY(merge_function(into, entry));
	SCOPED(pprof_renumbering_deinit) struct pprof_renumbering numbers = {0};
	TRY_ALLOC(vec_reset(&numbers.locations, from->locations.count) &&
		  vec_reset(&numbers.label_sets, from->label_sets.count));
	for (size_t i = 0; i < from->locations.count; i++)
		TRY(merge_location(into, from, from->locations.items[i].key,
				   &numbers.locations.items[i]));
	for (size_t i = 0; i < from->label_sets.count; i++)
		TRY(merge_labels(into, from->label_sets.items[i].key,
				 &numbers.label_sets.items[i]));
	return pprof_take_samples(into, from, &numbers, merging);
}

/* Whether whole periods give the times to within a part in 100,000 of their sum. */
static bool is_fine_enough(const struct pprof *profile, size_t column, uint64_t period)
{
	__uint128_t total = 0, error = 0;
	vec_each(stack, &profile->stacks) {
		uint64_t time = pprof_values(profile, stack)[column], rest = time % period;
		total += time;
		error += time > 0 && time < period ? period - time : MIN(rest, period - rest);
	}
	return error * 100000 <= total;
}

/*
 * Go's compiler reads the counts, most of which are 1: too coarse to take a fraction of, and worth
 * less at a higher rate. So they are taken from the times, with as short a period as that needs.
 */
struct error *pprof_finish(void *model, struct merging *merging)
{
	struct pprof *profile = model;
	const void *preferred = profile->notes[PPROF_DEFAULT_TYPE];
	bool is_there = false;
	vec_each(type, &profile->types)
		is_there |= type->name == preferred;
	if (!is_there)
		TRY_ALLOC(profile->notes[PPROF_DEFAULT_TYPE] = intern(&profile->pool, ""));
	if (!profile->needs_recount || !can_recount(profile))
		return NULL;
	struct pprof_columns columns = pprof_columns(profile);
	while (!is_fine_enough(profile, columns.time, profile->period))
		profile->period = MAX(profile->period / 10, 1);
	vec_each(stack, &profile->stacks) {
		uint64_t *values = pprof_values(profile, stack);
		values[columns.count] = weigh(merging, values[columns.time],
					      (struct weight){1, profile->period}, PPROF_MAX_VALUE);
	}
	profile->needs_recount = false;
	return NULL;
}
