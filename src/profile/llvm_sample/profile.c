#include "profile/llvm_sample/profile.h"

#include "base/workers.h"
#include "profile/llvm_sample/entries.h"

struct function_samples *samples_create(const char *name)
{
	struct function_samples *samples = calloc(1, sizeof(*samples));
	if (samples)
		samples->name = name;
	return samples;
}

void samples_destroy(struct function_samples *samples)
{
	while (samples && !samples->is_packed) {
		struct function_samples *next_version = samples->next_version;
		vec_each(line, &samples->body)
			free(line->targets.items);
		vec_each(callee, &samples->callees)
			samples_destroy(callee->samples);
		samples_index_destroy(samples->index);
		free(samples->body.items);
		free(samples->callees.items);
		free(samples->vtables.items);
		free(samples);
		samples = next_version;
	}
	if (samples && samples->starts_pack)
		free(samples);
}

struct function_samples *profile_function(struct sample_profile *profile, const char *name)
{
	struct named_function *entry = map_find(&profile->functions, &name);
	if (entry)
		return entry->samples;

	struct function_samples *samples = samples_create(name);
	entry = samples ? map_insert(&profile->functions, &name) : NULL;
	if (!entry) {
		free(samples);
		return NULL;
	}
	entry->samples = samples;
	return samples;
}

struct error *profile_list_symbol(struct sample_profile *profile, const char *name, size_t length)
{
	const char *symbol = intern_bytes(&profile->names, name, length);
	TRY_ALLOC(symbol);
	/* A name's value in the pool tells only that it is listed. */
	struct string_header *header = string_header(symbol);
	if (header->value)
		return NULL;
	TRY_ALLOC(vec_push(&profile->symbol_list, symbol));
	header->value = header;
	return NULL;
}

struct function_samples *samples_find_callee(const struct function_samples *caller,
					     uint64_t location, const char *name)
{
	size_t at;
	return samples_search_callee(caller, location, name, &at)
		       ? caller->callees.items[at].samples
		       : NULL;
}

/* Destroys `samples` if that fails. */
static bool insert_callee(struct function_samples *caller, size_t at, uint64_t location,
			  struct function_samples *samples)
{
	struct callee *callee = samples ? vec_insert(&caller->callees, at) : NULL;
	if (callee)
		*callee = (struct callee){location, samples};
	else
		samples_destroy(samples);
	return callee;
}

struct function_samples *samples_callee(struct function_samples *caller, uint64_t location,
					const char *name)
{
	size_t at = 0;
	bool is_known =
		caller->callees.count > 0 && samples_search_callee(caller, location, name, &at);
	if (!is_known && !insert_callee(caller, at, location, samples_create(name)))
		return NULL;
	return caller->callees.items[at].samples;
}

struct function_samples *samples_append_callee(struct function_samples *caller, uint64_t location,
					       const char *name)
{
	struct function_samples *callee =
		vec_reserve(&caller->callees, 1) ? samples_create(name) : NULL;
	if (callee)
		caller->callees.items[caller->callees.count++] = (struct callee){location, callee};
	return callee;
}

struct error *samples_adopt_callee(struct function_samples *caller, uint64_t location,
				   struct function_samples *callee)
{
	size_t at;
	samples_search_callee(caller, location, callee->name, &at);
	TRY_ALLOC(insert_callee(caller, at, location, callee));
	return NULL;
}

static struct body_sample *find_line(const struct function_samples *samples, uint64_t location,
				     size_t *at)
{
	/* Probes are numbered from 1, mostly without gaps. */
	*at = location_line(location) - (size_t)1;
	if (*at >= samples->body.count || samples->body.items[*at].location != location)
		*at = vec_lower_bound(&samples->body, location, location);
	bool found = *at < samples->body.count && samples->body.items[*at].location == location;
	return found ? &samples->body.items[*at] : NULL;
}

struct body_sample *samples_body(struct function_samples *samples, uint64_t location)
{
	size_t at;
	struct body_sample *line = find_line(samples, location, &at);
	if (!line)
		line = vec_insert(&samples->body, at);
	if (line)
		line->location = location;
	return line;
}

struct error *samples_add_count(struct function_samples *samples, uint64_t location, uint64_t count)
{
	struct body_sample *line = samples_body(samples, location);
	TRY_ALLOC(line);
	add_to(&line->count, count);
	add_to(&samples->total, count);
	return NULL;
}

static struct call_target *find_target(const struct body_sample *line, const char *name)
{
	size_t at;
	return line && line_search_target(line, name, &at) ? &line->targets.items[at] : NULL;
}

const struct call_target *samples_find_call(const struct function_samples *samples,
					    uint64_t location, const char *target)
{
	size_t at;
	return find_target(find_line(samples, location, &at), target);
}

uint64_t samples_remove_call(struct function_samples *samples, uint64_t location,
			     const char *target)
{
	size_t at;
	struct body_sample *line = find_line(samples, location, &at);
	if (!line)
		return 0;
	const struct call_target *call = find_target(line, target);
	uint64_t lost = call ? MIN(call->count, line->count) : 0;
	if (call)
		vec_remove(&line->targets, (size_t)(call - line->targets.items), 1);
	line->count -= lost;
	if (line->count == 0) {
		vec_deinit(&line->targets);
		vec_remove(&samples->body, at, 1);
	}
	return lost;
}

void samples_raise_lines_to_calls(struct function_samples *samples)
{
	vec_each(line, &samples->body) {
		uint64_t calls = 0;
		vec_each(target, &line->targets)
			add_to(&calls, target->count);
		line->count = MAX(line->count, calls);
	}
}

uint64_t samples_entry_count(const struct function_samples *samples)
{
	uint64_t count = samples->head;
	if (count == 0 && samples->body.count > 0)
		count = samples->body.items[0].count;
	return count ? count : samples->total > 0;
}

static struct error *add_target(struct body_sample *line, struct call_target call)
{
	size_t at;
	if (!line_search_target(line, call.name, &at))
		TRY_ALLOC(vec_insert(&line->targets, at));
	line->targets.items[at].name = call.name;
	add_to(&line->targets.items[at].count, call.count);
	return NULL;
}

struct error *samples_add_call(struct function_samples *samples, uint64_t location,
			       const char *target, uint64_t count)
{
	struct body_sample *line = samples_body(samples, location);
	TRY_ALLOC(line);
	return add_target(line, (struct call_target){target, count});
}

static struct error *merge_lines(struct function_samples *into, const struct function_samples *from,
				 enum line_merge rule)
{
	add_to(&into->total, from->total);
	add_to(&into->head, from->head);
	vec_each(line, &from->body) {
		struct body_sample *sum = samples_body(into, line->location);
		TRY_ALLOC(sum);
		sum->count = rule == LINES_ADD ? saturating_add(sum->count, line->count)
					       : MAX(sum->count, line->count);
		vec_each(target, &line->targets)
			TRY(add_target(sum, *target));
	}
	return NULL;
}

struct error *samples_merge(struct function_samples *into, const struct function_samples *from,
			    enum line_merge rule)
{
	TRY(merge_lines(into, from, rule));
	vec_each(callee, &from->callees) {
		size_t known = into->callees.count;
		struct function_samples *sum =
			samples_callee(into, callee->location, callee->samples->name);
		TRY_ALLOC(sum);
		if (into->callees.count > known) {
			sum->checksum = callee->samples->checksum;
			sum->attributes = callee->samples->attributes;
		}
		TRY(samples_merge(sum, callee->samples, rule));
	}
	return NULL;
}

struct error *profile_merge(struct sample_profile *profile, const struct function_samples *samples)
{
	struct function_samples *sum = profile_function(profile, samples->name);
	TRY_ALLOC(sum);
	return merge_lines(sum, samples, LINES_ADD);
}

static size_t packed_size(const struct function_samples *samples)
{
	size_t size = sizeof(*samples) + samples->body.count * sizeof(struct body_sample) +
		      samples->callees.count * sizeof(struct callee) +
		      samples->vtables.count * sizeof(struct vtable_count);
	vec_each(line, &samples->body)
		size += line->targets.count * sizeof(struct call_target);
	vec_each(callee, &samples->callees)
		size += packed_size(callee->samples);
	return size;
}

/* `*room` is where the next part goes. */
static void *pack_bytes(char **room, const void *bytes, size_t size)
{
	*room += size;
	return size ? memcpy(*room - size, bytes, size) : NULL;
}

static void pack_vec(char **room, struct vec *vec, size_t item_size)
{
	*vec = (struct vec){pack_bytes(room, vec->items, vec->count * item_size), vec->count,
			    vec->count};
}

static struct function_samples *pack(char **room, const struct function_samples *samples)
{
	struct function_samples *copy = pack_bytes(room, samples, sizeof(*samples));
	copy->is_packed = true;
	pack_vec(room, &copy->body.raw, sizeof(struct body_sample));
	pack_vec(room, &copy->callees.raw, sizeof(struct callee));
	pack_vec(room, &copy->vtables.raw, sizeof(struct vtable_count));
	vec_each(line, &copy->body)
		pack_vec(room, &line->targets.raw, sizeof(struct call_target));
	vec_each(callee, &copy->callees)
		callee->samples = pack(room, callee->samples);
	return copy;
}

struct function_samples *samples_pack(const struct function_samples *samples)
{
	char *room = malloc(packed_size(samples));
	struct function_samples *copy = room ? pack(&room, samples) : NULL;
	if (copy)
		copy->starts_pack = true;
	return copy;
}

static struct error *unpack(struct function_samples **samples)
{
	struct function_samples *packed = *samples, *copy = samples_create(packed->name);
	TRY_ALLOC(copy);
	copy->checksum = packed->checksum;
	copy->attributes = packed->attributes;
	*samples = copy;
	struct error *error = samples_merge(copy, packed, LINES_ADD);
	samples_destroy(packed);
	return error;
}

struct error *profile_adopt(struct sample_profile *profile, struct function_samples *samples,
			    enum line_merge rule)
{
	struct named_function *entry = map_insert(&profile->functions, &samples->name);
	if (entry && !entry->samples) {
		entry->samples = samples;
		return NULL;
	}
	struct error *error = entry ? NULL : error_no_memory();
	if (entry && entry->samples->is_packed)
		error = unpack(&entry->samples);
	if (entry && !error)
		error = samples_merge(entry->samples, samples, rule);
	samples_destroy(samples);
	return error;
}

struct function_visit {
	const struct sample_profile *profile;
	struct error *(*visit)(void *, size_t, struct function_samples *);
	void *self;
};

static struct error *visit_function(void *shared, size_t worker, size_t index)
{
	const struct function_visit *visit = shared;
	return visit->visit(visit->self, worker, visit->profile->functions.items[index].samples);
}

struct error *profile_visit(const struct sample_profile *profile,
			    struct error *(*visit)(void *, size_t, struct function_samples *),
			    void *self)
{
	enum { USUAL_LINES = 32 };
	size_t count = profile->functions.count;
	return workers_for(workers_worth(count * USUAL_LINES), count, visit_function,
			   &(struct function_visit){profile, visit, self});
}

struct removal {
	samples_filter *is_unwanted;
	void *argument;
};

static struct error *remove_callees(void *self, size_t worker, struct function_samples *samples)
{
	const struct removal *removal = self;
	for (size_t i = samples->callees.count; i-- > 0;) {
		struct function_samples *callee = samples->callees.items[i].samples;
		if (!removal->is_unwanted(callee, true, removal->argument)) {
			TRY(remove_callees(self, worker, callee));
			continue;
		}
		samples_destroy(callee);
		vec_remove(&samples->callees, i, 1);
	}
	return NULL;
}

struct error *profile_remove(struct sample_profile *profile, samples_filter *is_unwanted,
			     void *argument)
{
	SCOPED(map_deinit) __typeof__(profile->functions) all = profile->functions;
	profile->functions.map = (struct map){0};
	struct error *error = NULL;
	vec_each(function, &all) {
		if (error || is_unwanted(function->samples, false, argument))
			samples_destroy(function->samples);
		else
			error = profile_adopt(profile, function->samples, LINES_ADD);
	}
	TRY(error);
	return profile_visit(profile, remove_callees, &(struct removal){is_unwanted, argument});
}

static struct error *add_counts(histogram *counts, const struct function_samples *samples)
{
	vec_each(line, &samples->body)
		TRY(histogram_add(counts, line->count));
	vec_each(callee, &samples->callees)
		if (!(callee->samples->attributes & CONTEXT_DUPLICATED_INTO_BASE))
			TRY(add_counts(counts, callee->samples));
	return NULL;
}

static struct error *add_own_counts(void *counts, size_t worker, struct function_samples *samples)
{
	return add_counts((histogram *)counts + worker, samples);
}

static struct error *summarise_nested(const struct sample_profile *profile,
				      struct sample_summary *summary)
{
	SCOPED(histograms_deinit) histogram_vec counts = {0};
	*summary = (struct sample_summary){.functions = profile->functions.count};
	vec_each(function, &profile->functions)
		summary->max_head = MAX(summary->max_head, function->samples->head);
	TRY_ALLOC(vec_reset(&counts, workers_available()));
	TRY(profile_visit(profile, add_own_counts, counts.items));
	return summarise_all(&counts, &summary->lines);
}

static struct error *merge_contexts(struct sample_profile *flat,
				    const struct function_samples *context)
{
	struct function_samples *sum = NULL;
	if (!context->is_placeholder) {
		TRY_ALLOC(sum = profile_function(flat, context->name));
		add_to(&sum->head, context->head);
	}
	for (size_t i = 0, next = 0; sum && i < context->body.count; i++) {
		struct body_sample *line =
			samples_line(sum, context->body.items[i].location, &next);
		TRY_ALLOC(line);
		add_to(&line->count, context->body.items[i].count);
	}
	vec_each(callee, &context->callees)
		TRY(merge_contexts(flat, callee->samples));
	return NULL;
}

struct error *profile_summarise(const struct sample_profile *profile,
				struct sample_summary *summary)
{
	if (!profile->has_full_contexts)
		return summarise_nested(profile, summary);
	SCOPED(sample_profile_deinit) struct sample_profile flat = {0};
	vec_each(function, &profile->functions)
		TRY(merge_contexts(&flat, function->samples));
	return summarise_nested(&flat, summary);
}

void sample_profile_deinit(void *model)
{
	struct sample_profile *profile = model;
	vec_each(function, &profile->functions)
		samples_destroy(function->samples);
	map_deinit(&profile->functions);
	vec_deinit(&profile->symbol_list);
	string_pool_deinit(&profile->names);
}
