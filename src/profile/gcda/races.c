#include "profile/gcda/races.h"

#include "profile/gcda/cover.h"

/* As GCC's is_edge_inconsistent. A fake arc is negative after a call that returns twice. */
static bool has_negative_arc(const struct flow *flow)
{
	vec_each(arc, &flow->arcs)
		if (!arc->is_fake && arc->count > GCDA_MAX_COUNT)
			return true;
	return false;
}

/*
 * As GCC's check_counter: a divisor or size is seen exactly as often as its block runs. Neither
 * file says which block that is. The sum of `width` counters is how often one was seen.
 */
static bool has_total_of_no_block(const struct gcda_function *function,
				  const number_vec *block_counts, enum gcda_counter_kind kind,
				  size_t width)
{
	size_t at = gcda_first_counter(function, kind), end = at + function->shape.sizes[kind];
	while (at + width <= end) {
		uint64_t total = 0;
		for (size_t i = 0; i < width; i++)
			total += gcda_counter(function, at++) & GCDA_MAX_COUNT;
		if (total > 0 && !numbers_include(block_counts, total))
			return true;
	}
	return false;
}

static struct error *contradicts_flow(const struct gcda_function *function, const struct flow *flow,
				      bool *answer)
{
	/* Quotients of 0 and of 1, larger ones, and negative ones. */
	enum { INTERVALS = 4 };
	SCOPED(vec_deinit) number_vec counts = {0};
	if (function->shape.sizes[GCDA_INTERVAL] || function->shape.sizes[GCDA_TOP_VALUES])
		vec_each(block, &flow->blocks)
			TRY_ALLOC(vec_push(&counts, block->count));
	TRY_ALLOC(numbers_sort_unique(&counts));
	*answer = has_negative_arc(flow) ||
		  has_total_of_no_block(function, &counts, GCDA_INTERVAL, INTERVALS) ||
		  has_total_of_no_block(function, &counts, GCDA_TOP_VALUES, 1);
	return NULL;
}

/* A list that can grow has every value until it is full, so its counts add up to its total. */
static bool has_list_unlike_total(const struct gcda_function *function)
{
	const struct gcda_value *values = function->values.items;
	for (size_t first = 0, end = 0; first < function->values.count; first = end) {
		uint64_t sum = 0, total = gcda_counter(function, values[first].counter);
		while (end < function->values.count && values[end].counter == values[first].counter)
			add_to(&sum, values[end++].count);
		bool is_whole = end - first < GCDA_LONGEST_LIST && !(total & GCDA_OVERFLOWED);
		if (is_whole && sum != total)
			return true;
	}
	return false;
}

/* `name` and `flow` are NULL without notes. */
static struct error *check(struct gcda_races *races, const struct gcda_object *object,
			   const struct gcda_function *function, const char *name,
			   const struct flow *flow, bool has_growing_lists)
{
	bool stops_gcc = false;
	TRY(flow ? contradicts_flow(function, flow, &stops_gcc) : NULL);
	if (!stops_gcc && !(has_growing_lists && has_list_unlike_total(function)))
		return NULL;
	if (races->functions++ == 0 || (stops_gcc && !races->stops_gcc)) {
		races->example.buffer.count = 0;
		if (name)
			put_format(&races->example, "%s in %s", name, object->key);
		else
			put_format(&races->example, "%s:%u", object->key, function->identity.ident);
	}
	races->stops_gcc |= stops_gcc;
	return NULL;
}

struct error *gcda_check_flow(struct gcda_races *races, const struct gcda_object *object,
			      const struct gcda_function *function, const char *name,
			      const struct flow *flow)
{
	/* Clang has no fake arcs, so a call that does not return leaves such counts too. */
	return object->header.version & GCOV_BY_CLANG
		       ? NULL
		       : check(races, object, function, name, flow, false);
}

static struct error *check_object(struct gcda_races *races, const struct gcda_object *object)
{
	SCOPED(gcno_deinit) struct gcno_notes notes = {0};
	SCOPED(flow_deinit) struct flow flow = {0};
	TRY(gcno_load_for_names(&notes, object->notes_path));
	races->unchecked_files += notes.functions.count == 0 && object->functions.count > 0;
	bool has_growing_lists = gcov_release(object->header.version).major >= GCC_OF_GROWING_LISTS;
	vec_each(function, &object->functions) {
		bool is_solved;
		TRY(gcda_try_to_solve(&flow, function, &notes, &is_solved));
		TRY(check(races, object, function, gcno_symbol(&notes, &function->identity),
			  is_solved ? &flow : NULL, has_growing_lists));
	}
	return NULL;
}

struct error *gcda_find_races(struct gcda_races *races, const struct gcda_profile *profile)
{
	if (profile->version & GCOV_BY_CLANG)
		return NULL;
	vec_each(object, &profile->objects)
		TRY(check_object(races, object));
	return NULL;
}

struct error *gcda_race_finding(struct gcda_races *races)
{
	if (races->functions == 0)
		return NULL;
	return error_fix(
		error_new(
			FINDING_INCONSISTENT_COUNTS,
			"%zu function%s counts that no run can give (%s%s), as when threads race: "
			"-fprofile-use %s with \"corrupted profile\"",
			races->functions, races->functions == 1 ? " has" : "s have",
			writer_text(&races->example), races->functions == 1 ? "" : ", and others",
			races->stops_gcc ? "stops" : "may stop"),
		"build with -fprofile-update=atomic, remove the .gcda files, and run again; or "
		"have GCC repair them, with -fprofile-correction");
}

void gcda_races_deinit(struct gcda_races *races)
{
	writer_deinit(&races->example);
}
