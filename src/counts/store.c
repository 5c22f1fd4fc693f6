#include "counts/store.h"

/* Adds it if it is new. NULL without memory. */
static struct stored_item *find_item(struct item_table *table, const uint8_t *bytes, size_t size)
{
	uint64_t hash = hash_mix(hash_bytes(bytes, size), size);
	for (struct stored_item *item; (item = map_find(&table->items, &hash)); hash++)
		if (item->size == size && memcmp(item->bytes, bytes, size) == 0)
			return item;
	const uint8_t *copy = arena_copy(&table->arena, bytes, size);
	struct stored_item *item = copy ? map_insert(&table->items, &hash) : NULL;
	if (item)
		*item = (struct stored_item){hash, copy, .size = size};
	return item;
}

struct error *item_table_add(struct item_table *table, struct cursor key,
			     struct item_figures figures)
{
	struct stored_item *item = find_item(table, key.at, cursor_left(&key));
	TRY_ALLOC(item);
	add_to(&item->figures.count, figures.count);
	add_to(&item->figures.in_first_half, figures.in_first_half);
	add_to(&item->figures.mispredicted, figures.mispredicted);
	return NULL;
}

struct error *item_table_add_encoded(struct item_table *table, const struct writer *key,
				     struct item_figures figures)
{
	TRY_ALLOC(!key->failure);
	if (key->buffer.count > MAX_ITEM_KEY_SIZE)
		return error_fix(error_new(FINDING_LIMIT, "a sample takes more than 1 MiB"),
				 "check that this is what perf wrote");
	return item_table_add(table, cursor_over(key->buffer.items, key->buffer.count, 0), figures);
}

struct error *item_table_absorb(struct item_table *table, struct item_table *more)
{
	if (table->items.count < more->items.count) {
		struct item_table larger = *more;
		*more = *table;
		*table = larger;
	}
	vec_each(item, &more->items)
		TRY(item_table_add(table, stored_key(item), item->figures));
	item_table_deinit(more);
	return NULL;
}

void item_table_deinit(struct item_table *table)
{
	arena_deinit(&table->arena);
	map_deinit(&table->items);
	*table = (struct item_table){0};
}

void store_add_totals(struct counts_store *store, const struct counts_totals *totals)
{
	struct counts_totals *sum = &store->totals;
	add_to(&sum->recordings, totals->recordings);
	add_to(&sum->samples, totals->samples);
	add_to(&sum->with_branches, totals->with_branches);
	add_to(&sum->in_kernel, totals->in_kernel);
	add_to(&sum->branch_entries, totals->branch_entries);
	add_to(&sum->lost, totals->lost);
	add_to(&sum->missed, totals->missed);
}

struct error *store_add_event(struct counts_store *store, const char *name)
{
	name = intern(&store->texts, name);
	TRY_ALLOC(name && map_insert(&store->events, &name));
	return NULL;
}

struct error *store_add_binary(struct counts_store *store, const struct binary_heading *heading,
			       struct item_table **table)
{
	const char *path = intern(&store->texts, heading->path);
	struct stored_binary_key key = {
		intern(&store->texts, build_id_text(&heading->build_id).text),
		heading->build_id.size ? NULL : path, heading->base, heading->window.offset,
		heading->fingerprint};
	struct stored_binary *binary =
		path && key.build_id ? map_insert(&store->binaries, &key) : NULL;
	TRY_ALLOC(binary);

	struct binary_heading *sum = &binary->heading;
	sum->period_unit = sum->path ? common_measure(sum->period_unit, heading->period_unit)
				     : heading->period_unit;
	sum->window = (struct code_window){heading->window.offset,
					   MAX(sum->window.size, heading->window.size)};
	/* Of the paths that one build has, the first in the alphabet. */
	if (!sum->path || strcmp(path, sum->path) < 0)
		sum->path = path;
	sum->build_id = heading->build_id;
	sum->base = heading->base;
	sum->fingerprint = heading->fingerprint;
	if (heading->recorded && (!sum->recorded || heading->recorded < sum->recorded))
		sum->recorded = heading->recorded;
	add_to(&sum->own_samples, heading->own_samples);
	add_to(&sum->traced_samples, heading->traced_samples);
	*table = &binary->table;
	return NULL;
}

static bool is_of_incidents(const struct counts_store *store)
{
	vec_each(event, &store->events)
		if (measure_of_name(event->key) != MEASURE_INCIDENTS)
			return false;
	return store->events.count > 0;
}

struct error *store_check_is_alike(const struct counts_store *store, bool of_incidents)
{
	if (store->totals.samples == 0 || is_of_incidents(store) == of_incidents)
		return NULL;
	return error_fix(error_new(FINDING_UNLIKE_PROFILES,
				   "counts of an event such as a miss or a fault cannot "
				   "be added to counts of how often code ran"),
			 "keep a counts file for each event");
}

struct error *store_absorb(struct counts_store *store, struct counts_store *more)
{
	if (more->totals.samples > 0)
		TRY(store_check_is_alike(store, is_of_incidents(more)));
	store_add_totals(store, &more->totals);
	vec_each(event, &more->events)
		TRY(store_add_event(store, event->key));
	vec_each(binary, &more->binaries) {
		struct item_table *table;
		TRY(store_add_binary(store, &binary->heading, &table));
		TRY(item_table_absorb(table, &binary->table));
	}
	return NULL;
}

void store_deinit(void *model)
{
	struct counts_store *store = model;
	vec_each(binary, &store->binaries)
		item_table_deinit(&binary->table);
	map_deinit(&store->binaries);
	map_deinit(&store->events);
	string_pool_deinit(&store->texts);
}
