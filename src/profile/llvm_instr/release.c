#include "profile/llvm_instr/release.h"

#include "profile/llvm_instr/format.h"
#include "profile/llvm_instr/local_names.h"
#include "profile/llvm_instr/merge.h"

enum {
	OLDEST_RELEASE = 14,
	RELEASE_OF_BLOCK_COVERAGE = 17,
	RELEASE_OF_SEMICOLONS = 18,
	RELEASE_OF_LOOP_ENTRIES = 20,
};

/* A release reads its own indexed version and all earlier ones. */
static const struct release {
	uint32_t number, raw_version, indexed_version;
} releases[] = {
	{OLDEST_RELEASE, 8, 7}, {15, 8, 8},   {16, 8, 9},   {17, 8, 10}, {18, 9, 11},
	{19, 10, 12},		{22, 10, 13}, {23, 11, 14},
};

/*
 * The front end packs a small function's statements into its hash, six bits each, and takes an MD5
 * of a larger one's. Clang cuts that to 60 bits if the profile has version 13 or later.
 */
struct front_end_hashes {
	size_t long_digests, short_digests;
};

static bool is_digest(uint64_t hash)
{
	enum { BITS = 6, LAST_STATEMENT_KIND = 32 };
	for (; hash; hash >>= BITS)
		if (hash % (1 << BITS) == 0 || hash % (1 << BITS) > LAST_STATEMENT_KIND)
			return true;
	return false;
}

static struct front_end_hashes examine_hashes(const struct instr_profile *profile)
{
	struct front_end_hashes hashes = {0};
	vec_each(function, &profile->functions) {
		if (profile->flags & INSTR_IR)
			break;
		if (function->key.hash >> 60)
			hashes.long_digests++;
		else
			hashes.short_digests += is_digest(function->key.hash);
	}
	return hashes;
}

/* Neither raw version 10 nor text says which clang it is of, but the hashes tell. */
static bool has_cut_hashes(const struct instr_profile *profile, struct front_end_hashes hashes)
{
	bool may_be_new = profile->raw_version >= 10 || profile->storage == STORED_AS_TEXT ||
			  profile->indexed_version >= INDEXED_SHORT_HASHES;
	return may_be_new && hashes.short_digests > 0 && hashes.long_digests == 0;
}

static bool has_vtables(const struct instr_profile *profile)
{
	vec_each(function, &profile->functions)
		if (function->key.site_counts[VTABLE_TARGET] > 0)
			return true;
	vec_each(name, &profile->names)
		if (name->is_vtable)
			return true;
	return false;
}

/* The oldest version that holds everything, and that the inputs' compiler is sure to read. */
static uint32_t version_of_inputs(const struct instr_profile *profile)
{
	uint32_t version = MAX(profile->indexed_version, releases[0].indexed_version);
	for (size_t i = 0; i < ARRAY_SIZE(releases); i++) {
		if (releases[i].raw_version == profile->raw_version) {
			version = MAX(version, releases[i].indexed_version);
			break;
		}
	}
	if (profile->flags & INSTR_TEMPORAL)
		version = MAX(version, INDEXED_TRACES);
	if (profile->bitmaps == BITMAPS_OF_LLVM_19 || has_vtables(profile))
		version = MAX(version, INDEXED_VTABLES);
	return version;
}

static uint32_t choose_version(const struct instr_profile *profile, uint64_t release,
			       struct front_end_hashes hashes)
{
	/* Readers take the meaning of hashes and bitmaps from the version, so it cannot rise. */
	if (instr_is_of_old_front_end(profile))
		return MAX(profile->indexed_version, INDEXED_SUMMARY);
	uint32_t newest = INDEXED_NEWEST_WRITTEN;
	if (profile->bitmaps == BITMAPS_OF_LLVM_18)
		newest = INDEXED_BITMAPS;
	else if (hashes.long_digests > 0 && profile->indexed_version < INDEXED_SHORT_HASHES)
		newest = INDEXED_SHORT_HASHES - 1;

	uint32_t version =
		has_cut_hashes(profile, hashes) ? INDEXED_SHORT_HASHES : version_of_inputs(profile);
	for (size_t i = 0; i < ARRAY_SIZE(releases) && releases[i].number <= release; i++)
		version = releases[i].indexed_version;
	return MIN(version, newest);
}

uint32_t instr_oldest_reader(uint32_t version)
{
	size_t i = 0;
	while (i + 1 < ARRAY_SIZE(releases) && releases[i].indexed_version < version)
		i++;
	return releases[i].number;
}

bool instr_keeps_bitmaps(const struct instr_profile *profile, uint32_t version)
{
	return version >=
	       (profile->bitmaps == BITMAPS_OF_LLVM_18 ? INDEXED_BITMAPS : INDEXED_VTABLES);
}

static struct error *check_readable(const struct instr_profile *profile, uint64_t release)
{
	if (release < OLDEST_RELEASE)
		return error_fix(error_new(FINDING_USAGE,
					   "LLVM %" PRIu64 " is too old to write for", release),
				 "give --llvm-version %d or later", OLDEST_RELEASE);
	const char *what = NULL;
	int since = 0;
	if (profile->flags & INSTR_LOOP_ENTRIES) {
		what = "counters on loop entries";
		since = RELEASE_OF_LOOP_ENTRIES;
	} else if ((profile->flags & (INSTR_BYTE_COVERAGE | INSTR_ENTRY_ONLY)) ==
		   INSTR_BYTE_COVERAGE) {
		what = "coverage bytes for blocks";
		since = RELEASE_OF_BLOCK_COVERAGE;
	}
	if (release >= (uint64_t)since)
		return NULL;
	return error_fix(error_new(FINDING_UNSUPPORTED,
				   "the profile has %s, which LLVM %" PRIu64 " would misread", what,
				   release),
			 "give --llvm-version %d or later, or profile with the older compiler",
			 since);
}

static struct error *warn_of_losses(const struct instr_profile *profile, uint64_t release,
				    uint32_t version, struct warnings *warnings)
{
	const struct {
		bool is_lost;
		enum finding_id id;
		const char *what;
		int since;
	} losses[] = {
		/* Nearly every program has one, and the inputs' own tools would drop it too. */
		{release && profile->binary_ids.count > 0 && version < INDEXED_BINARY_IDS,
		 FINDING_BINARY_IDS_LEFT_OUT, "binary ids", 16},
		{profile->traces.count > 0 && version < INDEXED_TRACES, FINDING_TRACES_LEFT_OUT,
		 "temporal traces", 17},
		{profile->bitmaps && !instr_keeps_bitmaps(profile, version),
		 FINDING_BITMAPS_LEFT_OUT, "MC/DC bitmaps",
		 profile->bitmaps == BITMAPS_OF_LLVM_18 ? 18 : 19},
		{version < INDEXED_VTABLES && has_vtables(profile), FINDING_VTABLES_DROPPED,
		 "vtable profiles", 19},
		{profile->heap && version < INDEXED_HEAP_ARRAYS, FINDING_MEMPROF_LEFT_OUT,
		 "heap profile's contexts", 19},
	};
	for (size_t i = 0; i < ARRAY_SIZE(losses); i++)
		if (losses[i].is_lost)
			TRY(warn(warnings,
				 error_fix(error_new(losses[i].id,
						     "the %s are left out: indexed version %" PRIu32
						     " cannot hold them",
						     losses[i].what, version),
					   "to keep them, give --llvm-version %d or later",
					   losses[i].since)));
	return NULL;
}

struct error *instr_fit_release(struct instr_profile *profile, uint64_t release, uint32_t *version,
				struct warnings *warnings)
{
	struct front_end_hashes hashes = examine_hashes(profile);
	*version = choose_version(profile, release, hashes);
	if (release) {
		TRY(check_readable(profile, release));
		TRY(instr_spell_local_names(profile, release < RELEASE_OF_SEMICOLONS ? ':' : ';'));
	}
	if (*version < INDEXED_SHORT_HASHES && release && has_cut_hashes(profile, hashes))
		TRY(warn(warnings,
			 error_fix(error_new(FINDING_HASHES_WILL_DIFFER,
					     "%zu function%s will not match: the hashes seem to be "
					     "clang 22's, which lack four bits that older "
					     "releases check",
					     hashes.short_digests, plural(hashes.short_digests)),
				   "profile with the compiler that is to use the result")));
	return warn_of_losses(profile, release, *version, warnings);
}
