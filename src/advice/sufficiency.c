#include "advice/sufficiency.h"

#include "advice/mistakes.h"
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

struct error *sufficiency_measure(struct sufficiency *sufficiency, const struct counts *counts,
				  uint64_t samples)
{
	SCOPED(map_deinit) halves_map sites = {0};
	vec_each(trace, &counts->traces)
		TRY(add_halves(&sites, trace->key.from, trace->key.to, trace->count,
			       trace->in_first_half));
	for (size_t i = 0; i < counts->points.count && counts->traces.count == 0; i++) {
		const struct point_count *point = &counts->points.items[i];
		TRY(add_halves(&sites, 0, point->key.place / USUAL_BLOCK_SIZE, point->count,
			       point->in_first_half));
	}
	double firsts = 0, seconds = 0;
	vec_each(site, &sites) {
		firsts += (double)site->first;
		seconds += (double)site->second;
	}

	SCOPED(map_deinit) histogram totals = {0};
	double shared = 0;
	vec_each(site, &sites) {
		if (site->first > 0 && site->second > 0)
			shared +=
				fmin((double)site->first / firsts, (double)site->second / seconds);
		TRY(histogram_add(&totals, site->first + site->second));
	}
	/* Rounded, since the order of the sum depends on the threads. */
	*sufficiency = (struct sufficiency){
		.is_measured = true, .samples = samples, .stability = round(shared * 1e6) / 1e4};
	return summarise(&totals, &sufficiency->summary);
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
			   sufficiency->density, WANTED_DENSITY);
	const char *text = writer_text(&evidence);
	TRY_ALLOC(!evidence.failure);

	double factor = round_up_estimate(needed_for_all(sufficiency));
	struct error *finding =
		error_new(FINDING_TOO_FEW_SAMPLES,
			  "about %.0f times more samples are needed than the %" PRIu64 " usable%s",
			  factor, sufficiency->samples, text);
	return warn(warnings, advise_more_samples(finding, info, factor));
}
