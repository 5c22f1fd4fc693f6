/*
 * Gives two profiles the same sample types, so that their values add up. As by `go tool pprof`,
 * those that both have are kept, in one unit.
 */
#include "profile/pprof/profile.h"

static bool is_same_type(const struct pprof_type *a, const struct pprof_type *b)
{
	return strcmp(a->name, b->name) == 0 && strcmp(a->unit, b->unit) == 0;
}

static bool have_same_types(const struct pprof *a, const struct pprof *b)
{
	bool same = a->types.count == b->types.count;
	for (size_t i = 0; same && i < a->types.count; i++)
		same = is_same_type(&a->types.items[i], &b->types.items[i]);
	return same;
}

static bool has_period_type(const struct pprof *profile)
{
	return *profile->period_type.name || *profile->period_type.unit;
}

static void put_sort(struct writer *out, const struct pprof *profile)
{
	put_text(out, "a profile of ");
	pprof_put_types(out, profile);
	if (profile->period || has_period_type(profile))
		put_format(out, " with a period of %" PRIu64 " %s/%s", profile->period,
			   profile->period_type.name, profile->period_type.unit);
}

static struct error *unlike(const struct pprof *a, const struct pprof *b)
{
	SCOPED(writer_deinit) struct writer first = {0};
	SCOPED(writer_deinit) struct writer second = {0};
	put_sort(&first, a);
	put_sort(&second, b);
	return error_fix(unlike_profiles(writer_text(&first), writer_text(&second)),
			 "merge each sort on its own; `pgokit convert --ip-samples` makes one of "
			 "time from a clock's samples");
}

uint64_t pprof_to_nanoseconds(struct pprof_type *type, const char *nanoseconds)
{
	static const char *const units[] = {"microseconds", "milliseconds", "seconds"};
	uint64_t factor = 1;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		factor *= 1000;
		if (strcmp(type->unit, units[i]) == 0) {
			type->unit = nanoseconds;
			return factor;
		}
	}
	return 1;
}

static uint64_t multiply(struct merging *merging, uint64_t value, uint64_t factor)
{
	return at_most(merging, (__uint128_t)value * factor, PPROF_MAX_VALUE);
}

static struct error *use_nanoseconds(struct pprof *profile, struct merging *merging)
{
	const char *unit = intern(&profile->pool, "nanoseconds");
	TRY_ALLOC(unit);
	profile->period = multiply(merging, profile->period,
				   pprof_to_nanoseconds(&profile->period_type, unit));
	for (size_t column = 0; column < profile->types.count; column++) {
		uint64_t factor = pprof_to_nanoseconds(&profile->types.items[column], unit);
		if (factor == 1)
			continue;
		for (size_t i = column; i < profile->values.count; i += profile->types.count)
			profile->values.items[i] =
				multiply(merging, profile->values.items[i], factor);
	}
	return NULL;
}

/* Where the values of one sample type of the sum come from. */
struct source {
	struct pprof_type type;
	size_t column;
	uint64_t factor;
};

typedef VEC(struct source) source_vec;

/* The profile's own types, and the times that bare counts stand for. */
static struct error *list_sources(const struct pprof *profile, source_vec *sources)
{
	size_t absent = profile->types.count;
	for (size_t column = 0; column < absent; column++)
		TRY_ALLOC(vec_push(sources,
				   (struct source){profile->types.items[column], column, 1}));
	struct pprof_columns columns = pprof_columns(profile);
	if (columns.count != absent && columns.time == absent && profile->period > 0 &&
	    has_period_type(profile) && !pprof_is_count(&profile->period_type))
		TRY_ALLOC(vec_push(sources, (struct source){profile->period_type, columns.count,
							    profile->period}));
	return NULL;
}

/* An order that does not depend on that of the inputs. Go's runtime has the same. */
static int compare_sources(const void *left, const void *right)
{
	const struct source *a = left, *b = right;
	int order = COMPARE(pprof_is_count(&b->type), pprof_is_count(&a->type));
	order = order ?: strcmp(a->type.name, b->type.name);
	return order ?: strcmp(a->type.unit, b->type.unit) ?: COMPARE(a->column, b->column);
}

static const struct source *find_source(const source_vec *sources, const struct pprof_type *type)
{
	vec_each(source, sources)
		if (is_same_type(&source->type, type))
			return source;
	return NULL;
}

static struct error *keep_shared(const source_vec *own, const source_vec *other, source_vec *shared)
{
	vec_each(source, own)
		if (find_source(other, &source->type) && !find_source(shared, &source->type))
			TRY_ALLOC(vec_push(shared, *source));
	vec_sort(shared, compare_sources);
	return NULL;
}

/* Counts of samples are no loss where their times are kept. */
static struct error *note_left_out(struct pprof *sum, const struct pprof *profile,
				   const source_vec *kept)
{
	vec_each(type, &profile->types) {
		if (find_source(kept, type) ||
		    (pprof_is_count(type) && find_source(kept, &profile->period_type)))
			continue;
		const void *name = intern(&sum->pool, type->name);
		TRY_ALLOC(name && map_insert(&sum->types_left_out, &name));
	}
	return NULL;
}

static bool changes_nothing(const struct pprof *profile, const source_vec *sources)
{
	bool is_same = sources->count == profile->types.count;
	for (size_t i = 0; is_same && i < sources->count; i++)
		is_same = sources->items[i].column == i && sources->items[i].factor == 1 &&
			  is_same_type(&sources->items[i].type, &profile->types.items[i]);
	return is_same;
}

static struct error *take_from(struct pprof *profile, const source_vec *sources,
			       struct merging *merging)
{
	/* So that a large sum is not copied for each small input. */
	if (changes_nothing(profile, sources))
		return NULL;
	SCOPED(vec_deinit) number_vec values = {0};
	TRY_ALLOC(vec_reserve(&values, profile->stacks.count * sources->count) &&
		  vec_reserve(&profile->types, sources->count));
	vec_each(stack, &profile->stacks)
		vec_each(source, sources)
			values.items[values.count++] =
				multiply(merging, pprof_values(profile, stack)[source->column],
					 source->factor);
	number_vec old = profile->values;
	profile->values = values;
	values = old;
	profile->types.count = 0;
	vec_each(source, sources)
		profile->types.items[profile->types.count++] = source->type;
	return NULL;
}

/* A profile that does not say what was sampled is taken to be like the other. */
static struct error *adopt_period_type(struct pprof *profile, const struct pprof *other)
{
	if (has_period_type(profile))
		return NULL;
	profile->period_type = (struct pprof_type){intern(&profile->pool, other->period_type.name),
						   intern(&profile->pool, other->period_type.unit)};
	TRY_ALLOC(profile->period_type.name && profile->period_type.unit);
	return NULL;
}

static struct error *share_types(struct pprof *into, struct pprof *from, struct merging *merging)
{
	SCOPED(vec_deinit) source_vec all_into = {0};
	SCOPED(vec_deinit) source_vec all_from = {0};
	SCOPED(vec_deinit) source_vec kept_into = {0};
	SCOPED(vec_deinit) source_vec kept_from = {0};
	TRY(list_sources(into, &all_into));
	TRY(list_sources(from, &all_from));
	TRY(keep_shared(&all_into, &all_from, &kept_into));
	TRY(keep_shared(&all_from, &all_into, &kept_from));
	if (kept_into.count == 0)
		return unlike(into, from);
	/* Bare counts of samples taken at different rates do not add up. */
	bool has_counts = pprof_is_count(&kept_into.items[0].type);
	bool has_times =
		!pprof_is_count(&into->period_type) && find_source(&kept_into, &into->period_type);
	if (has_counts && !has_times && into->period != from->period)
		return unlike(into, from);
	TRY(note_left_out(into, into, &kept_into));
	TRY(note_left_out(into, from, &kept_from));
	TRY(take_from(into, &kept_into, merging));
	return take_from(from, &kept_from, merging);
}

struct error *pprof_match_types(struct pprof *into, struct pprof *from, struct merging *merging)
{
	vec_each(type, &from->types_left_out) {
		const void *name = intern(&into->pool, type->key);
		TRY_ALLOC(name && map_insert(&into->types_left_out, &name));
	}
	struct pprof_columns columns = pprof_columns(into);
	bool has_bare_counts =
		columns.count < into->types.count && columns.time == into->types.count;
	if (have_same_types(into, from) && is_same_type(&into->period_type, &from->period_type) &&
	    (into->period == from->period || !has_bare_counts))
		return NULL;

	TRY(use_nanoseconds(into, merging));
	TRY(use_nanoseconds(from, merging));
	TRY(adopt_period_type(into, from));
	TRY(adopt_period_type(from, into));
	return is_same_type(&into->period_type, &from->period_type)
		       ? share_types(into, from, merging)
		       : unlike(into, from);
}
