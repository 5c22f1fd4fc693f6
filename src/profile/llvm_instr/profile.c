#include "profile/llvm_instr/profile.h"

#include "profile/memprof/profile.h"

enum instr_value_kind instr_kind_of_site(const struct instr_shape *shape, uint32_t site)
{
	if (site < shape->site_counts[CALL_TARGET])
		return CALL_TARGET;
	site -= shape->site_counts[CALL_TARGET];
	return site < shape->site_counts[MEMOP_SIZE] ? MEMOP_SIZE : VTABLE_TARGET;
}

bool instr_entry_count(const struct instr_profile *profile, const struct instr_function *function,
		       uint64_t *count)
{
	bool is_first =
		!(profile->flags & INSTR_IR) || function->key.counter_count == 1 ||
		(profile->flags & (INSTR_ENTRY_FIRST | INSTR_BYTE_COVERAGE)) == INSTR_ENTRY_FIRST;
	bool is_known = is_first && !function->key.is_marked;
	*count = is_known ? function->counters[0] : 0;
	return is_known;
}

uint64_t instr_total(const struct instr_function *function)
{
	uint64_t total = 0;
	for (size_t i = 0; i < function->key.counter_count && !function->key.is_marked; i++)
		add_to(&total, function->counters[i]);
	return total;
}

const char *instr_symbol(const char *name)
{
	const char *symbol = strrchr(name, ';');
	if (symbol)
		return symbol + 1;
	symbol = name;
	/* An Objective-C method, "-[Class a:b:]", has colons of its own. */
	for (const char *at = name; *at && !starts_with(symbol, "-[") && !starts_with(symbol, "+[");
	     at++) {
		if (starts_with(at, "::"))
			break;
		if (*at == ':' && at[1])
			symbol = at + 1;
	}
	return symbol;
}

const char *instr_name_of(const struct instr_profile *profile, uint64_t md5)
{
	const struct instr_name *name = map_find(&profile->names, &md5);
	return name ? name->text : NULL;
}

struct instr_name *instr_add_name(struct instr_profile *profile, uint64_t md5, const char *name,
				  size_t length)
{
	struct instr_name *entry = map_find(&profile->names, &md5);
	if (entry)
		return entry;
	char *copy = arena_alloc(&profile->arena, length + 1);
	entry = copy ? map_insert(&profile->names, &md5) : NULL;
	if (entry)
		entry->text = memcpy(copy, name, length);
	return entry;
}

struct error *instr_add_to_function(struct instr_function *function,
				    const struct instr_function *record, struct merging *merging)
{
	uint64_t *sums = function->counters;
	for (size_t i = 0; i < function->key.counter_count; i++) {
		uint64_t count = record->counters[i];
		sums[i] = function->key.is_marked
				  ? MAX(sums[i], count)
				  : add_counts_up_to(merging, sums[i], count, INSTR_MAX_COUNT);
	}
	for (size_t i = 0; i < function->key.bitmap_size; i++)
		function->bitmap[i] |= record->bitmap[i];
	return instr_add_values(function, &record->values, merging);
}

static struct error *copy_record(struct instr_profile *profile, struct instr_function *function,
				 const struct instr_function *record)
{
	function->name = record->name;
	function->counters = arena_copy(&profile->arena, record->counters,
					record->key.counter_count * sizeof(uint64_t));
	TRY_ALLOC(function->counters);
	if (record->key.bitmap_size > 0) {
		function->bitmap =
			arena_copy(&profile->arena, record->bitmap, record->key.bitmap_size);
		TRY_ALLOC(function->bitmap);
	}
	if (record->values.count > 0)
		TRY_ALLOC(
			vec_append(&function->values, record->values.items, record->values.count));
	return NULL;
}

static struct instr_shape shape_of(const struct instr_function *record)
{
	struct instr_shape shape = record->key;
	shape.is_marked = record->counters[0] > INSTR_MAX_COUNT;
	return shape;
}

struct error *instr_append_function(struct instr_profile *profile,
				    const struct instr_function *record)
{
	TRY_ALLOC(vec_push(&profile->functions, (struct instr_function){.key = shape_of(record)}));
	return copy_record(profile, &vec_last(&profile->functions), record);
}

struct error *instr_add_function(struct instr_profile *profile, const struct instr_function *record,
				 struct merging *merging)
{
	struct instr_shape shape = shape_of(record);
	struct instr_function *function = map_insert(&profile->functions, &shape);
	TRY_ALLOC(function);
	return function->name ? instr_add_to_function(function, record, merging)
			      : copy_record(profile, function, record);
}

static int compare_values(const struct instr_value *a, const struct instr_value *b)
{
	return COMPARE(a->site, b->site) ?: COMPARE(a->value, b->value);
}

static int compare_unranked(const void *left, const void *right)
{
	const struct instr_value *a = left, *b = right;
	return compare_values(a, b) ?: COMPARE(b->count, a->count);
}

static int compare_ranked(const struct instr_value *a, const struct instr_value *b)
{
	return compare_values(a, b) ?: COMPARE(a->rank, b->rank);
}

void instr_order_values(instr_values *values)
{
	vec_sort(values, compare_unranked);
	vec_each(value, values) {
		bool repeats = value != values->items && compare_values(value - 1, value) == 0;
		value->rank = repeats ? value[-1].rank + 1 : 0;
	}
}

struct error *instr_add_values(struct instr_function *function, const instr_values *values,
			       struct merging *merging)
{
	instr_values *sums = &function->values;
	size_t added = 0, at = 0;
	vec_each(value, values) {
		while (at < sums->count && compare_ranked(&sums->items[at], value) < 0)
			at++;
		if (at < sums->count && compare_ranked(&sums->items[at], value) == 0)
			sums->items[at].count = add_counts_up_to(merging, sums->items[at].count,
								 value->count, INSTR_MAX_COUNT);
		else
			added++;
	}
	if (added == 0)
		return NULL;

	/* The new ones are merged in from the back, in place. */
	TRY_ALLOC(vec_reserve(sums, added));
	size_t old = sums->count, next = values->count;
	sums->count += added;
	for (size_t end = sums->count; end > old;) {
		const struct instr_value *value = &values->items[next - 1];
		int order = old > 0 ? compare_ranked(&sums->items[old - 1], value) : -1;
		sums->items[--end] = order >= 0 ? sums->items[--old] : *value;
		next -= order <= 0;
	}
	return NULL;
}

struct error *instr_add_trace(struct instr_profile *profile, uint64_t weight, const void *name_md5s,
			      size_t length)
{
	if (length == 0)
		return NULL;
	struct instr_trace trace = {
		weight, length, arena_copy(&profile->arena, name_md5s, length * sizeof(uint64_t))};
	TRY_ALLOC(trace.name_md5s && vec_push(&profile->traces, trace));
	return NULL;
}

void instr_functions_deinit(void *functions)
{
	vec_each(function, (instr_functions *)functions)
		vec_deinit(&function->values);
	map_deinit(functions);
}

void instr_profile_deinit(void *model)
{
	struct instr_profile *profile = model;
	instr_functions_deinit(&profile->functions);
	map_deinit(&profile->names);
	map_deinit(&profile->binary_ids);
	vec_deinit(&profile->traces);
	arena_deinit(&profile->arena);
	if (profile->heap)
		memprof_kind.deinit(profile->heap);
	free(profile->heap);
}

static int compare_functions(const void *left, const void *right)
{
	const struct instr_function *a = *(const struct instr_function *const *)left;
	const struct instr_function *b = *(const struct instr_function *const *)right;
	if (a->name != b->name)
		return strcmp(a->name, b->name);
	return COMPARE(a->key.hash, b->key.hash) ?: memcmp(&a->key, &b->key, sizeof(a->key));
}

struct error *instr_list(const struct instr_profile *profile, instr_listing *listing)
{
	TRY_ALLOC(vec_reset(listing, profile->functions.count));
	for (size_t i = 0; i < listing->count; i++)
		listing->items[i] = &profile->functions.items[i];
	vec_sort(listing, compare_functions);
	return NULL;
}

size_t instr_end_of_name(const instr_listing *listing, size_t start)
{
	size_t end = start + 1;
	while (end < listing->count && listing->items[end]->name == listing->items[start]->name)
		end++;
	return end;
}

static int compare_hottest_first(const void *left, const void *right)
{
	const struct instr_value *a = left, *b = right;
	return COMPARE(a->site, b->site) ?: COMPARE(b->count, a->count) ?: compare_values(a, b);
}

struct error *instr_list_values(const struct instr_function *function, instr_values *values)
{
	values->count = 0;
	if (function->values.count > 0)
		TRY_ALLOC(vec_append(values, function->values.items, function->values.count));
	vec_sort(values, compare_hottest_first);
	return NULL;
}

size_t instr_values_at(const instr_values *values, size_t start, uint32_t site)
{
	size_t end = start;
	while (end < values->count && values->items[end].site == site)
		end++;
	return end - start;
}

static int compare_traces(const void *left, const void *right)
{
	const struct instr_trace *a = left, *b = right;
	int order = COMPARE(b->weight, a->weight) ?: COMPARE(b->length, a->length);
	return order ?: memcmp(a->name_md5s, b->name_md5s, a->length * sizeof(*a->name_md5s));
}

void instr_sort_traces(struct instr_profile *profile)
{
	vec_sort(&profile->traces, compare_traces);
}
