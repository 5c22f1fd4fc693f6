#include "advice/sufficiency.h"

#include "advice/mistakes.h"
#include "base/workers.h"
#include "base/writer.h"
#include "counts/counts.h"
#include "profile/density.h"

#include <math.h>

/*
 * What two halves do not share, over what they do, falls as samples to this power. bench/doctor.py
 * checks it. An overlap of a few percent is mostly chance, and says only that far more is needed.
 */
static const double decay = 0.6, least_telling_stability = 10;

/* In bytes. Plain samples are compared by stretches of this size. */
enum { USUAL_BLOCK_SIZE = 16 };
_Static_assert(SHARD_STRETCH % USUAL_BLOCK_SIZE == 0, "a stretch lies in one shard");

struct halves {
	struct {
		uint32_t from, to;
	} key;
	uint64_t first, second;
};

typedef MAP(struct halves) halves_map;

static struct error *add_halves(halves_map *sites, uint32_t from, uint32_t to, uint64_t count,
				uint64_t in_first_half)
{
	struct halves wanted = {.key = {from, to}};
	struct halves *site = map_insert(sites, &wanted.key);
	TRY_ALLOC(site);
	site->first += in_first_half;
	site->second += count - in_first_half;
	return NULL;
}

struct comparison {
	const struct counts *counts;
	bool has_traces;
	_Atomic(uint64_t) firsts, seconds;
	pthread_mutex_t lock; /* over the rest */
	double shared;
	histogram totals;
};

static void comparison_deinit(struct comparison *comparison)
{
	map_deinit(&comparison->totals);
}

static struct error *add_up_halves(void *self, UNUSED size_t worker, size_t index)
{
	struct comparison *comparison = self;
	const struct counts_shard *shard = &comparison->counts->shards[index];
	uint64_t all = 0, firsts = 0;
	vec_each(trace, &shard->traces) {
		all += trace->count;
		firsts += trace->in_first_half;
	}
	for (size_t i = 0; i < shard->points.count && !comparison->has_traces; i++) {
		all += shard->points.items[i].count;
		firsts += shard->points.items[i].in_first_half;
	}
	comparison->firsts += firsts;
	comparison->seconds += all - firsts;
	return NULL;
}

static struct error *compare_halves(void *self, UNUSED size_t worker, size_t index)
{
	struct comparison *comparison = self;
	const struct counts_shard *shard = &comparison->counts->shards[index];
	SCOPED(map_deinit) halves_map sites = {0};
	vec_each(trace, &shard->traces)
		TRY(add_halves(&sites, trace->key.from, trace->key.to, trace->count,
			       trace->in_first_half));
	for (size_t i = 0; i < shard->points.count && !comparison->has_traces; i++) {
		const struct point_count *point = &shard->points.items[i];
		TRY(add_halves(&sites, 0, point->key.place / USUAL_BLOCK_SIZE, point->count,
			       point->in_first_half));
	}

	SCOPED(map_deinit) histogram totals = {0};
	double firsts = (double)comparison->firsts, seconds = (double)comparison->seconds,
	       shared = 0;
	vec_each(site, &sites) {
		if (site->first > 0 && site->second > 0)
			shared +=
				fmin((double)site->first / firsts, (double)site->second / seconds);
		TRY(histogram_add(&totals, site->first + site->second));
	}
	SCOPED(release_lock) pthread_mutex_t *held = take_lock(&comparison->lock);
	comparison->shared += shared;
	return histogram_add_all(&comparison->totals, &totals);
}

struct error *sufficiency_measure(struct sufficiency *sufficiency, const struct counts *counts,
				  uint64_t samples)
{
	SCOPED(comparison_deinit)
	struct comparison comparison = {counts, counts_size(counts).traces > 0, .lock = BRIEF_LOCK};
	TRY(counts_each_shard(counts, add_up_halves, &comparison));
	TRY(counts_each_shard(counts, compare_halves, &comparison));
	/* Rounded, since the order of the sum depends on the threads. */
	*sufficiency = (struct sufficiency){.is_measured = true,
					    .samples = samples,
					    .stability = round(comparison.shared * 1e6) / 1e4};
	return summarise(&comparison.totals, &sufficiency->summary);
}

static double odds_against(double percent)
{
	return (100 - percent) / percent;
}

double needed_for_stability(const struct sufficiency *sufficiency)
{
	double stability = fmax(sufficiency->stability, least_telling_stability);
	return pow(odds_against(stability) / odds_against(WANTED_STABILITY), 1 / decay);
}

static double needed_for_density(const struct sufficiency *sufficiency)
{
	return sufficiency->density > 0 ? (double)WANTED_DENSITY / sufficiency->density : 0;
}

double needed_for_all(const struct sufficiency *sufficiency)
{
	return fmax((double)WANTED_SAMPLES / (double)MAX(sufficiency->samples, 1),
		    fmax(needed_for_stability(sufficiency), needed_for_density(sufficiency)));
}

struct error *warn_of_too_few_samples(const struct sufficiency *sufficiency,
				      const struct recording_info *info, struct warnings *warnings)
{
	if (!sufficiency->is_measured || needed_for_all(sufficiency) <= 1)
		return NULL;
	SCOPED(writer_deinit) struct writer evidence = {0};
	if (sufficiency->samples < WANTED_SAMPLES)
		put_format(&evidence, "; fewer than %d can miss hot code", WANTED_SAMPLES);
	if (needed_for_stability(sufficiency) > 1)
		put_format(&evidence, "; two halves of them overlap by %.1f%%, not %d%%",
			   sufficiency->stability, WANTED_STABILITY);
	if (needed_for_density(sufficiency) > 1)
		put_format(&evidence, "; the profile's density is %.1f, and LLVM asks for %d",
			   shown_density(sufficiency->density), WANTED_DENSITY);
	const char *text = writer_text(&evidence);
	TRY_ALLOC(!evidence.failure);

	double factor = round_up_estimate(needed_for_all(sufficiency));
	struct error *finding =
		error_new(FINDING_TOO_FEW_SAMPLES,
			  "about %.0f times more samples are needed than the %" PRIu64 " usable%s",
			  factor, sufficiency->samples, text);
	return warn(warnings, advise_more_samples(finding, info, factor));
}
