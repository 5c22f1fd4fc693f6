#include "report/report.h"

#include "base/folder.h"
#include "report/data.h"
#include "report/page.h"

static struct error *check_paths(const struct report_options *options)
{
	TRY(check_is_not_binary(options->output, &options->binary));
	for (size_t i = 0; i < options->count; i++) {
		const char *path = options->paths[i];
		if (!is_folder(path))
			TRY(writer_check_is_not_input(options->output, path));
		if (options->count > 1 && !can_be_read_again(path))
			return error_fix(error_new(FINDING_USAGE,
						   "%s is a pipe, and a comparison reads it twice",
						   input_name(path)),
					 "save the profile to a file first");
	}
	return NULL;
}

static struct error *study(struct reported_profile *subject, const struct profiled_binary *binary)
{
	struct profile *profile = &subject->examined.profile;
	TRY(profile_open(profile, subject->path, &subject->findings));
	subject->kind = profile->kind;
	bool is_heap = profile->kind == &memprof_kind;
	if (is_heap)
		TRY(apply_binary(profile, binary, true, &subject->findings));
	TRY(examine_open_profile(&subject->examined, subject->path, is_heap ? NULL : binary->path,
				 &binary->debug, &subject->findings));
	TRY(icicle_make(&subject->icicle, profile, &subject->examined.overview));
	/* Only one model is held at a time. The unit may lie in it. */
	struct overview *overview = &subject->examined.overview;
	TRY_ALLOC(overview->facts.unit = intern(&overview->names, overview->facts.unit));
	profile_close(profile);
	return NULL;
}

static struct error *compare(struct report *report, const struct report_options *options)
{
	SCOPED(warnings_deinit) struct warnings repeated = {0};
	report->comparison.binary = options->binary;
	TRY(compare_profiles(&report->comparison, options->paths, options->count, &repeated));
	return explain_loss(&report->loss, &report->comparison);
}

struct error *write_report(const struct report_options *options, struct report *report)
{
	TRY(check_paths(options));
	while (report->count < options->count) {
		struct reported_profile *subject = &report->profiles[report->count];
		subject->path = options->paths[report->count++];
		TRY(study(subject, &options->binary));
	}
	if (report->count > 1)
		TRY(compare(report, options));

	SCOPED(writer_deinit) struct writer out = {0};
	TRY(writer_open(&out, options->output));
	put_text(&out, page_before_data);
	TRY(put_page_data(&out, report));
	put_text(&out, page_after_data);
	return writer_commit(&out);
}

void report_deinit(struct report *report)
{
	loss_deinit(&report->loss);
	comparison_deinit(&report->comparison);
	for (size_t i = 0; i < report->count; i++) {
		icicle_deinit(&report->profiles[i].icicle);
		warnings_deinit(&report->profiles[i].findings);
		profile_report_deinit(&report->profiles[i].examined);
	}
}
