/*
 * Counts are never rounded. GCC derives most arcs by subtraction and checks value counters against
 * them, so an error of 1 stops it with "corrupted profile info". Whole multiples of sound profiles
 * add up to a sound one: a fractional weight multiplies the counts by its numerator, and its
 * denominator is carried along and cancelled at the end as far as it divides every count.
 */
#include "profile/fold.h"
#include "profile/gcda/model.h"
#include "profile/gcda/notes.h"

enum {
	EXACT_DENOMINATOR = 1000,
	MAX_DENOMINATOR = 1 << 20,
	WEIGHT_TOLERANCE = 256, /* one part in so many */
};

typedef uint64_t count_change(void *self, uint64_t count);

/* Replaces each number that says how often something happened. */
static ALWAYS_INLINE void change_counts(struct gcda_function *function, count_change *change,
					void *self)
{
	uint64_t *counter = function->counters;
	for (size_t kind = 0; counter && kind < GCDA_COUNTER_KINDS; kind++) {
		enum gcda_rule rule = gcda_counter_info[kind].rule;
		uint64_t *end = counter + function->shape.sizes[kind];
		for (; counter < end && (rule == GCDA_SUM || rule == GCDA_TOP); counter++)
			*counter = change(self, *counter & GCDA_MAX_COUNT) |
				   (*counter & GCDA_OVERFLOWED);
		counter = end;
	}
	vec_each(value, &function->values)
		value->count = change(self, value->count);
}

struct scaling {
	struct merging *merging;
	struct weight weight;
};

static uint64_t scale_count(void *self, uint64_t count)
{
	const struct scaling *scaling = self;
	return weigh(scaling->merging, count, scaling->weight, GCDA_MAX_COUNT);
}

static void scale_counts(struct gcda_profile *profile, struct merging *merging,
			 struct weight weight)
{
	if (weight.numerator == weight.denominator)
		return;
	struct scaling scaling = {merging, weight};
	vec_each(object, &profile->objects) {
		object->runs = scale_count(&scaling, object->runs);
		object->sum_max = scale_count(&scaling, object->sum_max);
		gcda_scale_programs(&object->programs, merging, weight);
		vec_each(function, &object->functions)
			change_counts(function, scale_count, &scaling);
	}
}

static struct error *too_fine(void)
{
	return error_fix(error_new(FINDING_LIMIT, "a weight is too small for a .gcda profile"),
			 "give the other inputs larger weights instead");
}

/* Keeps the common denominator of any number of weights small. */
static struct error *simplify(struct weight *weight)
{
	uint64_t divisor = common_divisor(weight->numerator, weight->denominator);
	*weight = (struct weight){weight->numerator / divisor, weight->denominator / divisor};
	if (EXACT_DENOMINATOR % weight->denominator == 0)
		return NULL;
	for (uint64_t denominator = 1; denominator <= MAX_DENOMINATOR; denominator *= 2) {
		__uint128_t exact = (__uint128_t)weight->numerator * denominator;
		__uint128_t numerator = (exact + weight->denominator / 2) / weight->denominator;
		__uint128_t rounded = numerator * weight->denominator;
		if (MAX(exact, rounded) - MIN(exact, rounded) <= exact / WEIGHT_TOLERANCE) {
			*weight = (struct weight){(uint64_t)numerator, denominator};
			return NULL;
		}
	}
	return too_fine();
}

struct error *gcda_scale(void *model, struct merging *merging, struct weight weight)
{
	struct gcda_profile *profile = model;
	TRY(simplify(&weight));
	if (__builtin_mul_overflow(profile->denominator, weight.denominator, &profile->denominator))
		return too_fine();
	scale_counts(profile, merging, (struct weight){weight.numerator, 1});
	return NULL;
}

static uint64_t combine(enum gcda_rule rule, uint64_t a, uint64_t b, struct merging *merging)
{
	if (rule == GCDA_UNION)
		return a | b;
	if (rule == GCDA_EARLIEST)
		return a && b ? MIN(a, b) : a | b;
	return add_counts_up_to(merging, a & GCDA_MAX_COUNT, b & GCDA_MAX_COUNT, GCDA_MAX_COUNT) |
	       ((a | b) & GCDA_OVERFLOWED);
}

static struct error *add_function(struct gcda_function *into, struct gcda_function *from,
				  struct merging *merging)
{
	into->position = MIN(into->position, from->position);
	if (!into->counters) {
		into->counters = from->counters;
		from->counters = NULL;
	}
	for (size_t kind = 0, i = 0; from->counters && kind < GCDA_COUNTER_KINDS; kind++) {
		enum gcda_rule rule = gcda_counter_info[kind].rule;
		for (size_t end = i + into->shape.sizes[kind]; i < end; i++)
			into->counters[i] =
				combine(rule, into->counters[i], from->counters[i], merging);
	}
	return gcda_add_values(into, from, merging);
}

static struct error *fold_functions(struct gcda_object *object, struct merging *merging)
{
	if (object->unsorted == 0)
		return NULL;
	object->unsorted = 0;
	if (!vec_sort_if_needed(&object->functions, gcda_compare_functions))
		return NULL;
	struct gcda_function *last = object->functions.items;
	for (struct gcda_function *next = last + 1; next <= &vec_last(&object->functions); next++) {
		if (gcda_compare_functions(last, next) == 0) {
			TRY(add_function(last, next, merging));
			gcda_function_deinit(next);
		} else if (++last != next) {
			*last = *next;
			*next = (struct gcda_function){0};
		}
	}
	object->functions.count = (size_t)(last - object->functions.items) + 1;
	return NULL;
}

/* Gives `sorted` if it is not among so many. Runs of one build have the same functions in turn. */
static size_t find_version(const struct gcda_object *object, size_t sorted, size_t likely,
			   const struct gcda_function *function)
{
	const struct gcda_function *all = object->functions.items;
	if (likely < sorted && gcda_compare_functions(&all[likely], function) == 0)
		return likely;
	const struct gcda_function *found =
		sorted ? bsearch(function, all, sorted, sizeof(*all), gcda_compare_functions)
		       : NULL;
	return found ? (size_t)(found - all) : sorted;
}

static struct error *add_functions(struct gcda_object *into, struct gcda_object *from,
				   struct merging *merging)
{
	size_t sorted = into->functions.count - into->unsorted, likely = 0;
	vec_each(function, &from->functions) {
		size_t same = find_version(into, sorted, likely, function);
		if (same < sorted) {
			TRY(add_function(&into->functions.items[same], function, merging));
			likely = same + 1;
		} else {
			TRY_ALLOC(vec_push(&into->functions, *function));
			*function = (struct gcda_function){0};
			into->unsorted++;
		}
	}
	return into->unsorted > sorted ? fold_functions(into, merging) : NULL;
}

static uint64_t build_of(const struct gcda_object *object)
{
	return (uint64_t)object->header.stamp << 32 | object->header.checksum;
}

static struct error *add_object(struct gcda_profile *profile, struct gcda_object *from,
				struct merging *merging)
{
	const char *key = intern(&profile->paths, from->key);
	struct gcda_object *into = key ? map_insert(&profile->objects, &key) : NULL;
	TRY_ALLOC(into);
	if (build_of(from) >= build_of(into))
		into->header = from->header;
	if (from->notes_path &&
	    (!into->notes_path || strcmp(from->notes_path, into->notes_path) < 0)) {
		into->notes_path = intern(&profile->paths, from->notes_path);
		TRY_ALLOC(into->notes_path);
	}
	into->has_summary |= from->has_summary;
	into->runs = add_counts_up_to(merging, into->runs, from->runs, GCDA_MAX_COUNT);
	into->sum_max = add_counts_up_to(merging, into->sum_max, from->sum_max, GCDA_MAX_COUNT);
	into->positions = MAX(into->positions, from->positions);
	TRY(gcda_add_programs(&into->programs, &from->programs, merging));
	return add_functions(into, from, merging);
}

static struct error *unlike_releases(uint64_t into, uint64_t from)
{
	SCOPED(writer_deinit) struct writer first = {0};
	SCOPED(writer_deinit) struct writer second = {0};
	put_format(&first, "from %s", gcov_release(into).text);
	put_format(&second, "from %s", gcov_release(from).text);
	return unlike_profiles(writer_text(&first), writer_text(&second));
}

struct error *gcda_merge(void *into, void *from, struct merging *merging)
{
	struct gcda_profile *sum = into, *part = from;
	if (sum->version != part->version)
		return unlike_releases(sum->version, part->version);

	uint64_t divisor = common_divisor(sum->denominator, part->denominator), denominator;
	if (__builtin_mul_overflow(sum->denominator / divisor, part->denominator, &denominator))
		return too_fine();
	scale_counts(sum, merging, (struct weight){part->denominator / divisor, 1});
	scale_counts(part, merging, (struct weight){sum->denominator / divisor, 1});
	sum->denominator = denominator;
	sum->is_tree |= part->is_tree;
	vec_each(object, &part->objects)
		TRY(add_object(sum, object, merging));
	return NULL;
}

static uint64_t arc_total(const struct gcda_function *function)
{
	uint64_t total = 0;
	for (size_t i = 0; function->counters && i < function->shape.sizes[GCDA_ARCS]; i++)
		add_to(&total, function->counters[i]);
	return total;
}

static struct error *report_loss(const struct gcda_object *object, const struct gcno_notes *notes,
				 const struct gcda_function *kept, const struct gcda_function *lost,
				 struct merging *merging)
{
	const char *symbol = gcno_symbol(notes, &kept->identity);
	symbol = symbol ? symbol : gcno_symbol(notes, &lost->identity);
	SCOPED(writer_deinit) struct writer name = {0};
	put_format(&name, "%s:%u", object->key, kept->identity.ident);
	if (symbol)
		put_format(&name, " (%s)", symbol);
	const char *text = writer_text(&name);
	TRY(writer_error(&name));

	const char *cause = "its counters differ";
	if (kept->identity.graph_checksum != lost->identity.graph_checksum)
		cause = "its control flow differs";
	else if (kept->identity.line_checksum != lost->identity.line_checksum)
		cause = "its place in the source differs";
	return report_conflict(merging, text,
			       "%s: kept hash 0x%016" PRIx64 " (total %" PRIu64
			       "), dropped hash 0x%016" PRIx64 " (total %" PRIu64 ")",
			       cause, gcov_hash(&kept->identity), arc_total(kept),
			       gcov_hash(&lost->identity), arc_total(lost));
}

/* Moves the heaviest of `count` versions of a function to the front, and empties the rest. */
static struct error *choose_version(const struct gcda_object *object,
				    const struct gcno_notes *notes, struct gcda_function *versions,
				    size_t count, struct merging *merging)
{
	for (size_t i = 1; i < count; i++) {
		if (arc_total(&versions[i]) <= arc_total(versions))
			continue;
		struct gcda_function heavier = versions[i];
		versions[i] = versions[0];
		versions[0] = heavier;
	}
	for (size_t i = 1; i < count; i++) {
		TRY(report_loss(object, notes, versions, &versions[i], merging));
		gcda_function_deinit(&versions[i]);
	}
	return NULL;
}

static struct error *settle_conflicts(struct gcda_object *object, struct merging *merging)
{
	SCOPED(gcno_deinit) struct gcno_notes notes = {0};
	struct gcda_function *functions = object->functions.items;
	size_t count = object->functions.count, kept = 0;
	bool sought_names = false;
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count &&
		       functions[end].identity.ident == functions[first].identity.ident)
			end++;
		if (end - first > 1 && !sought_names) {
			TRY(gcno_load_for_names(&notes, object->notes_path));
			sought_names = true;
		}
		TRY(choose_version(object, &notes, &functions[first], end - first, merging));
		struct gcda_function chosen = functions[first];
		functions[first] = (struct gcda_function){0};
		functions[kept++] = chosen;
	}
	object->functions.count = kept;
	return NULL;
}

static int commonest_first(const void *a, const void *b)
{
	const struct gcda_value *x = a, *y = b;
	int order = COMPARE(x->counter, y->counter) ?: COMPARE(y->count, x->count);
	return order ?: COMPARE(x->value, y->value);
}

/* The count of a single value is its lead over all others, as in __gcov_merge_single. */
static void trim_lists(struct gcda_function *function, size_t size, struct merging *merging)
{
	gcda_fold_values(function, merging);
	vec_sort(&function->values, commonest_first);
	struct gcda_value *values = function->values.items;
	size_t kept = 0;
	vec_each(value, &function->values) {
		if (kept < size || values[kept - size].counter != value->counter)
			values[kept++] = *value;
		else if (size == 1)
			values[kept - 1].count -= MIN(values[kept - 1].count, value->count);
		else
			function->counters[value->counter] |= GCDA_OVERFLOWED;
	}
	function->values.count = kept;
}

static uint64_t narrow_divisor(void *self, uint64_t count)
{
	uint64_t *divisor = self;
	*divisor = common_divisor(count, *divisor);
	return count;
}

struct error *gcda_finish(void *model, struct merging *merging)
{
	struct gcda_profile *profile = model;
	struct gcov_release release = gcov_release(profile->version);
	uint64_t divisor = profile->denominator;
	vec_each(object, &profile->objects) {
		TRY(fold_functions(object, merging));
		TRY(settle_conflicts(object, merging));
		vec_each(function, &object->functions) {
			trim_lists(function, gcda_list_size(&release), merging);
			if (divisor > 1)
				change_counts(function, narrow_divisor, &divisor);
		}
	}
	if (divisor > 1) {
		scale_counts(profile, merging, (struct weight){1, divisor});
		profile->denominator /= divisor;
	}
	return NULL;
}
