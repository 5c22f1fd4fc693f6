/* Files for linkers and for Propeller, which know functions by their exact symbols. */
#include "base/symbol_names.h"
#include "binary/address_map.h"
#include "fit/stale/check.h"
#include "profile/propeller/clusters.h"

/* Of a block's hash. Its offset and its operands change with the layout itself. */
#define OPCODE_BITS UINT64_C(0xffff0000)

struct layout_check {
	MAP(struct symbol_address {
		const char *key;
		uint64_t address;
	}) symbols;
	struct address_map map;
	const struct clustered_function *next;
};

static void layout_check_deinit(struct layout_check *self)
{
	map_deinit(&self->symbols);
	address_map_deinit(&self->map);
}

static struct error *list_symbols(struct stale_check *check, struct layout_check *self)
{
	TRY(function_index_read(&check->functions, INDEX_OF_SYMBOLS));
	vec_each(named, &check->functions.symbols) {
		const char *name = intern_bytes(&check->functions.texts, named->name,
						strcspn(named->name, "@"));
		struct symbol_address *entry = name ? map_insert(&self->symbols, &name) : NULL;
		TRY_ALLOC(entry);
		/* Namesakes are not told apart. */
		entry->address = entry->address ? UINT64_MAX : named->symbol.address;
	}
	return NULL;
}

/* A cold part exists only once Propeller has split it off. Gives 0 for no such function. */
static uint64_t address_of(struct stale_check *check, const struct layout_check *self,
			   const char *name)
{
	name = string_pool_find(&check->functions.texts, name,
				length_without(name, SUFFIX_SECTION));
	const struct symbol_address *entry = name ? map_find(&self->symbols, &name) : NULL;
	return entry ? entry->address : 0;
}

static struct error *judge_symbol(struct stale_check *check, void *self,
				  const struct function_view *function, enum fit_result *fit)
{
	*fit = address_of(check, self, function->name) ? FIT_GOOD
	       : check->image.symbol_file ? FIT_GONE
					  : stale_unknown(check, "the binary has no symbol table");
	return NULL;
}

struct error *check_link_order(struct stale_check *check)
{
	check->staleness->unchecked[FIT_CHECKSUM_CHANGED] = "the file has only names";
	check->staleness->unchecked[FIT_OFFSETS_CHANGED] = "the file has only names";
	SCOPED(layout_check_deinit) struct layout_check self = {0};
	TRY(list_symbols(check, &self));
	return stale_add_functions(check, judge_symbol, &self);
}

static struct error *compare_blocks(const struct address_map *map,
				    const struct mapped_function *mapped,
				    const struct clustered_function *function, enum fit_result *fit)
{
	SCOPED(map_deinit)
	MAP(struct hash_of_id {
		uint32_t key;
		uint64_t hash;
	}) blocks = {0};
	for (size_t i = mapped->first; i < mapped->end; i++) {
		struct hash_of_id *block = map_insert(&blocks, &map->blocks.items[i].id);
		TRY_ALLOC(block);
		block->hash = map->blocks.items[i].hash;
	}
	vec_each(each, &function->hashes) {
		const struct hash_of_id *block = map_find(&blocks, &(uint32_t){(uint32_t)each->id});
		if (mapped->has_hashes && (!block || ((block->hash ^ each->hash) & OPCODE_BITS)))
			*fit = FIT_CHECKSUM_CHANGED;
	}
	/* Counts are of every block, and clusters of the hot ones. */
	size_t counted = 0;
	vec_each(each, &function->counts)
		counted += each->successor == NO_SUCCESSOR && each->id >> CLONE_SHIFT == 0;
	bool fits = counted <= blocks.count;
	vec_each(each, &function->blocks)
		fits &= map_find(&blocks, &(uint32_t){(uint32_t)each->id}) != NULL;
	*fit = *fit == FIT_GOOD && !fits ? FIT_OFFSETS_CHANGED : *fit;
	return NULL;
}

/* Functions are visited in the model's order. */
static struct error *judge_clusters(struct stale_check *check, void *shared,
				    const struct function_view *view, enum fit_result *fit)
{
	struct layout_check *self = shared;
	const struct clustered_function *function = self->next++;
	TRY(judge_symbol(check, self, view, fit));
	if (*fit != FIT_GOOD)
		return NULL;
	vec_each_with(mapped, &self->map.functions, entry, address_of(check, self, view->name))
		return compare_blocks(&self->map, mapped, function, fit);
	*fit = stale_unknown(check, "some functions share a name, or have no map of basic blocks");
	return NULL;
}

struct error *check_clusters(struct stale_check *check)
{
	const struct cluster_profile *profile = check->profile->model;
	SCOPED(layout_check_deinit) struct layout_check self = {.next = profile->functions.items};
	SCOPED(vec_deinit) number_vec entries = {0};
	TRY(list_symbols(check, &self));
	bool has_hashes = false;
	vec_each(function, &profile->functions) {
		TRY_ALLOC(vec_push(&entries, address_of(check, &self, function->names.items[0])));
		has_hashes |= function->hashes.count > 0;
	}
	TRY_ALLOC(numbers_sort_unique(&entries));
	TRY(address_map_read(&self.map, &check->image, &entries));
	if (!has_hashes || !self.map.functions.count || !self.map.functions.items->has_hashes)
		check->staleness->unchecked[FIT_CHECKSUM_CHANGED] =
			"both need -mllvm -emit-bb-hash";
	return stale_add_functions(check, judge_clusters, &self);
}
