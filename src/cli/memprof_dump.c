#include "cli/memprof_frames.h"
#include "cli/memprof_report.h"
#include "cli/table.h"

#include <stdio.h>

#define NO_MARK SIZE_MAX

struct row {
	uint64_t key, rank;
	size_t index;
};

typedef VEC(struct row) row_vec;

static size_t find_frame(const struct memprof *profile, const struct frame_list *list,
			 const uint64_t *id)
{
	for (size_t i = 0; id && i < list->count; i++)
		if (frame_at(profile, list, i)->id == *id ||
		    frame_at(profile, list, i)->key.place.function == *id)
			return i;
	return NO_MARK;
}

static bool has_frame(const struct memprof *profile, struct stack stack, const uint64_t *id)
{
	struct frame_list list;
	memprof_expand(profile, stack, &list);
	return find_frame(profile, &list, id) != NO_MARK;
}

/* The largest contexts come first, and a function's call sites together. */
static struct error *choose_rows(const struct memprof *profile, const uint64_t *id,
				 row_vec *contexts, row_vec *sites)
{
	for (size_t i = 0; i < profile->contexts.count; i++) {
		const struct heap_context *context = &profile->contexts.items[i];
		if (!id || context->key == *id || has_frame(profile, context->stack, id))
			TRY_ALLOC(vec_push(contexts,
					   (struct row){context->key, ~context->use.bytes, i}));
	}
	for (size_t i = 0; i < profile->call_sites.count; i++) {
		const struct call_site *site = &profile->call_sites.items[i];
		struct frame_list list;
		memprof_expand(profile, site->stack, &list);
		if (!id || find_frame(profile, &list, id) != NO_MARK)
			TRY_ALLOC(vec_push(sites,
					   (struct row){site->key,
							frame_at(profile, &list, list.count - 1)
								->key.place.function,
							i}));
	}
	TRY_ALLOC(vec_sort_by(contexts, key) && vec_sort_by(contexts, rank) &&
		  vec_sort_by(sites, key) && vec_sort_by(sites, rank));
	if (!id || contexts->count + sites->count > 0)
		return NULL;
	return error_fix(
		error_new(FINDING_NO_MATCH,
			  "no context, frame or function of the profile has the id %" PRIu64, *id),
		"check that this is the profile that the build used");
}

static struct error *show_context(const struct memprof *profile, const struct heap_context *context,
				  bool cold, const uint64_t *id, struct json *json)
{
	const struct heap_use *use = &context->use;
	double count = (double)MAX(use->count, 1), lifetime = (double)use->lifetime / count / 1000,
	       density = (double)use->density / count / 100;
	struct frame_list list;
	memprof_expand(profile, context->stack, &list);
	if (!json) {
		printf("context %" PRIu64 ": %s, %s bytes in %s allocation%s; on average, lifetime "
		       "%g s and density %g\n",
		       context->key, cold ? "cold" : "notcold", with_commas(use->bytes).text,
		       with_commas(use->count).text, plural(use->count), lifetime, density);
		return print_frames(profile, &list, find_frame(profile, &list, id));
	}
	json_open_object(json, NULL);
	json_id(json, "id", context->key);
	json_text(json, "type", cold ? "cold" : "notcold");
	json_count(json, "bytes", use->bytes);
	json_count(json, "allocations", use->count);
	json_number(json, "lifetime", lifetime);
	json_number(json, "density", density);
	json_frames(json, profile, &list);
	json_close_object(json);
	return json_flush(json);
}

static struct error *show_call_site(const struct memprof *profile, const struct call_site *site,
				    const uint64_t *id, struct json *json)
{
	struct frame_list list;
	memprof_expand(profile, site->stack, &list);
	if (!json) {
		puts(site->is_in_leaf ? "call site" : "call site, from an allocation");
		return print_frames(profile, &list, find_frame(profile, &list, id));
	}
	json_open_object(json, NULL);
	json_bool(json, "starts_at_allocation", !site->is_in_leaf);
	json_frames(json, profile, &list);
	json_close_object(json);
	return json_flush(json);
}

struct error *report_dump(const struct memprof *profile, const struct coldness *coldness,
			  const uint64_t *id, struct json *json)
{
	SCOPED(vec_deinit) row_vec contexts = {0};
	SCOPED(vec_deinit) row_vec sites = {0};
	TRY(choose_rows(profile, id, &contexts, &sites));
	if (json)
		json_open_array(json, "contexts");
	vec_each(row, &contexts) {
		const struct heap_context *context = &profile->contexts.items[row->index];
		TRY(show_context(profile, context, is_cold(&context->use, coldness), id, json));
	}
	if (json) {
		json_close_array(json);
		json_open_array(json, "call_sites");
	}
	vec_each(row, &sites)
		TRY(show_call_site(profile, &profile->call_sites.items[row->index], id, json));
	if (json)
		json_close_array(json);
	return NULL;
}
