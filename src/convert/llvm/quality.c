/* What a finished profile says about its recording and its build. */
#include "base/lines.h"
#include "convert/llvm/generator.h"
#include "profile/density.h"

/* A smaller profile may simply have no line with two blocks on it. */
enum { LINES_THAT_SHOULD_HAVE_DISCRIMINATORS = 8 };

struct measures {
	bool has_full_contexts;
	bool is_rust; /* rustc gives some inlined calls discriminators, whatever its flags */
	density_vec functions;
	histogram counts;
	bool has_discriminators;
};

static void measures_deinit(struct measures *measures)
{
	vec_deinit(&measures->functions);
	map_deinit(&measures->counts);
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

/* The 96 of a comment "rustc version 1.96.0", or 0. */
static struct error *find_rust_release(struct image *image, uint64_t *release)
{
	const struct elf *file;
	TRY(image_find_section(image, ".comment", &file));
	struct section comments = elf_content(file ?: &image->elf, ".comment");
	SCOPED(window_deinit) struct window window = {.section = &comments};
	struct cursor in;
	TRY(window_read(&window, 0, MIN(comments.size, MIB), &in));
	*release = 0;
	while (cursor_left(&in) > 0 && !in.failed) {
		const char *comment = cursor_string(&in);
		if (scan_text(&comment, "rustc version 1.") && scan_decimal(&comment, release))
			break;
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
	uint64_t rust;
	TRY(find_rust_release(generator->conversion->image, &rust));
	SCOPED(measures_deinit)
	struct measures measures = {.has_full_contexts = profile->has_full_contexts,
				    .is_rust = rust > 0};
	vec_each(function, &profile->functions)
		TRY(measure_function(&measures, function->samples));
	sufficiency->has_density = true;
	sufficiency->density = profile_density(&measures.functions);
	TRY(summarise(&measures.counts, &sufficiency->summary));

	uint64_t lines = sufficiency->summary.sites;
	if (profile->is_probe_based || measures.has_discriminators ||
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
