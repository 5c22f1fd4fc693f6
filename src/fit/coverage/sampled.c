#include "fit/coverage/sampled.h"

#include "base/symbol_names.h"
#include "profile/llvm_names.h"
#include "profile/sample_kinds.h"

static struct sampled_site *add_site(struct sampled *sampled, uint64_t function, uint64_t location)
{
	struct sampled_site_key key = {function, location_line(location)};
	return map_insert(&sampled->sites, &key);
}

/* The blocks of one line are told apart by discriminators; the line ran as often as the busiest. */
static struct error *add_body(struct sampled *sampled, uint64_t hash,
			      const struct function_samples *samples)
{
	uint64_t maximum = 0;
	vec_each(line, &samples->body) {
		maximum = MAX(maximum, line->count);
		if (line != &vec_last(&samples->body) &&
		    location_line(line[1].location) == location_line(line->location))
			continue;
		struct sampled_site *site = add_site(sampled, hash, line->location);
		TRY_ALLOC(site);
		add_to(&site->count, maximum);
		maximum = 0;
	}
	return NULL;
}

/* What a function's body has on one line, with any discriminator. */
struct whole_line {
	uint64_t number, maximum;
	number_vec targets; /* a set of their interned names */
};

static void whole_line_deinit(struct whole_line *whole)
{
	vec_deinit(&whole->targets);
}

static struct error *gather_line(struct whole_line *whole, const struct function_samples *samples,
				 uint32_t number)
{
	whole->number = number;
	whole->maximum = whole->targets.count = 0;
	vec_each_within(line, &samples->body, location, sample_location(number, 0),
			sample_location(number, UINT32_MAX)) {
		whole->maximum = MAX(whole->maximum, line->count);
		vec_each(target, &line->targets)
			TRY_ALLOC(vec_push(&whole->targets, (uintptr_t)target->name));
	}
	TRY_ALLOC(numbers_sort_unique(&whole->targets));
	return NULL;
}

/*
 * How often a call ran beyond the count of its line. A line that is only an inlined call has none.
 * If it has calls of that callee, those may be only the few that were not inlined.
 */
static uint64_t calls_beyond_body(const struct whole_line *line,
				  const struct function_samples *callee)
{
	uint64_t entries = samples_entry_count(callee);
	return line->maximum == 0 || numbers_include(&line->targets, (uintptr_t)callee->name)
		       ? entries - MIN(entries, line->maximum)
		       : 0;
}

struct error *sampled_add(struct sampled *sampled, const struct sample_profile *profile,
			  const struct function_samples *samples)
{
	uint64_t hash = profile->has_md5_names
				? strtoull(samples->name, NULL, 10)
				: llvm_name_hash(sample_symbol(profile, samples->name));
	struct sampled_function *function = map_insert(&sampled->functions, &hash);
	TRY_ALLOC(function);
	function->name = samples->name;
	add_to(&function->entries, samples_entry_count(samples));
	if (samples->checksum)
		function->checksum = samples->checksum;
	TRY(add_body(sampled, hash, samples));
	SCOPED(whole_line_deinit) struct whole_line line = {.number = UINT64_MAX};
	vec_each(callee, &samples->callees) {
		if (line.number != location_line(callee->location))
			TRY(gather_line(&line, samples, location_line(callee->location)));
		struct sampled_site *site = add_site(sampled, hash, callee->location);
		TRY_ALLOC(site);
		add_to(&site->callee_entries, calls_beyond_body(&line, callee->samples));
		if (!(callee->samples->attributes & CONTEXT_DUPLICATED_INTO_BASE))
			TRY(sampled_add(sampled, profile, callee->samples));
	}
	return NULL;
}

uint64_t sampled_count(struct sampled *sampled, uint64_t function, uint64_t number)
{
	struct sampled_site_key key = {function, number};
	struct sampled_site *site = map_find(&sampled->sites, &key);
	if (!site)
		return 0;
	site->is_found = true;
	return saturating_add(site->count, site->callee_entries);
}

static struct error *hash_name(struct sampled *sampled, const char *name, uint64_t *hash)
{
	const char *canonical = llvm_canonical_name(&sampled->covering->names, name);
	TRY_ALLOC(canonical);
	*hash = llvm_name_hash(canonical);
	if (sampled->covering->profile->kind != &gcc_afdo_kind ||
	    map_find(&sampled->functions, hash))
		return NULL;
	TRY_ALLOC(canonical = original_name(&sampled->covering->names, name));
	*hash = llvm_name_hash(canonical);
	size_t stem = length_before_dot(canonical);
	if (!canonical[stem] || !cuts_names_at_dots(sampled->covering->profile) ||
	    map_find(&sampled->functions, hash))
		return NULL;
	TRY_ALLOC(canonical = intern_bytes(&sampled->covering->names, canonical, stem));
	*hash = llvm_name_hash(canonical);
	return NULL;
}

/* DWARF may have only the plain name of a function, and the profile that of its symbol. */
static struct error *hash_scope(struct sampled *sampled, size_t scope, uint64_t *hash)
{
	const struct debug_function *function = sampled->covering->function.debug;
	const char *name = function->scopes.items[scope].function->name;
	TRY(hash_name(sampled, name ? name : "", hash));
	const struct named_symbol *symbol = NULL;
	while (scope == 0 && !map_find(&sampled->functions, hash) &&
	       (symbol = next_symbol_at(&sampled->covering->symbols, function->entry, symbol))) {
		uint64_t other;
		TRY(hash_name(sampled, symbol->name, &other));
		if (map_find(&sampled->functions, &other))
			*hash = other;
	}
	return NULL;
}

/* The counts are those of all copies together, so only the first copy is given them. */
static struct error *cover_scope(struct sampled *sampled, size_t scope)
{
	const struct covering *covering = sampled->covering;
	const struct source_function *source =
		covering->function.debug->scopes.items[scope].function;
	struct source_line place = covering->scopes.items[scope].declaration;
	if (!place.file)
		return NULL;
	struct sampled_function *function =
		map_find(&sampled->functions, &sampled->hashes.items[scope]);
	uint64_t entries = 0;
	if (function && !function->declaration.file) {
		function->declaration = place;
		entries = function->entries;
	} else if (function && source->file &&
		   (function->declaration.file != place.file ||
		    function->declaration.line != place.line)) {
		sampled->ambiguous = source->name;
		struct sampled_namesake key = {function->key, place.file};
		bool is_new = function->declaration.file != place.file &&
			      !map_find(&sampled->namesakes, &key);
		TRY_ALLOC(map_insert(&sampled->namesakes, &key));
		entries = is_new ? function->entries : 0;
	}
	return cover_function(sampled->covering->coverage, place.file, (uint32_t)place.line,
			      source->name, entries);
}

struct error *sampled_locate(struct sampled *sampled, struct debug_function *function)
{
	TRY(covering_locate(sampled->covering, function));
	TRY_ALLOC(vec_reset(&sampled->hashes, function->scopes.count));
	for (size_t i = 0; i < function->scopes.count; i++) {
		TRY(hash_scope(sampled, i, &sampled->hashes.items[i]));
		TRY(cover_scope(sampled, i));
	}
	return NULL;
}

struct error *sampled_finish(struct sampled *sampled)
{
	struct fit fit = {0};
	uint64_t heaviest_loss = 0;
	vec_each(site, &sampled->sites) {
		add_to(&fit.total, site->count);
		if (site->is_found) {
			add_to(&fit.found, site->count);
		} else if (site->count > heaviest_loss) {
			heaviest_loss = site->count;
			fit.example = map_find(&sampled->functions, &site->key.function)->name;
		}
	}
	TRY(covering_check_fit(sampled->covering, fit));
	if (sampled->ambiguous)
		TRY(warn(sampled->covering->image.warnings,
			 error_fix(error_new(FINDING_AMBIGUOUS_NAME,
					     "functions of one name, such as %s, are one in the "
					     "profile: each is given the counts of all",
					     sampled->ambiguous),
				   "build with clang's -funique-internal-linkage-names, or use a "
				   "profile for BOLT")));
	return cover_line_maxima(sampled->covering->coverage, &sampled->lines);
}

void sampled_deinit(struct sampled *sampled)
{
	map_deinit(&sampled->functions);
	map_deinit(&sampled->sites);
	map_deinit(&sampled->namesakes);
	map_deinit(&sampled->lines);
	vec_deinit(&sampled->hashes);
}
