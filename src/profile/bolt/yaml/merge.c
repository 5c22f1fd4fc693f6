#include "profile/bolt/yaml/profile.h"

static void apply(struct merging *merging, uint64_t *count, struct weight weight)
{
	*count = weigh(merging, *count, weight, BOLT_MAX_COUNT);
}

struct error *bolt_yaml_scale(void *model, struct merging *merging, struct weight weight)
{
	struct bolt_yaml *profile = model;
	vec_each(function, &profile->functions) {
		apply(merging, &function->entries, weight);
		apply(merging, &function->external_entries, weight);
		vec_each(block, &function->blocks) {
			apply(merging, &block->entries, weight);
			apply(merging, &block->events, weight);
		}
		vec_each(successor, &function->successors) {
			apply(merging, &successor->count, weight);
			apply(merging, &successor->mispredicted, weight);
		}
		vec_each(call, &function->calls) {
			apply(merging, &call->count, weight);
			apply(merging, &call->mispredicted, weight);
		}
	}
	return NULL;
}

static struct error *unlike(bool first_is_so, const char *so, const char *not_so)
{
	return first_is_so ? unlike_profiles(so, not_so) : unlike_profiles(not_so, so);
}

static struct error *check_alike(const struct bolt_header *a, const struct bolt_header *b)
{
	if ((a->flags ^ b->flags) & BOLT_BRANCHES)
		return unlike(a->flags & BOLT_BRANCHES, "a profile of branches (lbr)",
			      "a profile without branches");
	if (a->is_depth_first != b->is_depth_first)
		return unlike(a->is_depth_first, "numbered depth first (dfs-order)",
			      "numbered in layout order");
	if (a->uses_xxh3 != b->uses_xxh3)
		return unlike(a->uses_xxh3, "hashed with xxh3", "hashed with std-hash");
	if ((a->flags & BOLT_BRANCHES) || !*a->events || !*b->events ||
	    strcmp(a->events, b->events) == 0)
		return NULL;
	SCOPED(writer_deinit) struct writer first = {0};
	SCOPED(writer_deinit) struct writer second = {0};
	put_format(&first, "a profile of the event %s", a->events);
	put_format(&second, "a profile of the event %s", b->events);
	return unlike_profiles(writer_text(&first), writer_text(&second));
}

static struct error *adopt(struct bolt_yaml *profile, const char **text)
{
	if (*text)
		TRY_ALLOC(*text = intern(&profile->texts, *text));
	return NULL;
}

static struct error *keep_greater(struct bolt_yaml *profile, const char **kept, const char *text)
{
	if (strcmp(text, *kept) > 0)
		TRY_ALLOC(*kept = intern(&profile->texts, text));
	return NULL;
}

static struct error *merge_header(struct bolt_yaml *into, const struct bolt_yaml *from)
{
	struct bolt_header *header = &into->header;
	TRY(check_alike(header, &from->header));
	header->flags |= from->header.flags;
	into->mixes_builds |=
		from->mixes_builds || strcmp(header->build_id, from->header.build_id) != 0;
	TRY(keep_greater(into, &header->binary, from->header.binary));
	TRY(keep_greater(into, &header->origin, from->header.origin));
	return keep_greater(into, &header->events, from->header.events);
}

struct error *bolt_yaml_merge(void *into_model, void *from_model, struct merging *merging)
{
	struct bolt_yaml *into = into_model, *from = from_model;
	TRY(merge_header(into, from));
	into->ids_disagree |= from->ids_disagree;
	vec_each(id, &from->ids) {
		TRY(adopt(into, &id->name));
		struct bolt_function_id *known = map_insert(&into->ids, &id->key);
		TRY_ALLOC(known);
		into->ids_disagree |= known->name && known->name != id->name;
		known->name = id->name;
	}
	vec_each(probed, &from->probed)
		TRY_ALLOC(map_insert(&into->probed, &probed->key));
	vec_each(function, &from->functions) {
		TRY(adopt(into, &function->key.name));
		vec_each(block, &function->blocks)
			TRY(adopt(into, &block->probes));
		vec_each(call, &function->calls)
			TRY(adopt(into, &call->callee));
		TRY(bolt_yaml_add(into, function, merging));
	}
	return NULL;
}

struct version {
	struct bolt_function *function;
	uint64_t weight;
};

typedef VEC(struct version) version_vec;

struct named_id {
	const char *key;
	uint32_t id;
};

static uint64_t weight_of(const struct bolt_function *function)
{
	uint64_t weight = function->entries;
	vec_each(block, &function->blocks)
		add_to(&weight, block->events);
	vec_each(successor, &function->successors)
		add_to(&weight, successor->count);
	vec_each(call, &function->calls)
		add_to(&weight, call->count);
	return weight;
}

/* By name, and the heaviest first. */
static int compare_versions(const void *left, const void *right)
{
	const struct version *a = left, *b = right;
	const struct bolt_function_key *x = &a->function->key, *y = &b->function->key;
	int order = strcmp(x->name, y->name) ?: COMPARE(b->weight, a->weight);
	return order ?: COMPARE(x->hash, y->hash) ?: COMPARE(x->block_count, y->block_count);
}

static struct error *settle_versions(struct bolt_yaml *profile, version_vec *versions,
				     struct merging *merging)
{
	vec_each(function, &profile->functions) {
		bolt_function_tidy(function, merging);
		TRY_ALLOC(vec_push(versions, (struct version){function, weight_of(function)}));
	}
	vec_sort(versions, compare_versions);
	const struct version *kept = NULL;
	vec_each(version, versions) {
		const struct bolt_function_key *key = &version->function->key;
		if (!kept || kept->function->key.name != key->name) {
			kept = version;
			continue;
		}
		version->function->is_dropped = true;
		TRY(report_conflict(merging, key->name,
				    "its code differs: kept hash 0x%" PRIx64 " (%" PRIu64
				    " blocks, weight %" PRIu64 "), dropped hash 0x%" PRIx64
				    " (%" PRIu64 " blocks, weight %" PRIu64 ")",
				    kept->function->key.hash, kept->function->key.block_count,
				    kept->weight, key->hash, key->block_count, version->weight));
	}
	return NULL;
}

/*
 * Inputs that agree on their ids keep them. Otherwise functions are numbered by name, and a callee
 * that was only an id becomes 0, unknown, which is what llvm-bolt made of it before.
 */
static struct error *settle_ids(struct bolt_yaml *profile, const version_vec *versions,
				struct merging *merging)
{
	SCOPED(map_deinit) MAP(struct named_id) ids = {0};
	vec_each(id, &profile->ids) {
		struct named_id *named = map_insert(&ids, &id->name);
		TRY_ALLOC(named);
		named->id = (uint32_t)id->key;
	}
	bool renumbers =
		profile->mixes_builds || profile->ids_disagree || ids.count != profile->ids.count;
	uint32_t next = 1;
	vec_each(version, versions) {
		struct named_id *named = map_insert(&ids, &version->function->key.name);
		TRY_ALLOC(named);
		if (renumbers && !version->function->is_dropped)
			named->id = next++;
		version->function->id = named->id;
	}
	vec_each(function, &profile->functions) {
		if (!renumbers)
			bolt_yaml_name_callees(profile, function);
		vec_each(call, &function->calls) {
			const struct named_id *named = map_find(&ids, &call->callee);
			call->callee_id = named ? named->id : renumbers ? 0 : call->callee_id;
		}
		bolt_function_tidy(function, merging);
	}
	return NULL;
}

struct error *bolt_yaml_finish(void *model, struct merging *merging)
{
	struct bolt_yaml *profile = model;
	SCOPED(vec_deinit) version_vec versions = {0};
	if (profile->mixes_builds)
		profile->header.build_id = "";
	TRY(settle_versions(profile, &versions, merging));
	return settle_ids(profile, &versions, merging);
}
