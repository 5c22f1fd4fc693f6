#include "convert/pprof/leaves.h"

#include "flow/weigh.h"

static bool ends_stretch(const struct flow_function *function, size_t instruction)
{
	const struct source_location *locations = function->locations.items;
	return is_branch(function->code.instructions.items[instruction].kind) ||
	       (function->debug && memcmp(&locations[instruction], &locations[instruction + 1],
					  sizeof(*locations)) != 0);
}

struct error *leaf_counter_begin(struct leaf_counter *counter, const struct flow_function *function)
{
	size_t count = function ? function->code.instructions.count : 0;
	counter->function = function;
	counter->ranges.count = counter->points.count = counter->stretches.count = 0;
	counter->starts = 0;
	counter->next_trace = SIZE_MAX;
	TRY_ALLOC(vec_reset(&counter->instructions, count));
	for (size_t i = count, end = count; i-- > 0;) {
		if (i + 1 < count && ends_stretch(function, i))
			end = i + 1;
		counter->instructions.items[i].stretch_end = (uint32_t)end;
	}
	return NULL;
}

struct error *leaf_counter_add_ranges(struct leaf_counter *counter, const trace_vec *traces,
				      uint64_t address, struct range_usage *usage)
{
	if (counter->instructions.count == 0)
		return NULL;
	/* Mostly they follow those of the address before. */
	size_t at = counter->next_trace, first, last;
	if (at >= traces->count || traces->items[at].to < address)
		at = vec_lower_bound(traces, to, address);
	for (; at < traces->count && traces->items[at].to == address; at++) {
		const struct trace *trace = &traces->items[at];
		if (trace_has_range(trace) &&
		    use_range(usage, &counter->function->code, trace, &first, &last))
			TRY_ALLOC(vec_push(&counter->ranges,
					   (struct counted_range){trace->context, trace->count,
								  (uint32_t)first,
								  (uint32_t)last + 1}));
	}
	counter->next_trace = at;
	return NULL;
}

static void count_range(struct leaf_counter *counter, const struct counted_range *range)
{
	for (uint32_t at = range->first; at < range->end;) {
		struct counted_instruction *start = &counter->instructions.items[at];
		uint32_t end = MIN(start->stretch_end, range->end);
		add_to(&start->count, saturating_multiply(range->count, end - at));
		at = end;
	}
}

/* Moves the counts of instructions from `first` up to `end` to the list of stretches. */
static struct error *take_counts(struct leaf_counter *counter, uint32_t first, uint32_t end,
				 uint32_t context)
{
	for (uint32_t at = first; at < end; at++) {
		struct counted_instruction *start = &counter->instructions.items[at];
		if (start->count == 0)
			continue;
		TRY_ALLOC(vec_push(&counter->stretches, (struct leaf){at, context, start->count}));
		counter->starts += !start->starts_stretch;
		start->starts_stretch = true;
		start->count = 0;
	}
	return NULL;
}

struct error *leaf_counter_split_ranges(struct leaf_counter *counter)
{
	TRY_ALLOC(vec_sort_by(&counter->ranges, context));
	const struct counted_range *ranges = counter->ranges.items;
	for (size_t at = 0, end = 0; at < counter->ranges.count;) {
		uint64_t context = ranges[at].context;
		for (; end < counter->ranges.count && ranges[end].context == context; end++)
			count_range(counter, &ranges[end]);
		for (uint32_t taken = 0; at < end; at++) {
			TRY(take_counts(counter, MAX(taken, ranges[at].first), ranges[at].end,
					(uint32_t)context));
			taken = MAX(taken, ranges[at].end);
		}
	}
	return NULL;
}

struct error *leaf_counter_add_points(struct leaf_counter *counter,
				      const struct placed_counts *counts, uint64_t address,
				      uint32_t place)
{
	vec_each_with(point, &counts->points, address, address)
		TRY_ALLOC(vec_push(&counter->points,
				   (struct counted_point){point->context, place, point->count,
							  point->periods}));
	return NULL;
}

static struct error *list_points(struct leaf_counter *counter, struct leaves *leaves)
{
	TRY_ALLOC(vec_sort_by(&counter->points, context) &&
		  vec_reserve(&leaves->list, counter->points.count) &&
		  vec_reserve(&leaves->periods, counter->points.count));
	vec_each(point, &counter->points) {
		if (point == counter->points.items || point->context != point[-1].context ||
		    point->place != point[-1].place) {
			leaves->list.items[leaves->list.count++] =
				(struct leaf){(uint32_t)point->place, (uint32_t)point->context, 0};
			leaves->periods.items[leaves->periods.count++] = 0;
		}
		add_to(&vec_last(&leaves->list).count, point->count);
		add_to(&vec_last(&leaves->periods), point->periods);
	}
	return NULL;
}

struct error *leaf_counter_end(struct leaf_counter *counter, struct leaves *leaves)
{
	if (counter->points.count > 0)
		return list_points(counter, leaves);
	vec_each(stretch, &counter->stretches)
		stretch->place = counter->instructions.items[stretch->place].place;
	TRY_ALLOC(vec_append(&leaves->list, counter->stretches.items, counter->stretches.count));
	return NULL;
}

void leaf_counter_deinit(struct leaf_counter *counter)
{
	vec_deinit(&counter->instructions);
	vec_deinit(&counter->ranges);
	vec_deinit(&counter->points);
	vec_deinit(&counter->stretches);
}

void leaves_deinit(struct leaves *leaves)
{
	vec_deinit(&leaves->list);
	vec_deinit(&leaves->periods);
}
