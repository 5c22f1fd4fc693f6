/* What a finished profile says about its recording and its build. */
#include "base/workers.h"
#include "convert/llvm/generator.h"
#include "profile/density.h"

/* A smaller profile may simply have no line with two blocks on it. */
enum { LINES_THAT_SHOULD_HAVE_DISCRIMINATORS = 8 };

/* One thread's. */
struct measures {
	bool has_full_contexts;
	bool is_rust; /* rustc gives some inlined calls discriminators, whatever its flags */
	density_vec functions;
	histogram counts;
	bool has_discriminators;
};

typedef VEC(struct measures) measures_vec;

static void measures_deinit(measures_vec *all)
{
	vec_each(measures, all) {
		vec_deinit(&measures->functions);
		map_deinit(&measures->counts);
	}
	vec_deinit(all);
}

static struct error *measure_function(struct measures *measures,
				      const struct function_samples *samples);

static struct error *measure_body(struct measures *measures, const struct function_samples *samples,
				  struct function_density *function)
{
	function->sites += samples->body.count;
	vec_each(line, &samples->body) {
		add_to(&function->count, line->count);
		measures->has_discriminators |= location_discriminator(line->location) != 0;
		TRY(histogram_add(&measures->counts, line->count));
	}
	vec_each(callee, &samples->callees) {
		measures->has_discriminators |=
			!measures->is_rust && location_discriminator(callee->location) != 0;
		TRY(measures->has_full_contexts
			    ? measure_function(measures, callee->samples)
			    : measure_body(measures, callee->samples, function));
	}
	return NULL;
}

static struct error *measure_function(struct measures *measures,
				      const struct function_samples *samples)
{
	struct function_density function = {0};
	TRY(measure_body(measures, samples, &function));
	TRY_ALLOC(vec_push(&measures->functions, function));
	return NULL;
}

static struct error *measure_own(void *all, size_t worker, struct function_samples *samples)
{
	/* A copy, since neighbours share a cache line. */
	struct measures *slot = (struct measures *)all + worker, own = *slot;
	struct error *error = measure_function(&own, samples);
	*slot = own;
	return error;
}

/* Leaves the sum in the first. */
static struct error *measure(measures_vec *all, const struct sample_profile *profile, bool is_rust)
{
	TRY_ALLOC(vec_reset(all, workers_available()));
	vec_each(own, all)
		*own = (struct measures){profile->has_full_contexts, .is_rust = is_rust};
	TRY(profile_visit(profile, measure_own, all->items));
	for (struct measures *sum = all->items, *own = sum + 1; own != sum + all->count; own++) {
		TRY_ALLOC(vec_append(&sum->functions, own->functions.items, own->functions.count));
		TRY(histogram_add_all(&sum->counts, &own->counts));
		sum->has_discriminators |= own->has_discriminators;
	}
	return NULL;
}

static const char *rustc_flag(uint64_t release)
{
	enum { RELEASE_OF_NEW_NAME = 98 };
	if (release == 0)
		return "-Zdebug-info-for-profiling, or from 1.98 -Zdebuginfo-for-profiling";
	return release >= RELEASE_OF_NEW_NAME ? "-Zdebuginfo-for-profiling"
					      : "-Zdebug-info-for-profiling";
}

struct error *measure_quality(struct generator *generator)
{
	const struct sample_profile *profile = generator->profile;
	struct sufficiency *sufficiency = &generator->conversion->sufficiency;
	uint64_t rust = generator->compilers.rust;
	SCOPED(measures_deinit) measures_vec all = {0};
	TRY(measure(&all, profile, rust > 0));
	struct measures *measures = all.items;
	sufficiency->has_density = true;
	sufficiency->density = profile_density(&measures->functions);
	TRY(summarise(&measures->counts, &sufficiency->summary));

	uint64_t lines = sufficiency->summary.sites;
	if (profile->is_probe_based || measures->has_discriminators ||
	    lines < LINES_THAT_SHOULD_HAVE_DISCRIMINATORS)
		return NULL;
	return conversion_warn(
		generator->conversion,
		error_fix(error_new(FINDING_NO_DISCRIMINATORS,
				    "%s has no discriminators in the %" PRIu64
				    " lines of its sampled functions, so blocks on one line "
				    "share a count",
				    generator->conversion->image->dwarf_file->path, lines),
			  "build with -fdebug-info-for-profiling (rustc: %s), and record again; "
			  "for GCC, give -f gcc, which needs neither",
			  rustc_flag(rust)));
}
