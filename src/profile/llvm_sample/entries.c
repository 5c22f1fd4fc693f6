#include "profile/llvm_sample/entries.h"

/* Past these, an index is cheaper. */
enum { MOST_MOVED = 256, MOST_VERSIONS_WALKED = 16 };

enum list { LINES, TARGETS, CALLEES, VTABLES, VERSIONS };

struct indexed_entry {
	struct entry_key {
		uint64_t list, location; /* a version has its checksum for a location */
		const char *name;	 /* NULL for a line or a version */
	} key;
	union {
		size_t at;
		struct function_samples *version;
	};
};

struct samples_index {
	MAP(struct indexed_entry) entries;
	struct function_samples *last_version;
};

static const size_t item_sizes[] = {
	[LINES] = sizeof(struct body_sample),
	[TARGETS] = sizeof(struct call_target),
	[CALLEES] = sizeof(struct callee),
	[VTABLES] = sizeof(struct vtable_count),
};

static int compare_names(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(a, b);
}

int compare_sample_lines(const void *left, const void *right)
{
	const struct body_sample *a = left, *b = right;
	return COMPARE(a->location, b->location);
}

int compare_target_names(const void *left, const void *right)
{
	const struct call_target *a = left, *b = right;
	return compare_names(a->name, b->name);
}

int compare_sample_callees(const void *left, const void *right)
{
	const struct callee *a = left, *b = right;
	return COMPARE(a->location, b->location)
		       ?: compare_names(a->samples->name, b->samples->name);
}

int compare_sample_vtables(const void *left, const void *right)
{
	const struct vtable_count *a = left, *b = right;
	return COMPARE(a->location, b->location) ?: compare_names(a->name, b->name);
}

static ALWAYS_INLINE int compare_with_key(const void *items, size_t at, struct entry_key key)
{
	const struct body_sample *lines = items;
	const struct call_target *targets = items;
	const struct callee *callees = items;
	const struct vtable_count *vtables = items;
	switch (key.list) {
	case LINES:
		return COMPARE(lines[at].location, key.location);
	case TARGETS:
		return compare_names(targets[at].name, key.name);
	case CALLEES:
		return COMPARE(callees[at].location, key.location)
			       ?: compare_names(callees[at].samples->name, key.name);
	default:
		return COMPARE(vtables[at].location, key.location)
			       ?: compare_names(vtables[at].name, key.name);
	}
}

/* Gives the entry's place in the list, or where it would go. */
static ALWAYS_INLINE bool search(const struct function_samples *samples, const struct vec *list,
				 struct entry_key key, size_t *at)
{
	if (samples->index) {
		const struct indexed_entry *entry = map_find(&samples->index->entries, &key);
		*at = entry ? entry->at : list->count;
		return entry;
	}
	size_t low = 0, high = list->count;
	/* Most that are new belong at the end, so the last is tried first. */
	for (size_t middle = high - 1; low < high; middle = low + (high - low) / 2) {
		int order = compare_with_key(list->items, middle, key);
		if (order == 0) {
			*at = middle;
			return true;
		}
		low = order < 0 ? middle + 1 : low;
		high = order < 0 ? high : middle;
	}
	*at = low;
	return false;
}

static bool note(struct samples_index *index, struct entry_key key, size_t at)
{
	struct indexed_entry *entry = map_insert(&index->entries, &key);
	if (entry)
		entry->at = at;
	return entry;
}

static bool note_version(struct samples_index *index, struct function_samples *version)
{
	struct entry_key key = {VERSIONS, version->checksum, NULL};
	struct indexed_entry *entry = map_insert(&index->entries, &key);
	if (entry)
		entry->version = index->last_version = version;
	return entry;
}

static bool open_index(struct function_samples *samples)
{
	struct samples_index *index = calloc(1, sizeof(*index));
	bool has_memory = index;
	for (size_t i = 0; has_memory && i < samples->body.count; i++) {
		const struct body_sample *line = &samples->body.items[i];
		has_memory = note(index, (struct entry_key){LINES, line->location, NULL}, i);
		for (size_t j = 0; has_memory && j < line->targets.count; j++)
			has_memory = note(index,
					  (struct entry_key){TARGETS, line->location,
							     line->targets.items[j].name},
					  j);
	}
	for (size_t i = 0; has_memory && i < samples->callees.count; i++) {
		const struct callee *callee = &samples->callees.items[i];
		has_memory = note(
			index, (struct entry_key){CALLEES, callee->location, callee->samples->name},
			i);
	}
	for (size_t i = 0; has_memory && i < samples->vtables.count; i++) {
		const struct vtable_count *vtable = &samples->vtables.items[i];
		has_memory =
			note(index, (struct entry_key){VTABLES, vtable->location, vtable->name}, i);
	}
	if (has_memory)
		samples->index = index;
	else
		samples_index_destroy(index);
	return has_memory;
}

/* Gives a zeroed item. */
static void *insert(struct function_samples *samples, struct vec *list, struct entry_key key,
		    size_t at)
{
	size_t size = item_sizes[key.list];
	if (!vec_reserve_raw(list, 1, size) ||
	    (!samples->index && list->count - at > MOST_MOVED && !open_index(samples)) ||
	    (samples->index && !note(samples->index, key, list->count)))
		return NULL;
	return vec_insert_raw(list, samples->index ? list->count : at, size);
}

struct body_sample *samples_search_line(struct function_samples *samples, uint64_t location)
{
	struct entry_key key = {LINES, location, NULL};
	size_t at;
	if (search(samples, &samples->body.raw, key, &at))
		return &samples->body.items[at];
	struct body_sample *line = insert(samples, &samples->body.raw, key, at);
	if (line)
		line->location = location;
	return line;
}

/* Comparing a few addresses is cheaper than comparing any names. */
static bool find_nearby_target(const struct body_sample *line, const char *name, size_t *at)
{
	for (*at = 0; *at < MIN(line->targets.count, (size_t)NEARBY_ENTRIES); ++*at)
		if (line->targets.items[*at].name == name)
			return true;
	return false;
}

bool line_search_target(const struct body_sample *line, const char *name, size_t *at)
{
	static const struct function_samples without_index;
	return find_nearby_target(line, name, at) ||
	       search(&without_index, &line->targets.raw, (struct entry_key){TARGETS, 0, name}, at);
}

struct call_target *samples_target(struct function_samples *samples, struct body_sample *line,
				   const char *name)
{
	struct entry_key key = {TARGETS, line->location, name};
	size_t at;
	if (find_nearby_target(line, name, &at) || search(samples, &line->targets.raw, key, &at))
		return &line->targets.items[at];
	struct call_target *target = insert(samples, &line->targets.raw, key, at);
	if (target)
		target->name = name;
	return target;
}

struct vtable_count *samples_vtable(struct function_samples *samples, uint64_t location,
				    const char *name)
{
	struct entry_key key = {VTABLES, location, name};
	size_t at;
	if (search(samples, &samples->vtables.raw, key, &at))
		return &samples->vtables.items[at];
	struct vtable_count *vtable = insert(samples, &samples->vtables.raw, key, at);
	if (vtable)
		*vtable = (struct vtable_count){location, name, 0};
	return vtable;
}

bool samples_search_callee(const struct function_samples *samples, uint64_t location,
			   const char *name, size_t *at)
{
	return search(samples, &samples->callees.raw, (struct entry_key){CALLEES, location, name},
		      at);
}

bool samples_insert_callee(struct function_samples *samples, size_t at, uint64_t location,
			   struct function_samples *callee)
{
	struct callee *entry =
		callee ? insert(samples, &samples->callees.raw,
				(struct entry_key){CALLEES, location, callee->name}, at)
		       : NULL;
	if (entry)
		*entry = (struct callee){location, callee};
	else
		samples_destroy(callee);
	return entry;
}

static struct function_samples *append_version(struct function_samples *last, uint64_t checksum)
{
	last->next_version = samples_create(last->name);
	if (last->next_version)
		last->next_version->checksum = checksum;
	return last->next_version;
}

static struct function_samples *look_up_version(struct function_samples *samples, uint64_t checksum)
{
	if (!samples->index && !open_index(samples))
		return NULL;
	struct samples_index *index = samples->index;
	for (struct function_samples *version =
		     index->last_version ? index->last_version->next_version : samples;
	     version; version = version->next_version)
		if (!note_version(index, version))
			return NULL;
	struct entry_key key = {VERSIONS, checksum, NULL};
	const struct indexed_entry *entry = map_find(&index->entries, &key);
	return entry ? entry->version : append_version(index->last_version, checksum);
}

struct function_samples *samples_version(struct function_samples *samples, uint64_t checksum)
{
	if (samples->is_placeholder) {
		samples->is_placeholder = false;
		samples->checksum = checksum;
	}
	struct function_samples *version = samples;
	for (size_t walked = 0; version->checksum != checksum; version = version->next_version) {
		if (!version->next_version)
			return append_version(version, checksum);
		if (++walked == MOST_VERSIONS_WALKED)
			return look_up_version(samples, checksum);
	}
	return version;
}

struct function_samples *profile_context(struct sample_profile *profile,
					 struct function_samples *caller, uint64_t location,
					 const char *name)
{
	size_t at = 0, known = profile->functions.count;
	if (caller && samples_search_callee(caller, location, name, &at))
		return caller->callees.items[at].samples;
	struct function_samples *context =
		caller ? samples_create(name) : profile_function(profile, name);
	if (context && (caller || profile->functions.count > known))
		context->is_placeholder = true;
	return !caller || samples_insert_callee(caller, at, location, context) ? context : NULL;
}

void samples_index_destroy(struct samples_index *index)
{
	if (index)
		map_deinit(&index->entries);
	free(index);
}

void samples_close_index(struct function_samples *samples)
{
	if (!samples->index)
		return;
	samples_index_destroy(samples->index);
	samples->index = NULL;
	vec_sort(&samples->body, compare_sample_lines);
	vec_each(line, &samples->body)
		vec_sort(&line->targets, compare_target_names);
	vec_sort(&samples->callees, compare_sample_callees);
	vec_sort(&samples->vtables, compare_sample_vtables);
}

static void close_indexes(struct function_samples *samples)
{
	for (; samples; samples = samples->next_version) {
		samples_close_index(samples);
		vec_each(callee, &samples->callees)
			close_indexes(callee->samples);
	}
}

void profile_close_indexes(struct sample_profile *profile)
{
	vec_each(function, &profile->functions)
		close_indexes(function->samples);
}
