#include "profile/llvm_instr/merge.h"

#include "profile/llvm_instr/format.h"
#include "profile/llvm_instr/local_names.h"
#include "profile/memprof/profile.h"

struct error *instr_check_alike(uint64_t into_flags, uint64_t from_flags)
{
	static const struct {
		uint64_t flag;
		const char *without, *with;
	} sorts[] = {
		{INSTR_IR, "a front-end profile (-fprofile-instr-generate)",
		 "an IR profile (-fprofile-generate)"},
		{INSTR_BYTE_COVERAGE, "a profile of counters", "a profile of coverage bytes"},
		{INSTR_ENTRY_ONLY, "a profile of blocks", "a profile of function entries alone"},
		/* These two move counters to other edges, and leave the hashes alone. */
		{INSTR_ENTRY_FIRST, "built without -pgo-instrument-entry",
		 "built with -pgo-instrument-entry"},
		{INSTR_LOOP_ENTRIES, "built without -pgo-instrument-loop-entries",
		 "built with -pgo-instrument-loop-entries"},
	};
	for (size_t i = 0; i < ARRAY_SIZE(sorts); i++) {
		if (!((into_flags ^ from_flags) & sorts[i].flag))
			continue;
		return into_flags & sorts[i].flag
			       ? unlike_profiles(sorts[i].with, sorts[i].without)
			       : unlike_profiles(sorts[i].without, sorts[i].with);
	}
	return NULL;
}

bool instr_is_of_old_front_end(const struct instr_profile *profile)
{
	return !(profile->flags & INSTR_IR) && profile->indexed_version > 0 &&
	       profile->indexed_version < INDEXED_LOGICAL_COUNTERS;
}

static const char *front_end_hashing(const struct instr_profile *profile)
{
	if (!instr_is_of_old_front_end(profile))
		return "a front-end profile of indexed version 7 or later";
	if (profile->indexed_version <= 4)
		return "a front-end profile of indexed version 4 or earlier";
	return profile->indexed_version == 5 ? "a front-end profile of indexed version 5"
					     : "a front-end profile of indexed version 6";
}

static struct error *check_alike(const struct instr_profile *into, const struct instr_profile *from)
{
	static const char *const bitmaps[] = {
		[BITMAPS_OF_LLVM_18] = "a profile with the MC/DC bitmaps of LLVM 18",
		[BITMAPS_OF_LLVM_19] = "a profile with the MC/DC bitmaps of LLVM 19 or later",
	};
	TRY(instr_check_alike(into->flags, from->flags));
	if (strcmp(front_end_hashing(into), front_end_hashing(from)) != 0)
		return unlike_profiles(front_end_hashing(into), front_end_hashing(from));
	if (into->bitmaps && from->bitmaps && into->bitmaps != from->bitmaps)
		return unlike_profiles(bitmaps[into->bitmaps], bitmaps[from->bitmaps]);
	return NULL;
}

void instr_scale_function(struct instr_function *function, struct merging *merging,
			  struct weight weight)
{
	for (size_t i = 0; i < function->key.counter_count && !function->key.is_marked; i++)
		function->counters[i] =
			weigh(merging, function->counters[i], weight, INSTR_MAX_COUNT);
	vec_each(value, &function->values)
		value->count = weigh(merging, value->count, weight, INSTR_MAX_COUNT);
}

struct error *instr_scale(void *model, struct merging *merging, struct weight weight)
{
	struct instr_profile *profile = model;
	vec_each(function, &profile->functions)
		instr_scale_function(function, merging, weight);
	vec_each(trace, &profile->traces)
		trace->weight = weigh(merging, trace->weight, weight, INSTR_MAX_COUNT);
	return profile->heap ? memprof_kind.scale(profile->heap, merging, weight) : NULL;
}

struct error *instr_merge_names(struct instr_profile *into, const struct instr_profile *from,
				size_t first)
{
	for (size_t i = first; i < from->names.count; i++) {
		const struct instr_name *name = &from->names.items[i];
		if (name->has_record && !name->is_vtable)
			continue;
		struct instr_name *known =
			instr_add_name(into, name->key, name->text, strlen(name->text));
		TRY_ALLOC(known);
		known->is_vtable |= name->is_vtable;
	}
	return NULL;
}

/* Profiles of one program list its functions in one order, so the next one is tried first. */
static struct error *merge_functions(struct instr_profile *into, struct instr_profile *from,
				     struct merging *merging)
{
	instr_functions *sums = &into->functions;
	size_t next = 0;
	vec_each(record, &from->functions) {
		instr_settle_values(record, merging);
		bool is_next = next < sums->count && memcmp(&sums->items[next].key, &record->key,
							    sizeof(record->key)) == 0;
		struct instr_function *sum =
			is_next ? &sums->items[next] : map_find(sums, &record->key);
		if (sum) {
			next = (size_t)(sum - sums->items) + 1;
			TRY(instr_add_to_function(sum, record, merging));
			continue;
		}
		const struct instr_name *name = instr_add_name(into, record->key.name_md5,
							       record->name, strlen(record->name));
		TRY_ALLOC(name);
		record->name = name->text;
		TRY(instr_add_function(into, record, merging));
	}
	return NULL;
}

static bool is_blank(const struct instr_profile *profile)
{
	return profile->functions.count == 0 && profile->names.count == 0 &&
	       profile->traces.count == 0 && !profile->heap && !profile->is_tallied;
}

static void reset(struct instr_profile *profile)
{
	instr_profile_deinit(profile);
	*profile = (struct instr_profile){0};
}

struct error *instr_merge(void *into_model, void *from_model, struct merging *merging)
{
	struct instr_profile *into = into_model, *from = from_model;
	/* An empty profile, as of a run that wrote nothing, mixes with any. */
	if (is_blank(from) && !is_blank(into))
		return NULL;
	if (is_blank(into) && !is_blank(from))
		reset(into);
	else if (!is_blank(into))
		TRY(check_alike(into, from));
	return instr_add_profile(into, from, merging);
}

struct error *instr_add_profile(struct instr_profile *into, struct instr_profile *from,
				struct merging *merging)
{
	into->is_tallied |= from->is_tallied;
	into->flags |= from->flags;
	into->storage = MAX(into->storage, from->storage);
	into->bitmaps = MAX(into->bitmaps, from->bitmaps);
	into->raw_version = MAX(into->raw_version, from->raw_version);
	into->indexed_version = MAX(into->indexed_version, from->indexed_version);
	add_to(&into->traces_seen, from->traces_seen);

	TRY(instr_merge_names(into, from, 0));
	TRY(merge_functions(into, from, merging));
	vec_each(id, &from->binary_ids)
		TRY_ALLOC(map_insert(&into->binary_ids, &id->key));
	vec_each(trace, &from->traces)
		TRY(instr_add_trace(into, trace->weight, trace->name_md5s, trace->length));
	if (into->heap)
		return from->heap ? memprof_kind.merge(into->heap, from->heap, merging) : NULL;
	into->heap = from->heap;
	from->heap = NULL;
	return NULL;
}

struct error *instr_add_heap(struct instr_profile *profile, void **heap, struct merging *merging)
{
	if (!instr_is_of_old_front_end(profile))
		profile->indexed_version = MAX(profile->indexed_version, INDEXED_HEAP_ARRAYS);
	profile->storage = MAX(profile->storage, STORED_INDEXED);
	if (profile->heap)
		return memprof_kind.merge(profile->heap, *heap, merging);
	profile->heap = *heap;
	*heap = NULL;
	return NULL;
}

void instr_shorten_traces(struct instr_profile *profile, size_t length)
{
	vec_each(trace, &profile->traces)
		trace->length = MIN(trace->length, length);
}

static void put_shape(struct writer *out, const struct instr_function *function)
{
	const struct instr_shape *shape = &function->key;
	uint64_t sites = instr_site_count(shape);
	put_format(out, "%" PRIu32 " counter%s", shape->counter_count,
		   plural(shape->counter_count));
	if (sites > 0)
		put_format(out, ", %" PRIu64 " value site%s", sites, plural(sites));
	if (shape->bitmap_size > 0)
		put_format(out, ", %" PRIu32 " bitmap byte%s", shape->bitmap_size,
			   plural(shape->bitmap_size));
	if (shape->is_marked)
		put_text(out, " (only marked as hot or warm)");
	else
		put_format(out, " (total %" PRIu64 ")", instr_total(function));
}

/* A file holds one record for a name and hash. Marks those to drop by clearing their names. */
static struct error *keep_heaviest(struct instr_profile *profile,
				   const struct instr_function *const *versions, size_t count,
				   struct merging *merging)
{
	const struct instr_function *kept = versions[0];
	if (count == 1)
		return NULL;
	uint64_t most = 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t total = instr_total(versions[i]);
		kept = total > most ? versions[i] : kept;
		most = MAX(most, total);
	}
	SCOPED(writer_deinit) struct writer shapes = {0};
	put_shape(&shapes, kept);
	put_text(&shapes, " and dropped that with ");
	size_t same_start = shapes.buffer.count;
	for (size_t i = 0; i < count; i++) {
		if (versions[i] == kept)
			continue;
		shapes.buffer.count = same_start;
		put_shape(&shapes, versions[i]);
		TRY(writer_error(&shapes));
		TRY(report_conflict(merging, kept->name,
				    "hash 0x%" PRIx64 " has different shapes: kept the one with %s",
				    kept->key.hash, writer_text(&shapes)));
		profile->functions.items[versions[i] - profile->functions.items].name = NULL;
	}
	return NULL;
}

/* A context-sensitive record always stands beside a plain one, and does not conflict with it. */
static struct error *report_hashes(const struct instr_profile *profile,
				   const struct instr_function *const *records, size_t count,
				   bool context_sensitive, struct merging *merging)
{
	SCOPED(writer_deinit) struct writer hashes = {0};
	const char *name = NULL;
	size_t found = 0;
	for (size_t i = 0; i < count; i++) {
		if (!records[i]->name ||
		    instr_is_context_sensitive(profile, records[i]) != context_sensitive)
			continue;
		name = records[i]->name;
		put_format(&hashes, "%s0x%" PRIx64, found++ ? ", " : "", records[i]->key.hash);
	}
	TRY(writer_error(&hashes));
	if (found < 2)
		return NULL;
	return report_conflict(merging, name,
			       "its hash differs (%s): each record is kept, and the compiler uses "
			       "the one that matches",
			       writer_text(&hashes));
}

static struct error *settle_name(struct instr_profile *profile,
				 const struct instr_function *const *records, size_t count,
				 struct merging *merging)
{
	for (size_t start = 0, end = 0; start < count; start = end) {
		while (end < count && records[end]->key.hash == records[start]->key.hash)
			end++;
		TRY(keep_heaviest(profile, records + start, end - start, merging));
	}
	TRY(report_hashes(profile, records, count, false, merging));
	return report_hashes(profile, records, count, true, merging);
}

static struct error *remove_nameless(struct instr_profile *profile)
{
	SCOPED(instr_functions_deinit) instr_functions old = profile->functions;
	profile->functions = (instr_functions){0};
	vec_each(function, &old) {
		if (!function->name)
			continue;
		struct instr_function *kept = map_insert(&profile->functions, &function->key);
		TRY_ALLOC(kept);
		*kept = *function;
		function->values = (instr_values){0};
	}
	return NULL;
}

struct name_use {
	uint64_t key;
	bool is_repeated;
};

/* Lists the records of the names that have several. They are few, and sorting all is slow. */
static struct error *list_versions(const struct instr_profile *profile, instr_listing *listing)
{
	SCOPED(map_deinit) MAP(struct name_use) uses = {0};
	vec_each(function, &profile->functions) {
		size_t known = uses.count;
		struct name_use *use = map_insert(&uses, &function->key.name_md5);
		TRY_ALLOC(use);
		use->is_repeated = uses.count == known;
	}
	if (uses.count == profile->functions.count)
		return NULL;
	vec_each(function, &profile->functions)
		if (map_find(&uses, &function->key.name_md5)->is_repeated)
			TRY_ALLOC(vec_push(listing, function));
	instr_sort_listing(listing->items, listing->count);
	return NULL;
}

struct error *instr_finish(void *model, struct merging *merging)
{
	struct instr_profile *profile = model;
	instr_settle_all_values(profile, merging);
	TRY(instr_unite_local_names(profile, merging));
	if (profile->heap)
		TRY(memprof_kind.finish(profile->heap, merging));

	SCOPED(vec_deinit) instr_listing listing = {0};
	TRY(list_versions(profile, &listing));
	for (size_t start = 0, end; start < listing.count; start = end) {
		end = instr_end_of_name(&listing, start);
		TRY(settle_name(profile, listing.items + start, end - start, merging));
	}
	vec_each(function, &profile->functions)
		if (!function->name)
			return remove_nameless(profile);
	return NULL;
}

static bool has_run(const struct instr_function *function)
{
	for (size_t i = 0; i < function->key.counter_count; i++)
		if (function->counters[i] > 0)
			return true;
	for (size_t i = 0; i < function->key.bitmap_size; i++)
		if (function->bitmap[i] > 0)
			return true;
	return false;
}

/* As in llvm-profdata, the records of one name stay or go together. */
struct error *instr_make_sparse(void *model)
{
	struct instr_profile *profile = model;
	SCOPED(vec_deinit) instr_listing listing = {0};
	TRY(instr_list(profile, &listing));
	for (size_t start = 0, end; start < listing.count; start = end) {
		end = instr_end_of_name(&listing, start);
		bool is_kept = false;
		for (size_t i = start; i < end; i++)
			is_kept |= has_run(listing.items[i]);
		for (size_t i = start; i < end && !is_kept; i++)
			profile->functions.items[listing.items[i] - profile->functions.items].name =
				NULL;
	}
	return remove_nameless(profile);
}
