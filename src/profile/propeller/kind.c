/* The view of a cluster file: its edges' counts or, where it has none, which block follows which.
 */
#include "profile/propeller/clusters.h"

void clustered_function_deinit(struct clustered_function *function)
{
	vec_deinit(&function->names);
	vec_deinit(&function->blocks);
	vec_deinit(&function->counts);
	vec_deinit(&function->hashes);
}

static void deinit(void *model)
{
	struct cluster_profile *profile = model;
	vec_each(function, &profile->functions)
		clustered_function_deinit(function);
	vec_deinit(&profile->functions);
	string_pool_deinit(&profile->texts);
}

static bool has_counts(const struct cluster_profile *profile)
{
	vec_each(function, &profile->functions)
		if (function->counts.count)
			return true;
	return false;
}

static void describe(const void *model, struct profile_facts *facts)
{
	const struct cluster_profile *profile = model;
	size_t blocks = 0, hashes = 0;
	vec_each(function, &profile->functions) {
		blocks += function->blocks.count;
		hashes += function->hashes.count;
	}
	facts->format = "propeller";
	facts->unit = has_counts(profile) ? "branches" : "hot blocks";
	facts->site_scheme = has_counts(profile) ? "by branches" : "by neighbouring blocks";
	put_format(&facts->details, "version %d, %zu hot block%s%s%s", profile->version, blocks,
		   plural(blocks), has_counts(profile) ? ", counts" : "", hashes ? ", hashes" : "");
}

struct cluster_visit {
	const struct site_visitor *visitor;
	bool has_counts, wants_details;
	struct writer place;
};

static void cluster_visit_deinit(struct cluster_visit *visit)
{
	writer_deinit(&visit->place);
}

static struct error *give(struct cluster_visit *visit, enum site_kind kind, const char *words,
			  struct block_count count)
{
	struct site site = {kind, site_key(site_key(kind, count.id), count.successor),
			    .count = count.count};
	if (visit->wants_details) {
		visit->place.buffer.count = 0;
		put_text(&visit->place, "block ");
		put_block_id(&visit->place, count.id);
		put_text(&visit->place, words);
		if (count.successor != NO_SUCCESSOR)
			put_block_id(&visit->place, count.successor);
		site.place = writer_text(&visit->place);
		TRY(writer_error(&visit->place));
	}
	return visit->visitor->site(visit->visitor->self, &site);
}

static uint64_t count_of(const struct clustered_function *function, uint64_t id)
{
	vec_each(each, &function->counts)
		if (each->id == id && each->successor == NO_SUCCESSOR)
			return each->count;
	return 0;
}

/* The entry counts too, so that a function of one block has a weight. */
static struct error *visit_function(struct cluster_visit *visit,
				    const struct clustered_function *function)
{
	struct function_view view = {function->names.items[0], .has_entry_count = visit->has_counts,
				     .entry_count = count_of(function, 0)};
	visit->wants_details = false;
	TRY(visit->visitor->function(visit->visitor->self, &view, &visit->wants_details));
	if (visit->has_counts)
		TRY(give(visit, SITE_COUNT, " entered",
			 (struct block_count){0, NO_SUCCESSOR, view.entry_count}));
	vec_each(each, &function->counts)
		if (each->successor != NO_SUCCESSOR)
			TRY(give(visit, SITE_COUNT, " -> ", *each));
	if (visit->has_counts && !visit->wants_details)
		return NULL;
	vec_each(block, &function->blocks)
		TRY(give(visit, visit->has_counts ? SITE_VALUE : SITE_COUNT,
			 block->starts_cluster ? " starts a cluster" : " is placed after ",
			 (struct block_count){block->id,
					      block->starts_cluster ? NO_SUCCESSOR : block[-1].id,
					      1}));
	return NULL;
}

static struct error *visit_all(const void *model, const struct site_visitor *visitor)
{
	const struct cluster_profile *profile = model;
	SCOPED(cluster_visit_deinit)
	struct cluster_visit visit = {visitor, .has_counts = has_counts(profile)};
	vec_each(function, &profile->functions)
		TRY(visit_function(&visit, function));
	return NULL;
}

static void name_readers(const void *model, struct readers *readers)
{
	const struct cluster_profile *profile = model;
	put_text(&readers->text, profile->needs_clang_22 ? "clang 22 and later"
				 : profile->version	 ? "clang 18 and later"
							 : "clang 14 and later");
}

static const struct profile_format formats[] = {
	{"propeller", .write = clusters_write, .holds_any_profile = true}, {0}};

const struct profile_kind propeller_kind = {
	.title = "Propeller cluster file",
	.recognise = clusters_recognise,
	.read = clusters_read,
	.model_size = sizeof(struct cluster_profile),
	.deinit = deinit,
	.describe = describe,
	.visit = visit_all,
	.name_readers = name_readers,
	.formats = formats,
};
