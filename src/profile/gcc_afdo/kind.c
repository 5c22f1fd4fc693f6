#include "profile/gcc_afdo/afdo.h"
#include "profile/llvm_sample/entries.h"
#include "profile/llvm_sample/view.h"
#include "profile/sample_kinds.h"

static const struct {
	const char *name, *readers;
} versions[] = {
	[AFDO_704] = {"*704", "Google's GCC 4"},
	[AFDO_1] = {"1", "GCC 5 to 11"},
	[AFDO_2] = {"2", "GCC 12 to 15"},
	[AFDO_3] = {"3", "GCC 16"},
};

static enum afdo_version oldest_version(const struct afdo_profile *profile)
{
	return (enum afdo_version)__builtin_ctz(profile->versions);
}

static bool has_several_versions(const struct afdo_profile *profile)
{
	return profile->versions != 1U << oldest_version(profile);
}

static struct error *read_model(struct stream *in, void *model, struct warnings *warnings)
{
	return afdo_read(model, in, warnings);
}

static void describe(const void *model, struct profile_facts *facts)
{
	facts->format = "gcc";
	facts->unit = "samples";
	if (has_several_versions(model))
		put_text(&facts->details, "several versions");
	else
		put_format(&facts->details, "version %s, for %s",
			   versions[oldest_version(model)].name,
			   versions[oldest_version(model)].readers);
}

static struct error *scale(void *model, struct merging *merging, struct weight weight)
{
	struct afdo_profile *profile = model;
	profile_scale(&(struct summing){&profile->samples, merging, AFDO_MAX_COUNT}, weight);
	for (size_t i = 0; i < AFDO_WORKING_SETS; i++) {
		uint64_t *count = &profile->working_sets[i].min_count;
		*count = weigh(merging, *count, weight, AFDO_MAX_COUNT);
	}
	return NULL;
}

static struct error *merge(void *into, void *from, struct merging *merging)
{
	return afdo_absorb(into, from, merging);
}

/* There are no checksums, and so no conflicts. */
static struct error *finish(void *model, struct merging *merging)
{
	profile_close_indexes(&((struct afdo_profile *)model)->samples);
	return afdo_infer_files(model, merging);
}

static struct error *drop_version_3(struct afdo_profile *profile, struct warnings *warnings)
{
	if (!profile->samples.names_have_files && profile->timestamps.count == 0)
		return NULL;
	struct merging merging = {0};
	TRY(afdo_drop_files(profile, &merging));
	return warn(warnings,
		    error_fix(error_new(FINDING_FILES_DROPPED,
					"source files and timestamps are left out, and functions "
					"of one name add up%s",
					merging.saturated ? ", past the largest count" : ""),
			      "keep the inputs for GCC 16 and later, which use them"));
}

static struct error *write_model(void *model, const struct write_options *options,
				 struct writer *out, struct warnings *warnings)
{
	if (options->gcc_version == 0 && has_several_versions(model))
		return error_fix(
			error_new(
				FINDING_USAGE,
				"the inputs are of several versions, and each GCC reads only one"),
			"name the compiler with --gcc-version, as in --gcc-version 14");
	enum afdo_version version = options->gcc_version ? afdo_version_for(options->gcc_version)
							 : oldest_version(model);
	if (version < AFDO_3)
		TRY(drop_version_3(model, warnings));
	return afdo_write(model, version, out);
}

static void name_readers(const void *model, struct readers *readers)
{
	put_format(&readers->text, "only %s", versions[oldest_version(model)].readers);
	readers->rewrite = (struct rewrite){"for another GCC, N", "--gcc-version N", ".new"};
}

static const struct profile_format formats[] = {
	{.name = "gcc", .write = write_model},
	{0},
};

const struct profile_kind gcc_afdo_kind = {
	.title = "GCC AutoFDO profile",
	.recognise = is_afdo,
	.read = read_model,
	.model_size = sizeof(struct afdo_profile),
	.deinit = afdo_profile_deinit,
	.describe = describe,
	.visit = sample_model_visit,
	.summarise = sample_model_summarise,
	.list_contexts = sample_model_list_contexts,
	.list_calls = sample_model_list_calls,
	.scale = scale,
	.merge = merge,
	.finish = finish,
	.name_readers = name_readers,
	.formats = formats,
	.takes_gcc_version = true,
};
