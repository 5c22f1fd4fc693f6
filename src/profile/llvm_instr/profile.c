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
	char *copy = arena_alloc(&profile->name_texts, length + 1);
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
	return record->values.count ? instr_add_values(function, &record->values, merging) : NULL;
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

struct error *instr_add_trace(struct instr_profile *profile, uint64_t weight, const void *name_md5s,
			      size_t length)
{
	if (length == 0)
		return NULL;
	if (profile->traces.count == MAX_TRACES)
		return error_fix(error_new(FINDING_LIMIT,
					   "there are more temporal traces than the limit of %d",
					   MAX_TRACES),
				 "merge the traces of fewer runs");
	const char *copy =
		intern_bytes(&profile->trace_names, name_md5s, length * sizeof(uint64_t));
	TRY_ALLOC(copy && vec_push(&profile->traces,
				   (struct instr_trace){weight, length, (const uint64_t *)copy}));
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
	string_pool_deinit(&profile->trace_names);
	arena_deinit(&profile->arena);
	arena_deinit(&profile->name_texts);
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

void instr_sort_listing(const struct instr_function **records, size_t count)
{
	if (count > 1)
		qsort(records, count, sizeof(const struct instr_function *), compare_functions);
}

struct error *instr_list(const struct instr_profile *profile, instr_listing *listing)
{
	TRY_ALLOC(vec_reset(listing, profile->functions.count));
	for (size_t i = 0; i < listing->count; i++)
		listing->items[i] = &profile->functions.items[i];
	instr_sort_listing(listing->items, listing->count);
	return NULL;
}

size_t instr_end_of_name(const instr_listing *listing, size_t start)
{
	size_t end = start + 1;
	while (end < listing->count && listing->items[end]->name == listing->items[start]->name)
		end++;
	return end;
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
