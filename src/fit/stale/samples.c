/* LLVM's and GCC's sample profiles, by their probes' checksums or by their lines. */
#include "base/workers.h"
#include "binary/probes.h"
#include "fit/stale/check.h"
#include "flow/locations.h"
#include "profile/llvm_names.h"
#include "profile/sample_kinds.h"

#include <stdatomic.h>

/* The counts of one line or one checksum of a function, wherever it was inlined. */
struct weighed_part {
	struct weighed_part_key {
		uint64_t function, number;
	} key;
	const char *name;
	uint64_t weight;
	atomic_bool is_found;
};

struct sampled_name {
	uint64_t key;	      /* its hash */
	atomic_bool is_found; /* with lines, or with a checksum */
};

struct outlined_copy {
	const struct source_function *key;
	uint64_t entry;
};

struct matcher {
	struct stale_check *check;
	const struct sample_profile *profile;
	MAP(struct weighed_part) parts;
	MAP(struct sampled_name) functions;
	MAP(struct outlined_copy) outlined;
};

static void matcher_deinit(struct matcher *matcher)
{
	map_deinit(&matcher->parts);
	map_deinit(&matcher->functions);
	map_deinit(&matcher->outlined);
}

static struct error *weigh_function(struct matcher *matcher, const struct function_samples *samples,
				    bool is_inlined)
{
	const struct sample_profile *profile = matcher->profile;
	const char *name = llvm_canonical_name(&matcher->check->functions.texts,
					       sample_symbol(profile, samples->name));
	TRY_ALLOC(name);
	uint64_t hash = profile->has_md5_names ? strtoull(name, NULL, 10) : llvm_name_hash(name);
	TRY_ALLOC(map_insert(&matcher->functions, &hash));
	/* A calling context is nested as an inlined call is, but may have had code of its own. */
	if (!is_inlined || profile->is_preinlined || profile->has_full_contexts ||
	    profile->has_attributes)
		TRY(function_index_want(&matcher->check->functions, hash, name));
	for (; samples; samples = samples->next_version) {
		vec_each(line, &samples->body) {
			if (line->count == 0)
				continue;
			struct weighed_part_key key = {
				hash, profile->is_probe_based ? samples->checksum
							      : location_line(line->location)};
			struct weighed_part *part = map_insert(&matcher->parts, &key);
			TRY_ALLOC(part);
			part->name = name;
			add_to(&part->weight, line->count);
		}
		vec_each(callee, &samples->callees)
			if (!(callee->samples->attributes & CONTEXT_DUPLICATED_INTO_BASE))
				TRY(weigh_function(matcher, callee->samples, true));
	}
	return NULL;
}

static void mark(struct matcher *matcher, uint64_t hash, uint64_t number)
{
	struct sampled_name *function = map_find(&matcher->functions, &hash);
	if (!function)
		return;
	atomic_store_explicit(&function->is_found, true, memory_order_relaxed);
	struct weighed_part_key key = {hash, number};
	struct weighed_part *part = map_find(&matcher->parts, &key);
	if (part)
		atomic_store_explicit(&part->is_found, true, memory_order_relaxed);
}

static void mark_name(struct matcher *matcher, const char *name, uint32_t number)
{
	const struct name_hashes *entry = map_find(&matcher->check->functions.names, &name);
	for (size_t i = 0; entry && i < ARRAY_SIZE(entry->hashes); i++)
		if (entry->hashes[i])
			mark(matcher, entry->hashes[i], number);
}

/* DWARF may have only the plain name of a function, and the profile that of its symbol. */
static void mark_line(struct matcher *matcher, const struct debug_function *function,
		      struct source_location location)
{
	const struct source_function *source = function->scopes.items[location.scope].function;
	uint32_t number = location_line(line_location(source, location.line, 0, false));
	mark_name(matcher, source->name, number);
	const struct outlined_copy *copy =
		location.scope ? map_find(&matcher->outlined, &source) : NULL;
	uint64_t entry = copy ? copy->entry : function->entry;
	const struct named_symbol *symbol = NULL;
	while ((copy || location.scope == 0) &&
	       (symbol = next_symbol_at(&matcher->check->functions.symbols, entry, symbol)))
		mark_name(matcher, symbol->name, number);
}

static struct error *list_outlined_copies(struct matcher *matcher,
					  const debug_function_vec *functions)
{
	map_clear(&matcher->outlined);
	vec_each(function, functions) {
		if (is_mangled(debug_function_name(function)))
			continue;
		struct outlined_copy *copy =
			map_insert(&matcher->outlined, &function->scopes.items[0].function);
		TRY_ALLOC(copy);
		copy->entry = function->entry;
	}
	return NULL;
}

static struct error *mark_function(void *self, UNUSED size_t worker, size_t index)
{
	struct matcher *matcher = self;
	const struct debug_function *function =
		&matcher->check->functions.debug.functions.items[index];
	SCOPED(vec_deinit) source_location_vec locations = {0};
	TRY(debug_function_list_locations(function, &locations));
	vec_each(location, &locations)
		if (location == locations.items || location->line != location[-1].line ||
		    location->scope != location[-1].scope)
			mark_line(matcher, function, *location);
	for (size_t i = 1; i < function->scopes.count; i++)
		mark_line(matcher, function, scope_call(&function->scopes.items[i]));
	return NULL;
}

/* A function that the profile's own code lacks may have been inlined anywhere. */
static struct error *mark_lines(struct matcher *matcher)
{
	struct function_index *index = &matcher->check->functions;
	bool lacks_parts = true;
	for (enum index_depth depth = INDEX_OF_PROFILED_CODE;
	     depth <= INDEX_OF_ALL_CODE && lacks_parts; depth++) {
		TRY(function_index_read(index, depth));
		TRY(list_outlined_copies(matcher, &index->debug.functions));
		TRY(workers_for(workers_available(), index->debug.functions.count, mark_function,
				matcher));
		lacks_parts = false;
		vec_each(part, &matcher->parts)
			lacks_parts |= !part->is_found;
	}
	return NULL;
}

static struct error *mark_checksums(struct matcher *matcher, const struct elf *file)
{
	SCOPED(vec_deinit) probe_descriptor_vec descriptors = {0};
	TRY(probes_list_descriptors(file, &descriptors));
	vec_each(descriptor, &descriptors)
		mark(matcher, descriptor->key, descriptor->checksum);
	return NULL;
}

static struct error *judge_part(struct matcher *matcher, const struct weighed_part *part,
				bool has_probes, enum fit_result *fit)
{
	struct stale_check *check = matcher->check;
	uint64_t hash = part->key.function;
	bool has_function = map_find(&matcher->functions, &hash)->is_found;
	if (part->is_found) {
		*fit = FIT_GOOD;
	} else if (has_function && has_probes) {
		*fit = part->key.number ? FIT_CHECKSUM_CHANGED
					: stale_unknown(check, "some functions have no checksum");
	} else if (has_function) {
		/* Code without a line has line 0, whose offset changes when the function moves. */
		*fit = part->key.number <= INT16_MAX
			       ? FIT_OFFSETS_CHANGED
			       : stale_unknown(check, "some counts lie before their function");
	} else {
		TRY(judge_presence(check, hash, part->name, fit));
		if (*fit == FIT_GOOD && has_probes)
			*fit = stale_unknown(check,
					     "some of the binary's functions have no probes");
		else if (*fit == FIT_GOOD && !matcher->profile->is_probe_based)
			*fit = stale_unknown(check, "the binary has no lines (-g) for the sampled "
						    "functions");
		/* Descriptors name inlined functions too, and so need no debug information. */
		if (has_probes && !map_find(&check->functions.known, &hash))
			*fit = FIT_GONE;
	}
	return NULL;
}

static struct error *add_part(struct matcher *matcher, const struct weighed_part *part,
			      bool has_probes)
{
	enum fit_result fit;
	TRY(judge_part(matcher, part, has_probes, &fit));
	struct staleness *staleness = matcher->check->staleness;
	if (matcher->profile->is_probe_based &&
	    (!has_probes ||
	     (fit == FIT_UNKNOWN && !map_find(&matcher->functions, &part->key.function)->is_found)))
		add_to(&staleness->without_probes, part->weight);
	const struct known_function *known = NULL;
	if (fit < STALE_RESULTS && matcher->profile->has_md5_names)
		TRY(function_index_find(&matcher->check->functions, part->key.function, NULL,
					&known));
	return stale_add(matcher->check, known ? known->name : part->name, fit, part->weight);
}

struct error *check_samples(struct stale_check *check)
{
	const struct sample_profile *profile = sample_profile_of(check->profile);
	SCOPED(matcher_deinit) struct matcher matcher = {.check = check, .profile = profile};
	vec_each(function, &profile->functions)
		TRY(weigh_function(&matcher, function->samples, false));

	const char **unchecked = check->staleness->unchecked;
	const struct elf *probed = NULL;
	if (profile->is_probe_based) {
		TRY(image_find_section(&check->image, ".pseudo_probe_desc", &probed));
		TRY(probed ? mark_checksums(&matcher, probed) : NULL);
		unchecked[FIT_CHECKSUM_CHANGED] = probed ? NULL : "the binary has no pseudo probes";
		unchecked[FIT_OFFSETS_CHANGED] = "probes have no offsets";
	} else {
		TRY(mark_lines(&matcher));
		unchecked[FIT_CHECKSUM_CHANGED] = "a profile by lines has none";
	}
	vec_each(part, &matcher.parts)
		TRY(add_part(&matcher, part, probed));
	if (probed)
		unchecked[FIT_GONE] = NULL;
	return NULL;
}
