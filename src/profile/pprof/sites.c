/*
 * Go's compiler looks only at the calls among a sample's two innermost locations. A site is such a
 * row of calls, and belongs to the function that was running, so totals are pprof's flat ones.
 */
#include "profile/pprof/profile.h"

#include <stdio.h>

static const char unknown[] = "[unknown]";

struct call_row {
	struct {
		const char *function;
		uint64_t site;
	} key;
	uint64_t weight;
	const struct pprof_stack *example;
};

typedef MAP(struct call_row) row_map;

struct frame {
	const struct pprof_location *location;
	const char *name;
	int64_t line;
};

typedef VEC(struct frame) frame_vec;

/* What one of the used values is worth. */
struct worth {
	struct pprof_type type;
	uint64_t amount;
};

/* Counts become times, and times nanoseconds, so that the totals of any two profiles compare. */
static struct worth unit_worth(const struct pprof *profile, struct pprof_columns columns)
{
	struct worth worth = {profile->types.items[columns.used], 1};
	if (columns.used == columns.count && profile->period > 0)
		worth = (struct worth){profile->period_type, profile->period};
	worth.amount =
		saturating_multiply(worth.amount, pprof_to_nanoseconds(&worth.type, "nanoseconds"));
	return worth;
}

void pprof_describe(const void *model, struct profile_facts *facts)
{
	const struct pprof *profile = model;
	struct pprof_columns columns = pprof_columns(profile);
	const struct pprof_type *type = &profile->types.items[columns.used];
	facts->format = "pprof";
	struct worth worth = unit_worth(profile, columns);
	facts->unit = worth.amount > 1			 ? worth.type.unit
		      : strcmp(type->unit, "count") == 0 ? type->name
							 : type->unit;
	uint64_t total = 0;
	vec_each(stack, &profile->stacks)
		add_to(&total, pprof_values(profile, stack)[columns.used]);
	pprof_put_types(&facts->details, profile);
	put_format(&facts->details, ", %" PRIu64 " %s in %zu stack%s", total,
		   strcmp(type->unit, "count") == 0 ? type->name : type->unit,
		   profile->stacks.count, plural(profile->stacks.count));
	if (profile->period)
		put_format(&facts->details, ", period %" PRIu64, profile->period);
}

/* A location that was never symbolised is one frame, named for its file. */
static struct frame frame_at(const struct pprof_location *location, size_t index)
{
	if (location->line_count == 0) {
		bool has_file = location->mapping && *location->mapping->file;
		return (struct frame){location,
				      has_file ? file_name(location->mapping->file) : unknown,
				      (int64_t)location->address};
	}
	const struct pprof_line *line = &location->lines[index];
	return (struct frame){
		location, line->function->name,
		(int64_t)((uint64_t)line->number - (uint64_t)line->function->start_line)};
}

static bool is_same_frame(const struct frame *a, const struct frame *b)
{
	return a->location == b->location && a->name == b->name && a->line == b->line;
}

/*
 * The running function, and then its callers. As in Go, a frame does not call itself, and a
 * location that repeats gives its calls once.
 */
static struct error *list_frames(const struct pprof *profile, const struct pprof_stack *stack,
				 frame_vec *frames)
{
	const struct pprof_location *innermost[] = {
		pprof_location(profile, stack->key.leaf),
		pprof_location(profile, pprof_caller(profile, pprof_leaf(stack)).location)};
	frames->count = 0;
	TRY_ALLOC(vec_push(frames, innermost[0] ? frame_at(innermost[0], 0)
						: (struct frame){.name = unknown}));
	for (size_t depth = 0; depth < ARRAY_SIZE(innermost) && innermost[depth]; depth++) {
		const struct pprof_location *location = innermost[depth];
		bool repeats = depth == 1 && location == innermost[0];
		size_t count = repeats ? 1 : MAX(location->line_count, 1);
		for (size_t i = 0; i < count; i++) {
			struct frame caller = frame_at(location, i);
			if (!is_same_frame(&caller, &vec_last(frames)))
				TRY_ALLOC(vec_push(frames, caller));
		}
	}
	return NULL;
}

static struct error *add_rows(const struct pprof *profile, frame_vec *frames, row_map *rows)
{
	struct pprof_columns columns = pprof_columns(profile);
	uint64_t worth = unit_worth(profile, columns).amount;
	vec_each(entry, &profile->stacks) {
		uint64_t value = pprof_values(profile, entry)[columns.used];
		if (value == 0)
			continue;
		TRY(list_frames(profile, entry, frames));
		struct call_row wanted = {.key.function = frames->items[0].name};
		for (size_t i = 1; i < frames->count; i++)
			wanted.key.site =
				site_key(site_key_name(wanted.key.site, frames->items[i].name),
					 (uint64_t)frames->items[i].line);
		struct call_row *row = map_insert(rows, &wanted.key);
		TRY_ALLOC(row);
		add_to(&row->weight, saturating_multiply(value, worth));
		row->example = entry;
	}
	return NULL;
}

static int compare_rows(const void *left, const void *right)
{
	const struct call_row *a = left, *b = right;
	int order = strcmp(a->key.function, b->key.function) ?: COMPARE(b->weight, a->weight);
	return order ?: COMPARE(a->key.site, b->key.site);
}

static struct error *visit_callers(const struct pprof *profile, const struct call_row *row,
				   frame_vec *frames, const struct site_visitor *visitor)
{
	TRY(list_frames(profile, row->example, frames));
	for (size_t i = 1; i < frames->count; i++) {
		char place[48];
		(void)snprintf(place, sizeof(place), "caller's line %+" PRId64,
			       frames->items[i].line);
		TRY(visitor->site(visitor->self, &(struct site){.kind = SITE_VALUE,
								.count = row->weight,
								.place = place,
								.name = frames->items[i].name,
								.depth = (uint32_t)i}));
	}
	return NULL;
}

struct error *pprof_visit(const void *model, const struct site_visitor *visitor)
{
	SCOPED(map_deinit) row_map rows = {0};
	SCOPED(vec_deinit) frame_vec frames = {0};
	TRY(add_rows(model, &frames, &rows));
	vec_sort(&rows, compare_rows); /* nothing is looked up after this */

	bool wants_details = false;
	vec_each(row, &rows) {
		const char *name = row->key.function;
		if (row == rows.items || strcmp(name, row[-1].key.function) != 0) {
			wants_details = false;
			TRY(visitor->function(visitor->self, &(struct function_view){.name = name},
					      &wants_details));
		}
		TRY(visitor->site(visitor->self, &(struct site){.key = row->key.site,
								.count = row->weight,
								.place = "itself"}));
		if (wants_details)
			TRY(visit_callers(model, row, &frames, visitor));
	}
	return NULL;
}

/* `nodes` has the tree's node for each call before `frame`. */
static struct error *enter_frame(struct call_tree *tree, const struct pprof *profile,
				 const uint32_t *nodes, struct pprof_call_key frame, uint32_t *node)
{
	*node = frame.caller ? nodes[frame.caller - 1] : CALL_TREE_ROOT;
	const struct pprof_location *location = pprof_location(profile, frame.location);
	if (!location)
		return call_tree_enter(tree, node, unknown, false);
	size_t count = MAX(location->line_count, 1);
	for (size_t i = count; i-- > 0;)
		TRY(call_tree_enter(tree, node, frame_at(location, i).name, i + 1 < count));
	return NULL;
}

struct error *pprof_list_contexts(const void *model, struct call_tree *tree)
{
	const struct pprof *profile = model;
	struct pprof_columns columns = pprof_columns(profile);
	uint64_t worth = unit_worth(profile, columns).amount;
	SCOPED(vec_deinit) VEC(uint32_t) nodes = {0};
	TRY_ALLOC(vec_reset(&nodes, profile->calls.count));
	for (size_t i = 0; i < nodes.count; i++)
		TRY(enter_frame(tree, profile, nodes.items, profile->calls.items[i].key,
				&nodes.items[i]));
	vec_each(stack, &profile->stacks) {
		uint32_t node;
		TRY(enter_frame(tree, profile, nodes.items, pprof_leaf(stack), &node));
		call_tree_add(
			tree, node,
			saturating_multiply(pprof_values(profile, stack)[columns.used], worth));
	}
	return NULL;
}
