#include "analysis/overlap.h"

#include "base/folder.h"

#include <math.h>

/* Rounding to this lets profiles that are in proportion reach exactly 100. */
#define STEPS_PER_PERCENT 1e6

double round_overlap(double percent)
{
	return round(percent * STEPS_PER_PERCENT) / STEPS_PER_PERCENT;
}

double overlap_of_sites(const site_vec *a, const site_vec *b, double *shared_by_function)
{
	double sum = 0;
	size_t next = 0;
	vec_each(site, a) {
		while (next < b->count && b->items[next].key < site->key)
			next++;
		if (next == b->count || b->items[next].key != site->key)
			continue;
		double shared = MIN(site->share, b->items[next].share);
		sum += shared;
		if (shared_by_function)
			shared_by_function[site->function] += shared;
	}
	return round_overlap(sum);
}

bool compares_by_function(const struct comparison *comparison, size_t a, size_t b)
{
	const struct weights *one = &comparison->profiles.items[a];
	const struct weights *other = &comparison->profiles.items[b];
	return comparison->by_function || one->kind != other->kind ||
	       strcmp(one->site_scheme, other->site_scheme) != 0;
}

static double measure_pair(const struct comparison *comparison, size_t a, size_t b)
{
	const struct weights *one = &comparison->profiles.items[a];
	const struct weights *other = &comparison->profiles.items[b];
	if (compares_by_function(comparison, a, b))
		return overlap_of_sites(&one->by_function.sites, &other->by_function.sites, NULL);
	return overlap_of_sites(&one->by_site.sites, &other->by_site.sites, NULL);
}

/* A hash cannot be turned into a name, so if one profile has only hashes, the rest get them too. */
static struct error *read_profiles(struct comparison *comparison, const char *const *paths,
				   struct warnings *warnings)
{
	size_t count = comparison->profiles.count;
	struct weighing how = {.names = &comparison->names,
			       .binary = &comparison->binary,
			       .wants_stable_names = count == 2};
	bool any_hashed = false;
	for (size_t i = 0; i < count; i++) {
		TRY(weights_read(&comparison->profiles.items[i], paths[i], how, warnings));
		any_hashed |= comparison->profiles.items[i].has_hashed_names;
	}

	SCOPED(warnings_deinit) struct warnings repeated = {0};
	how.wants_hashed_names = true;
	for (size_t i = 0; i < count && any_hashed; i++) {
		struct weights *weights = &comparison->profiles.items[i];
		if (weights->has_hashed_names)
			continue;
		if (!weights->kind->hash_names || !can_be_read_again(paths[i]))
			return error_fix(
				error_new(
					FINDING_UNLIKE_PROFILES,
					"%s has names, and another input has only their MD5 hashes",
					input_name(paths[i])),
				"%s",
				weights->kind->hash_names
					? "save it to a file, which can be read twice"
					: "compare that one with files of its own kind, or make it "
					  "again with names");
		weights_deinit(weights);
		TRY(weights_read(weights, paths[i], how, &repeated));
	}
	return NULL;
}

struct error *compare_profiles(struct comparison *comparison, const char *const *paths,
			       size_t count, struct warnings *warnings)
{
	if (count > MAX_COMPARED_PROFILES)
		return error_fix(error_new(FINDING_LIMIT,
					   "%zu profiles are given, and the limit is %d", count,
					   MAX_COMPARED_PROFILES),
				 "merge the runs of each workload first");
	TRY_ALLOC(vec_reset(&comparison->profiles, count) &&
		  vec_reset(&comparison->matrix, count * count));
	TRY(read_profiles(comparison, paths, warnings));
	for (size_t a = 0; a < count; a++) {
		for (size_t b = 0; b <= a; b++)
			comparison->matrix.items[a * count + b] =
				comparison->matrix.items[b * count + a] =
					measure_pair(comparison, a, b);
	}
	return NULL;
}

struct error *check_binary_was_used(const struct comparison *comparison)
{
	const struct profile_kind *kind = comparison->profiles.items[0].kind;
	vec_each(profile, &comparison->profiles)
		kind = profile->kind == &memprof_kind ? profile->kind : kind;
	return check_binary_applies(&comparison->binary, kind);
}

void comparison_deinit(struct comparison *comparison)
{
	vec_each(profile, &comparison->profiles)
		weights_deinit(profile);
	vec_deinit(&comparison->profiles);
	vec_deinit(&comparison->matrix);
	string_pool_deinit(&comparison->names);
}

/* Finds the two groups whose least alike members are most alike, if those reach `minimum`. */
static bool find_closest(const double *least, const number_vec *groups, double minimum,
			 size_t *first, size_t *second)
{
	size_t count = groups->count;
	double best = -1;
	for (size_t a = 0; a < count; a++)
		for (size_t b = a + 1; b < count && groups->items[a] == a; b++)
			if (groups->items[b] == b && least[a * count + b] > best) {
				best = least[a * count + b];
				*first = a;
				*second = b;
			}
	return best >= minimum;
}

struct error *group_profiles(const struct comparison *comparison, double minimum,
			     number_vec *groups)
{
	size_t count = comparison->profiles.count;
	SCOPED(vec_deinit) VEC(double) least = {0};
	TRY_ALLOC(vec_append(&least, comparison->matrix.items, comparison->matrix.count) &&
		  vec_reset(groups, count));
	for (size_t i = 0; i < count; i++)
		groups->items[i] = i;

	for (size_t a = 0, b = 0; find_closest(least.items, groups, minimum, &a, &b);)
		for (size_t i = 0; i < count; i++) {
			if (groups->items[i] == b)
				groups->items[i] = a;
			least.items[a * count + i] = least.items[i * count + a] =
				MIN(least.items[a * count + i], least.items[b * count + i]);
		}
	return NULL;
}
