#include "convert/gcc/empty.h"

#include "convert/gcc/release.h"
#include "profile/gcc_afdo/afdo.h"

static struct error *choose_version(const struct convert_options *options,
				    struct convert_report *report, enum afdo_version *version)
{
	SCOPED(image_close) struct image image = {.warnings = &report->warnings};
	TRY(image_open(&image, options->binaries[0], 0));
	struct conversion conversion = {.options = options, .image = &image, .report = report};
	struct gcc_releases releases;
	TRY(choose_gcc_releases(&conversion, &(debug_function_vec){0}, &releases));
	*version = releases.reader == NOT_GCC ? AFDO_2 : afdo_version_for(releases.reader);
	return NULL;
}

struct error *allow_unsampled_binary(struct error *outcome, const struct convert_options *options,
				     struct convert_report *report)
{
	bool is_unsampled =
		outcome && (outcome->id == FINDING_BINARY_NOT_SAMPLED ||
			    (outcome->id == FINDING_NO_SAMPLES && report->totals.samples == 0));
	if (!is_unsampled)
		return outcome;
	TRY(warn(&report->warnings,
		 with_severity(SEVERITY_WARNING, error_at(outcome, "the profile is empty"))));

	enum afdo_version version;
	TRY(choose_version(options, report, &version));
	SCOPED(afdo_profile_deinit) struct afdo_profile profile = {0};
	SCOPED(writer_deinit) struct writer out = {0};
	TRY(writer_open(&out, options->output));
	TRY(afdo_write(&profile, version, &out));
	return writer_commit(&out);
}
