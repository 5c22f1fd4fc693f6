#include "doctor/thinness.h"

#include "profile/density.h"
#include "profile/pprof/go.h"
#include "profile/sample_kinds.h"

static const struct {
	const char *name;
	double wanted;
} measures[] = {
	[BY_DENSITY] = {"density", WANTED_DENSITY},
	/* Code that takes 1% of the time then has ten. */
	[BY_SAMPLES] = {"samples", 1000},
	/* About the 300 samples that are asked of a recording, at 32 branches each. */
	[BY_BRANCHES] = {"branches", 10000},
	[BY_EXECUTIONS] = {"executions", 1000},
};

/*
 * A weight adds no samples. It shows as a factor that all counts share, where chance would hardly
 * give one: n different counts share the factor f once in f^(n-1) times. There are many functions,
 * so a factor of only one of them must be rarer.
 */
static const double odds_for_profile = 1e3, odds_for_function = 1e6;
/* With a factor of 2, these reach the odds. */
enum { ENOUGH_COUNTS = 21 };

struct common_factor {
	uint64_t factor;
	size_t different;
	uint64_t counts[ENOUGH_COUNTS];
};

static void factor_add(struct common_factor *common, uint64_t count)
{
	if (count == 0 || common->factor == 1)
		return;
	common->factor = common_divisor(count, common->factor);
	size_t at = 0;
	while (at < common->different && common->counts[at] != count)
		at++;
	if (at == common->different && at < ENOUGH_COUNTS)
		common->counts[common->different++] = count;
}

/* The lines of one unrolled or vectorised loop have one count, times a few powers of two. */
static bool may_be_one_loop(const struct common_factor *common)
{
	bool has_other_multiple = false;
	for (size_t i = 0; i < common->different; i++)
		has_other_multiple |= __builtin_popcountll(common->counts[i] / common->factor) > 1;
	return common->different < 3 || !has_other_multiple;
}

/* 1 if there is no sign of one. */
static uint64_t likely_weight(const struct common_factor *common, double odds)
{
	bool is_likely = !may_be_one_loop(common) &&
			 pow((double)common->factor, (double)common->different - 1) >= odds;
	return is_likely ? common->factor : 1;
}

struct profile_scan {
	density_vec functions;
	number_vec weights; /* of each function but the last */
	struct common_factor of_profile, of_function;
};

static void scan_deinit(struct profile_scan *scan)
{
	vec_deinit(&scan->functions);
	vec_deinit(&scan->weights);
}

static struct error *end_function(struct profile_scan *scan)
{
	if (scan->functions.count > 0)
		TRY_ALLOC(vec_push(&scan->weights,
				   likely_weight(&scan->of_function, odds_for_function)));
	scan->of_function = (struct common_factor){0};
	return NULL;
}

static struct error *start_function(void *self, UNUSED const struct function_view *view,
				    bool *wants_details)
{
	struct profile_scan *scan = self;
	*wants_details = false;
	TRY(end_function(scan));
	TRY_ALLOC(vec_add(&scan->functions));
	return NULL;
}

/* Lines that are also in their function's base profile count here too, as in `convert`. */
static struct error *add_site(void *self, const struct site *site)
{
	struct profile_scan *scan = self;
	struct function_density *function = &vec_last(&scan->functions);
	add_to(&function->count, site->count);
	function->sites++;
	factor_add(&scan->of_profile, site->count);
	factor_add(&scan->of_function, site->count);
	return NULL;
}

/* Leaves each function with its count before any weight. Gives the share that is left. */
static struct error *scan_profile(struct profile_scan *scan, const struct profile *profile,
				  double *share)
{
	TRY(profile->kind->visit(profile->model,
				 &(struct site_visitor){scan, start_function, add_site}));
	TRY(end_function(scan));
	uint64_t weight_of_all = likely_weight(&scan->of_profile, odds_for_profile);
	double before = 0, after = 0;
	for (size_t i = 0; i < scan->functions.count; i++) {
		uint64_t *count = &scan->functions.items[i].count;
		before += (double)*count;
		*count /= MAX(weight_of_all, scan->weights.items[i]);
		after += (double)*count;
	}
	*share = after < before ? after / before : 1;
	return NULL;
}

/* Its weights are times, and those of edges. Leaves 0 if the number is not known. */
static void count_pprof_samples(struct thickness *thickness, const struct pprof *profile)
{
	struct pprof_columns columns = pprof_columns(profile);
	bool has_counts = columns.count < profile->types.count;
	if (!is_cpu_profile(profile) || (!has_counts && !profile->period))
		return;
	uint64_t unit = has_counts ? 1 : (uint64_t)profile->period;
	struct common_factor common = {0};
	double total = 0;
	vec_each(stack, &profile->stacks) {
		uint64_t value = (uint64_t)pprof_values(
			profile, stack)[has_counts ? columns.count : columns.used];
		total += (double)value;
		factor_add(&common, value % unit ? 1 : value / unit);
	}
	uint64_t weight = likely_weight(&common, odds_for_profile);
	thickness->value = total / (double)unit / (double)weight;
	thickness->is_weighted = weight > 1;
}

static struct error *measure_by_sites(struct thickness *thickness, const struct profile *profile,
				      const struct overview *overview)
{
	SCOPED(scan_deinit) struct profile_scan scan = {0};
	double share = 1;
	/* Exact counts may well be round. */
	if (thickness->measure != BY_EXECUTIONS)
		TRY(scan_profile(&scan, profile, &share));
	thickness->is_weighted = share < 1;
	thickness->value =
		thickness->measure == BY_DENSITY
			? profile_density(&scan.functions)
			: round(share * (double)MAX(overview->total, overview->summary.total));
	return NULL;
}

struct error *measure_thickness(struct thickness *thickness, const struct profile *profile,
				const struct overview *overview)
{
	const char *name = is_sample_profile(profile)	  ? measures[BY_DENSITY].name
			   : profile->kind == &pprof_kind ? measures[BY_SAMPLES].name
							  : overview->facts.unit;
	for (enum thickness_measure each = 0; each < ARRAY_SIZE(measures); each++) {
		if (strcmp(name, measures[each].name) != 0)
			continue;
		thickness->measure = each;
		if (profile->kind == &pprof_kind)
			count_pprof_samples(thickness, profile->model);
		else
			TRY(measure_by_sites(thickness, profile, overview));
	}
	thickness->can_merge = profile->kind->merge;
	thickness->wanted = thickness->value > 0 ? measures[thickness->measure].wanted : 0;
	return NULL;
}

struct error *warn_of_thinness(const struct thickness *thickness, struct warnings *findings)
{
	double value = thickness->value, wanted = thickness->wanted;
	if (value >= wanted)
		return NULL;
	if (thickness->measure == BY_EXECUTIONS) {
		struct error *finding = error_new(
			FINDING_TOO_FEW_SAMPLES,
			"the counts are exact, but add up to only %.0f: the run barely started",
			value);
		return warn(findings,
			    with_severity(SEVERITY_NOTE,
					  error_fix(finding, "run the instrumented program "
							     "on its usual work")));
	}
	double factor = round_up_estimate(wanted / value);
	const char *before = thickness->is_weighted ? "before it was weighted, " : "";
	struct error *finding = thickness->measure == BY_DENSITY
					? error_new(FINDING_TOO_FEW_SAMPLES,
						    "about %.0f times more samples are needed: "
						    "%sthe profile's density "
						    "is %.1f, and LLVM asks for %.0f",
						    factor, before, shown_density(value), wanted)
					: error_new(FINDING_TOO_FEW_SAMPLES,
						    "about %.0f times more samples are needed: "
						    "%sthe profile has %.0f "
						    "%s, and fewer than %.0f can miss hot code",
						    factor, before, value,
						    measures[thickness->measure].name, wanted);
	return warn(findings,
		    error_fix(finding,
			      "profile %.0f times as long, or add up several runs with `pgokit %s`",
			      factor, thickness->can_merge ? "merge" : "convert"));
}
