/*
 * The noise is worked out from the sizes of the profiles. How much they differ has only a limited
 * say, or a new workload would pass for noise. Shares are from 0 to 1 here. bench/noise.py checks
 * the figures.
 */
#include "analysis/noise.h"

#include <math.h>

/* Loops repeat within a stack, so a site's variance passes its count, the more so if it is hot. */
static const double growth_with_hits = 0.2, growth_with_share = 500, most_growth_with_share = 16;
/* The hits that come together at a site which is a whole function, or counts instructions. */
static const double hits_of_a_visit = 10;
/* The stacks of one stop of the software recorder, which can all fall in one loop. */
static const double hits_of_a_burst = 1024;
/*
 * A recorder that falls behind takes more samples at each stop, and these are alike. Then both
 * profiles have lopsided sites, and the cool sites that they share scatter. A shift seldom gives
 * both signs.
 */
static const double clump_by_scatter = 6, least_telling_lopsided = 0.005;
static const double least_telling_visits = 4, most_cool_visits = 64, least_telling_sites = 10;
static const double largest_clump_of_stacks = 10, largest_clump_of_plain_samples = 256;
/* Plain samples that come one by one leave at least this share of the sites with a single hit. */
static const double lone_hits_without_clumps = 0.2;
/* How far chance can take each figure past its estimate. */
static const double lopsided_margin = 3, margin_of_plain_samples = 1.1;
/* The sites of a stack rise and fall together, so their losses do not average out. */
static const double margin_of_stacks = 1.6;
/* No two runs are the same, however many samples they have. */
static const double loss_between_runs = 0.05, lopsided_between_runs = 0.025;
/* In percent. Where chance can give less, unrelated workloads may be within the noise. */
static const double least_telling_overlap = 50;

struct model {
	bool has_stacks;
	double hit, visit; /* the mean of the two profiles' shares for each */
	double clump;	   /* how many samples are worth one */

	/* Sums over the sites. */
	double loss, variance, lopsided_by_chance;
	double lopsided[2], hottest;
	/* Over those that ran in both: their losses as multiples of the expected, and their
	 * weights. */
	double scatter, scatter_weight, shared_sites;
};

static void add_scatter(struct model *model, double visits, double multiple)
{
	if (visits < least_telling_visits)
		return;
	double coolness = fmin(most_cool_visits / visits, 1), weight = coolness * coolness;
	model->scatter += weight * multiple;
	model->scatter_weight += weight;
	model->shared_sites++;
}

static void add_site(struct model *model, double a, double b)
{
	double share = (a + b) / 2, dispersion = 1;
	if (model->has_stacks)
		dispersion = pow(fmax(share / model->visit, 1), growth_with_hits) *
			     fmin(1 + growth_with_share * share, most_growth_with_share);
	/* Half the mean distance between two normal values. A lone hit is lost to one side. */
	double loss = sqrt(model->visit * share * dispersion / M_PI);
	loss = fmin(fmax(loss, model->visit / 2), share);
	if (a > 0 && b > 0)
		add_scatter(model, share / model->visit, fabs(a - b) / 2 / loss);
	model->loss += loss;
	model->variance += loss * loss * (M_PI / 2 - 1);
	model->lopsided_by_chance += loss * loss / share;
	model->lopsided[0] += fmax(a - 2 * b, 0);
	model->lopsided[1] += fmax(b - 2 * a, 0);
	model->hottest = fmax(model->hottest, share);
}

static void add_sites(struct model *model, const site_vec *a, const site_vec *b)
{
	for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
		int order = i == a->count   ? 1
			    : j == b->count ? -1
					    : COMPARE(a->items[i].key, b->items[j].key);
		double in_a = order <= 0 ? a->items[i++].share : 0;
		double in_b = order >= 0 ? b->items[j++].share : 0;
		add_site(model, in_a / 100, in_b / 100);
	}
}

static double find_clump(const struct model *model, const struct sampling *a,
			 const struct sampling *b)
{
	if (model->shared_sites < least_telling_sites)
		return 1;
	if (!model->has_stacks &&
	    fmin(share_of_lone_hits(a), share_of_lone_hits(b)) >= lone_hits_without_clumps)
		return 1;
	double largest =
		model->has_stacks ? largest_clump_of_stacks : largest_clump_of_plain_samples;
	double on_both_sides =
		fmin(model->lopsided[0], model->lopsided[1]) - least_telling_lopsided;
	double clump = fmin(on_both_sides / model->lopsided_by_chance,
			    pow(model->scatter / model->scatter_weight, clump_by_scatter));
	/* Plain samples are whole, so less than two is chance. */
	return fmax(fmin(model->has_stacks ? clump : floor(clump), largest), 1);
}

static double as_percent(double share)
{
	return round_overlap(100 * fmin(fmax(share, 0), 1));
}

static struct noise judge(const struct model *model, double overlap)
{
	/* Three deviations of independent sites, or two of a loop that takes whole bursts. */
	double loss = model->loss, swing = 3 * sqrt(model->variance);
	double margin = margin_of_stacks + loss;
	/* Clumps make plain samples as uncertain as stacks. */
	double most_loss =
		(margin - (margin - margin_of_plain_samples) / model->clump) * loss + swing;
	if (model->has_stacks) {
		swing = 2 * sqrt(2 * hits_of_a_burst * model->hit * model->hottest);
		most_loss = hypot(margin * loss, swing);
	}
	double most_lopsided = lopsided_margin * model->lopsided_by_chance + swing;
	struct noise noise = {
		.is_estimated = true,
		.expected_overlap = as_percent(1 - loss),
		.least_overlap = as_percent(1 - hypot(most_loss, loss_between_runs)),
		.lopsided = as_percent(fmax(model->lopsided[0], model->lopsided[1])),
		.most_lopsided = as_percent(hypot(most_lopsided, lopsided_between_runs)),
	};
	if (overlap < noise.least_overlap || noise.lopsided > noise.most_lopsided)
		noise.verdict = NOISE_EXCEEDED;
	else
		noise.verdict = noise.least_overlap >= least_telling_overlap ? NOISE_WITHIN
									     : NOISE_TOO_THIN;
	return noise;
}

struct noise estimate_noise(const struct comparison *comparison)
{
	const struct weights *a = comparison->profiles.items, *b = a + 1;
	enum sampling_method method = a->sampling.method;
	if (method == SAMPLING_UNKNOWN || b->sampling.method == SAMPLING_UNKNOWN)
		return (struct noise){.verdict = NOISE_NOT_SAMPLES};
	if (method == SAMPLING_NONE && b->sampling.method == SAMPLING_NONE)
		return (struct noise){.verdict = NOISE_NONE};
	if (method != b->sampling.method || a->kind != b->kind ||
	    strcmp(a->site_scheme, b->site_scheme) != 0)
		return (struct noise){.verdict = NOISE_UNLIKE};

	bool by_function = compares_by_function(comparison, 0, 1);
	const site_vec *first = by_function ? &a->by_function.sites : &a->by_site.sites;
	const site_vec *second = by_function ? &b->by_function.sites : &b->by_site.sites;
	bool has_stacks = method != SAMPLING_PLAIN;
	bool pools_hits = method == SAMPLING_INSTRUCTIONS || (has_stacks && by_function);
	double hit = (share_of_one_hit(&a->sampling) + share_of_one_hit(&b->sampling)) / 2;
	double visit = hit * (pools_hits ? hits_of_a_visit : 1);

	struct model model = {.has_stacks = has_stacks, .hit = hit, .visit = visit, .clump = 1};
	add_sites(&model, first, second);
	double clump = find_clump(&model, &a->sampling, &b->sampling);
	model = (struct model){.has_stacks = has_stacks,
			       .hit = hit * clump,
			       .visit = visit * clump,
			       .clump = clump};
	add_sites(&model, first, second);
	return judge(&model, overlap_of(comparison, 0, 1));
}
