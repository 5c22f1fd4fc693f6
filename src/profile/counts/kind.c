#include "profile/kind.h"

#include "counts/file.h"

static struct error *read_counts(struct stream *in, void *model, UNUSED struct warnings *warnings)
{
	return counts_file_read(in, model);
}

static void describe(const void *model, struct profile_facts *facts)
{
	const struct counts_totals *totals = &((const struct counts_store *)model)->totals;
	facts->format = COUNTS_FORMAT;
	facts->unit = totals->with_branches ? "branches" : "samples";
	put_format(&facts->details,
		   "%" PRIu64 " samples of %" PRIu64
		   " recording%s; each binary counts as a function",
		   totals->samples, totals->recordings, plural(totals->recordings));
}

struct visit {
	const struct site_visitor *visitor;
	bool has_branches, wants_details;
	struct item item;
	struct writer text;
};

static void visit_deinit(struct visit *visit)
{
	item_deinit(&visit->item);
	writer_deinit(&visit->text);
}

static void put_place(struct writer *out, uint32_t place)
{
	if (place == OUTSIDE)
		put_text(out, "outside");
	else
		put_format(out, "0x%" PRIx32, place);
}

static struct error *visit_site(struct visit *visit, uint32_t from, uint32_t to, uint64_t count)
{
	if ((from & to) == OUTSIDE)
		return NULL;
	struct site site = {SITE_COUNT, site_key(site_key(0, from), to), .count = count};
	if (visit->wants_details) {
		visit->text.buffer.count = 0;
		put_place(&visit->text, from);
		if (visit->has_branches) {
			put_text(&visit->text, " -> ");
			put_place(&visit->text, to);
		}
		site.place = writer_text(&visit->text);
		TRY_ALLOC(!visit->text.failure);
	}
	return visit->visitor->site(visit->visitor->self, &site);
}

static struct error *visit_item(struct visit *visit, const struct stored_item *stored)
{
	struct item *item = &visit->item;
	uint64_t count = stored->figures.count;
	TRY(item_decode(item, stored_key(stored)));
	if (item->kind == ITEM_TRACE)
		return visit_site(visit, item->trace.from, item->trace.to, count);
	if (item->kind == ITEM_POINT && !visit->has_branches)
		return visit_site(visit, item->chain.items[0], OUTSIDE, count);
	vec_each(branch, &item->branches)
		TRY(visit_site(visit, branch->from, branch->to, count));
	return NULL;
}

static struct error *visit_binary(struct visit *visit, const struct stored_binary *binary)
{
	const char *id = binary->key.build_id, *path = binary->heading.path;
	visit->text.buffer.count = 0;
	put_format(&visit->text, *id ? "%s (%s)" : "%s%s", path, id);
	struct function_view view = {.name = *id ? id : path, .label = writer_text(&visit->text)};
	TRY_ALLOC(!visit->text.failure);
	visit->wants_details = false;
	TRY(visit->visitor->function(visit->visitor->self, &view, &visit->wants_details));
	vec_each(item, &binary->table.items)
		TRY(visit_item(visit, item));
	return NULL;
}

static struct error *visit_all(const void *model, const struct site_visitor *visitor)
{
	const struct counts_store *store = model;
	SCOPED(visit_deinit)
	struct visit visit = {.visitor = visitor, .has_branches = store->totals.with_branches > 0};
	vec_each(binary, &store->binaries)
		TRY(visit_binary(&visit, binary));
	return NULL;
}

static void weigh_all(struct merging *merging, struct weight weight, uint64_t *const *counts)
{
	for (; *counts; counts++)
		**counts = weigh(merging, **counts, weight, UINT64_MAX);
}

static struct error *scale(void *model, struct merging *merging, struct weight weight)
{
	struct counts_store *store = model;
	struct counts_totals *totals = &store->totals;
	weigh_all(merging, weight,
		  (uint64_t *[]){&totals->samples, &totals->with_branches, &totals->in_kernel,
				 &totals->branch_entries, &totals->lost, &totals->missed, NULL});
	vec_each(binary, &store->binaries) {
		weigh_all(merging, weight,
			  (uint64_t *[]){&binary->heading.own_samples,
					 &binary->heading.traced_samples, NULL});
		vec_each(item, &binary->table.items)
			weigh_all(merging, weight,
				  (uint64_t *[]){&item->figures.count, &item->figures.in_first_half,
						 &item->figures.mispredicted, NULL});
	}
	return NULL;
}

static struct error *merge(void *into, void *from, UNUSED struct merging *merging)
{
	return store_absorb(into, from);
}

/* Builds never conflict: each has its own id. */
static struct error *finish(void *model, struct merging *merging)
{
	const struct counts_store *store = model;
	vec_each(binary, &store->binaries)
		vec_each(item, &binary->table.items)
			merging->saturated |= item->figures.count == UINT64_MAX;
	return NULL;
}

static struct error *write_counts(void *model, UNUSED const struct write_options *options,
				  struct writer *out, UNUSED struct warnings *warnings)
{
	return counts_file_write(model, out);
}

static const struct profile_format formats[] = {{COUNTS_FORMAT, .write = write_counts}, {0}};

const struct profile_kind counts_kind = {
	.title = "pgokit counts",
	.recognise = is_counts_file,
	.read = read_counts,
	.model_size = sizeof(struct counts_store),
	.deinit = store_deinit,
	.describe = describe,
	.visit = visit_all,
	.scale = scale,
	.merge = merge,
	.finish = finish,
	.formats = formats,
};
